"""Other people's methods in a comparison: a scikit-learn estimator that takes images, or a table of features."""

import inspect
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np

from texframe.core.discovery import get_registry
from texframe.core.errors import InputError
from texframe.core.recipe_names import DEFAULT, named_recipe
from texframe.core.registry import Registry
from texframe.data.dataset import Dataset
from texframe.evaluation.draws import Draw
from texframe.evaluation.outcome import Outcome
from texframe.models.described import DescribedDataset
from texframe.models.fitted import outside_decisions
from texframe.models.fitting import TrainingRows, fit_estimator
from texframe.models.pipeline import CHOICES


@dataclass(eq=False)
class OutsideMethod:
    """Its estimator is cloned for each draw, and gets rows of the table or, without one, a list of images."""

    base: str  # its name
    estimator: Any
    table: np.ndarray | None
    standardise: bool = False
    layouts = ()

    @classmethod
    def of(cls, method: Any, name: str | None, dataset: Dataset, registry: Registry | None) -> "OutsideMethod":
        registry = registry or get_registry()
        if hasattr(method, "fit"):
            estimator = registry.create("classifier", method)
            if dataset.masks and any(mask is not None for mask in dataset.masks) and not _takes_masks(estimator):
                raise InputError(f"{method} takes no masks, which the dataset has; give a table of its features")
            return cls(name or type(method).__name__, estimator, None)
        has_classifier = isinstance(method, tuple) and len(method) == 2 and np.ndim(method[0]) == 2
        table, classifier = method if has_classifier else (method, named_recipe(DEFAULT, registry).classifier)
        try:
            table = np.asarray(table, np.float64)
        except (TypeError, ValueError):
            table = np.empty(0)
        if table.ndim != 2:
            raise InputError(f"a {type(method).__name__} is no recipe, estimator or table of numbers to compare")
        if dataset.regions is not None:
            raise InputError("a table of features cannot describe painted regions, whose samples are windows")
        if len(table) != len(dataset):
            raise InputError(f"a table of features has {len(table):,} rows for {len(dataset):,} images")
        if not has_classifier and len(bad := np.flatnonzero(~np.isfinite(table).all(axis=1))):
            raise InputError(f"a table of features has NaN or infinity for {dataset.paths[bad[0]]}")
        return cls(name or "table", registry.create("classifier", classifier), table, standardise=not has_classifier)

    @property
    def specs(self) -> dict[str, str]:
        classifier = get_registry().label("classifier", self.estimator)
        return dict.fromkeys(CHOICES, "none") | {"operator": self.base, "classifier": classifier}

    @property
    def n_features(self) -> int:
        return 0 if self.table is None else self.table.shape[1]

    def outcome(self, described: DescribedDataset, draw: Draw, *, calibrate: bool = False) -> Outcome:
        """Its scores are never calibrated, but if asked, they are kept where they are probabilities already."""
        started = perf_counter()
        winners, scores = self._decide(described, draw)
        fields: dict[str, Any] = {"n_selected": self.n_features, "selected": None, "details": {}, "curve": None}
        if calibrate:
            are_shares = np.allclose(scores.sum(axis=1), 1) and scores.min() >= 0
            fields["probabilities"] = scores if are_shares else np.empty(0)
        return Outcome.of(winners, scores, described.features.y[draw.test], seconds=perf_counter() - started, **fields)

    def _decide(self, described: DescribedDataset, draw: Draw) -> tuple[np.ndarray, np.ndarray]:
        """The test images' classes, and their probabilities or other scores."""
        features, sides = described.features, (draw.train, draw.test)
        train: Any
        masks: list[dict[str, Any]] = [{}, {}]
        if self.table is None:
            train, test = ([features.images[at] for at in side] for side in sides)
            if _takes_masks(self.estimator):
                masks = [{"masks": [features.masks[at] for at in side]} for side in sides]
        else:
            train, test = (self.table[described.kept[side]] for side in sides)
        if self.standardise:
            from sklearn.preprocessing import StandardScaler

            scaler = StandardScaler().fit(train)
            train, test = scaler.transform(train), scaler.transform(test)
        rows = TrainingRows(train, features.y[draw.train], features.groups[draw.train])
        fitted = fit_estimator(self.estimator, rows, draw.seed, masks[0])
        return outside_decisions(fitted, test, len(described.classes), **masks[1])


def _takes_masks(estimator: Any) -> bool:
    return "masks" in inspect.signature(estimator.fit).parameters
