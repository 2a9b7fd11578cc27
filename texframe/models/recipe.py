"""What the user asked for, and the pipeline that it resolves to."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from texframe.core.contracts import Operator, Splitter
from texframe.core.discovery import get_registry
from texframe.core.errors import InputError, unknown
from texframe.core.registry import Registry
from texframe.data.sources import Images
from texframe.features.copies import ORIGINAL, Copy, parse_copies
from texframe.features.layout import Layout, check_colour, count_bands
from texframe.features.norms import check_norm
from texframe.features.stream import FeatureTables
from texframe.hookspecs import STEPS
from texframe.models.strategies import STRATEGIES, UNSPLIT, Rows, Strategy, View, rows_of


@dataclass(frozen=True)
class Recipe:
    """One configuration. Components are specs or objects, and None asks for the default.

    With no operator, the defaults are those of `BEST`. Given one, they are no splitter, no selector, ``svm`` and no
    copies.

    Parameters
    ----------
    operator, splitter, selector, classifier : str or component, optional
    strategy : {"mean", "is", "isr", "es", "ts", "tsr", "concat"}, optional
        How parts are used, if there is a splitter.
    norm : {"hellinger", "l2", "l1", "none"}, optional
    colour : {"grey", "channels", "opponent"}
    copies : str, optional
        Also train on rescaled and turned copies of the training images, such as "0.7x,1.4x,22.5deg"; or "none".
    """

    operator: Any = None
    splitter: Any = None
    strategy: str | None = None
    selector: Any = None
    classifier: Any = None
    norm: str | None = None
    colour: str = "grey"
    copies: str | None = None

    def resolve(self, registry: Registry | None = None) -> "Pipeline":
        """Fill in the defaults, and build and check every component."""
        registry = registry or get_registry()
        given = {name: value for name, value in vars(self).items() if value is not None}
        recipe = replace(BEST if self.operator is None else PLAIN, **given)
        if recipe.strategy not in (*STRATEGIES, UNSPLIT.name):
            raise unknown("strategy", recipe.strategy, STRATEGIES)
        check_colour(recipe.colour)
        check_norm(recipe.norm or "none")
        copies = parse_copies(str(recipe.copies))
        components = {kind: registry.create(kind, getattr(recipe, kind)) for kind in STEPS}
        strategy = UNSPLIT if components["splitter"] is None else STRATEGIES.get(recipe.strategy, STRATEGIES["mean"])
        listed = ",".join(map(str, copies)) or "none"
        recipe = replace(recipe, strategy=strategy.name, norm=recipe.norm or strategy.norm, copies=listed)
        specs = {name: registry.label(name, value) if name in STEPS else value for name, value in vars(recipe).items()}
        return Pipeline(recipe, specs, strategy=strategy, copies=copies, **components)


PLAIN = Recipe(None, "none", "mean", "none", "svm", copies="none")
BEST = replace(PLAIN, operator="mdlbp:radii=1,3+clbp+mrelbp", classifier="lda", copies="0.75x,1.33x,22.5deg")


@dataclass(frozen=True, eq=False)
class Pipeline:
    """A recipe with nothing left open, and its unfitted components."""

    recipe: Recipe
    specs: dict[str, str]  # every choice as it would be typed
    operator: Operator
    splitter: Splitter | None
    selector: Any
    classifier: Any
    strategy: Strategy
    copies: tuple[Copy, ...]
    bands: int = 1

    @property
    def norm(self) -> str:
        return str(self.recipe.norm)

    @cached_property
    def training_layouts(self) -> list[Layout]:
        return [self._layout(self.strategy.trains_on, copy) for copy in (ORIGINAL, *self.copies)]

    @cached_property
    def deciding_layout(self) -> Layout:
        return self._layout(self.strategy.decides_from, ORIGINAL)

    @property
    def layouts(self) -> list[Layout]:
        return [*self.training_layouts, self.deciding_layout]

    @property
    def training_key(self) -> tuple[object, ...]:
        """Equal for pipelines that train on the same vectors."""
        return *(layout.key for layout in self.training_layouts), self.strategy.trains_on, self.norm

    def key_of(self, kind: str) -> object:
        """Equal for pipelines with the same such component. An object's repr may leave things out, so it is itself."""
        given = getattr(self.recipe, kind)
        return self.specs[kind] if isinstance(given, str) else id(given)

    @property
    def n_features(self) -> int:
        layout = self.deciding_layout
        return layout.n_features * (layout.n_parts if self.strategy.trains_on == "side by side" else 1)

    def training_rows(self, described: FeatureTables, images: np.ndarray, seed: int) -> Rows:
        view = self.strategy.trains_on
        rows = [rows_of(described[layout], images, view, self.norm, seed) for layout in self.training_layouts]
        return rows[0] if len(rows) == 1 else Rows(*map(np.concatenate, zip(*rows, strict=True)))

    def deciding_rows(self, described: FeatureTables, images: np.ndarray) -> Rows:
        return rows_of(described[self.deciding_layout], images, self.strategy.decides_from, self.norm)

    def image_vectors(self, described: FeatureTables, images: np.ndarray) -> np.ndarray:
        """One vector for each image, even where its parts vote."""
        view = "mean" if self.strategy.decides_from == "parts" else self.strategy.decides_from
        return rows_of(described[self.deciding_layout], images, view, self.norm).vectors

    def _layout(self, view: View, copy: Copy) -> Layout:
        return Layout(self.operator, None if view == "whole" else self.splitter, self.recipe.colour, self.bands, copy)


def resolve_all(recipes: Iterable[Recipe], images: Images, registry: Registry | None = None) -> list[Pipeline]:
    """The distinct pipelines for these images, which in colour decide the number of bands."""
    pipelines, bands = {}, dict[str, int]()
    for recipe in recipes:
        pipeline = recipe.resolve(registry)
        if recipe.colour not in bands:
            bands[recipe.colour] = count_bands(images, recipe.colour)
        key = *pipeline.specs.values(), pipeline.key_of("selector"), pipeline.key_of("classifier")
        pipelines[key] = replace(pipeline, bands=bands[recipe.colour])
    if not pipelines:
        raise InputError("there is no recipe to evaluate")
    return list(pipelines.values())
