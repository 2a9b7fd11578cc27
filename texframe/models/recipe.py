"""What the user asked for, and how it is resolved to pipelines."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from texframe.core.discovery import get_registry
from texframe.core.errors import blame, unknown
from texframe.core.recipe_names import DEFAULT, PLAIN, named_recipe
from texframe.core.registry import Registry
from texframe.data.sources import Images
from texframe.features.copies import parse_copies
from texframe.features.layout import check_colour, count_bands
from texframe.features.learning import unfitted_copy
from texframe.features.norms import check_norm
from texframe.hookspecs import STEPS
from texframe.models.pipeline import CHOICES, Pipeline
from texframe.models.strategies import STRATEGIES, UNSPLIT


@dataclass(frozen=True)
class Recipe:
    """One configuration. Components are specs or objects, and what is None comes from the ``base``.

    Parameters
    ----------
    operator, splitter, selector, classifier : str or component, optional
    strategy : {"mean", "is", "isr", "es", "ts", "tsr", "concat"}, optional
        How parts are used, if there is a splitter.
    norm : {"hellinger", "l2", "l1", "none"}, optional
    colour : {"grey", "channels", "opponent"}, optional
    copies : str, optional
        Also train on rescaled and turned copies of the training images, such as "0.7x,1.4x,22.5deg"; or "none".
    base : str, optional
        A named recipe. By default "patterns", the most accurate; or "plain", if an operator is given.
    """

    operator: Any = None
    splitter: Any = None
    strategy: str | None = None
    selector: Any = None
    classifier: Any = None
    norm: str | None = None
    colour: str | None = None
    copies: str | None = None
    base: str | None = field(default=None, kw_only=True)

    @property
    def base_name(self) -> str:
        return self.base or (DEFAULT if self.operator is None else PLAIN)

    def completed(self, registry: Registry | None = None) -> "Recipe":
        """With the choices that it leaves open taken from its base, then from that one's base, and so on."""
        recipe, link, seen = self, self, set()
        while link.base_name not in seen:
            seen.add(link.base_name)
            link = named_recipe(link.base_name, registry)
            recipe = replace(link, **{name: value for name, value in vars(recipe).items() if value is not None})
        return recipe

    def resolve(self, registry: Registry | None = None) -> Pipeline:
        """Fill in the defaults, and build and check every component. The pipeline has its own copy of each."""
        registry = registry or get_registry()
        recipe = self.completed(registry)
        if recipe.strategy not in (*STRATEGIES, UNSPLIT.name, None):
            raise unknown("strategy", recipe.strategy, STRATEGIES)
        colour, copies = recipe.colour or "grey", parse_copies(recipe.copies or "none")
        check_colour(colour)
        check_norm(recipe.norm or "none")
        given = {step: getattr(recipe, step) for step in STEPS}
        components = {step: _own_copy(step, registry.create(step, spec)) for step, spec in given.items()}
        strategy = STRATEGIES.get(recipe.strategy or "mean", STRATEGIES["mean"]) if components["splitter"] else UNSPLIT
        specs = {step: registry.label(step, spec) for step, spec in given.items()}
        specs |= {"strategy": strategy.name, "norm": recipe.norm or strategy.norm, "colour": colour}
        specs["copies"] = ",".join(map(str, copies)) or "none"
        typed = frozenset(step for step, spec in given.items() if isinstance(spec, str))
        ordered = {name: specs[name] for name in CHOICES}
        return Pipeline(ordered, strategy=strategy, copies=copies, base=self.base_name, typed=typed, **components)


def resolve_all(
    recipes: Iterable[Recipe | str], images: Images, registry: Registry | None = None, names: Iterable[str | None] = ()
) -> list[Pipeline]:
    """The distinct pipelines for these images, which in colour decide the number of bands. A string is a name."""
    pipelines, bands = {}, dict[str, int]()
    for recipe, name in zip_longest(recipes, names):
        pipeline = (Recipe(base=recipe) if isinstance(recipe, str) else recipe).resolve(registry)
        if pipeline.colour not in bands:
            bands[pipeline.colour] = count_bands(images, pipeline.colour, pipeline.operator)
        pipeline = replace(pipeline, bands=bands[pipeline.colour], base=name or pipeline.base)
        pipelines[pipeline.key] = pipeline
    return list(pipelines.values())


def _own_copy(step: str, component: Any) -> Any:
    """So that a fitted model stays as it is when the user goes on to change the objects that it was made from."""
    with blame(component):
        return unfitted_copy(component) if step == "operator" else deepcopy(component)
