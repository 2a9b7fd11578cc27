"""The detector as a scikit-learn estimator that takes images."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.validation import check_is_fitted

from texframe.core.contracts import Operator
from texframe.core.recipe_names import PLAIN
from texframe.core.registry import Registry
from texframe.data.dataset import Dataset
from texframe.data.groups import Duplicates
from texframe.data.patients import with_default_groups
from texframe.data.sources import Images, Masks, MasksOrFalse, as_sources
from texframe.models.defects.learning import defect_layout, defect_operator, learn_defects
from texframe.models.defects.model import FALSE_ALARMS, DefectModel, Inspection, check_settings
from texframe.models.defects.sides import choose_sides
from texframe.models.estimators import WANTS_MASKS, TextureEstimator, seed_from
from texframe.models.recipe import Recipe
from texframe.runtime.threads import using_threads


class DefectDetector(OutlierMixin, TextureEstimator):
    """Learns from good images alone and finds defects in others, as ``texframe defects`` does.

    ``X`` is a list of arrays or paths, or a stack.

    Parameters
    ----------
    operator : str or Operator, optional
        By default that of the recipe "defects", a pretrained network.
    false_alarms : float
        The share of good images that may be called defective.
    min_area : int
        Defects of fewer pixels are ignored.
    colour : {"grey", "channels", "opponent"}
        For operators that take grey.
    duplicates : {"near", "exact"}
        Which images are held out together, beside those of one group.
    random_state : int, RandomState, Generator or None
    n_jobs : int, optional
        Threads; all cores by default. The model does not depend on it.
    registry : Registry, optional

    Attributes
    ----------
    model_ : DefectModel
    offset_ : float
        ``decision_function`` is ``score_samples`` less this.
    """

    __metadata_request__fit = WANTS_MASKS
    __metadata_request__predict = WANTS_MASKS
    __metadata_request__decision_function = WANTS_MASKS

    def __init__(
        self,
        operator: str | Operator | None = None,
        *,
        false_alarms: float = FALSE_ALARMS,
        min_area: int = 0,
        colour: str = "grey",
        duplicates: Duplicates = "near",
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
        n_jobs: int | None = None,
        registry: Registry | None = None,
    ) -> None:
        self.operator = operator
        self.false_alarms = false_alarms
        self.min_area = min_area
        self.colour = colour
        self.duplicates = duplicates
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.registry = registry

    def fit(self, X: Images, y: Any = None, groups: Any = None, masks: Masks = None) -> Self:
        """Learn from images that are all good; ``y`` is ignored. It warns if they are too few for ``false_alarms``."""
        check_settings(self.false_alarms, self.min_area)
        images, seed = as_sources(X), seed_from(self.random_state)
        dataset = with_default_groups(Dataset(images, [""] * len(images), groups, masks, name="X"))
        with using_threads(self.n_jobs):
            layout = defect_layout(images, self.operator, self.colour, self.registry)
            good = choose_sides(dataset, {""}, self.duplicates).good
            self.model_, _ = learn_defects(good, layout, self.false_alarms, self.min_area, seed)
        self.offset_ = -self.model_.threshold
        for message in self.model_.rate_notes():
            warnings.warn(message, stacklevel=2)
        return self

    def fit_predict(self, X: Images, y: Any = None, groups: Any = None, masks: Masks = None) -> np.ndarray:
        """Fit, and judge the same images. They are in the bank, so far fewer than ``false_alarms`` get −1."""
        images = as_sources(X)
        return self.fit(images, y, groups, masks).predict(images, masks)

    def predict(self, X: Images, masks: MasksOrFalse = None) -> np.ndarray:
        """1 for a good image, and −1 for a defective one. Once fitted with masks, it needs them, or ``masks=False``."""
        return self._fitted().predict(X, masks, n_jobs=self.n_jobs)

    def decision_function(self, X: Images, masks: MasksOrFalse = None) -> np.ndarray:
        """The threshold less the score: negative for a defective image."""
        return self._fitted().decision_function(X, masks, n_jobs=self.n_jobs)

    def score_samples(self, X: Images, masks: MasksOrFalse = None) -> np.ndarray:
        """The scores with their sign turned: lower is more abnormal."""
        return self._fitted().score_samples(X, masks, n_jobs=self.n_jobs)

    def inspect(self, X: Images, masks: MasksOrFalse = None) -> list[Inspection]:
        """Each image's ``score``, whether it is ``defective``, its ``boxes`` and its ``map``."""
        return self._fitted().inspect(X, masks, n_jobs=self.n_jobs)

    def _fitted(self) -> DefectModel:
        check_is_fitted(self)
        return self.model_

    def _recipe(self) -> Recipe:
        return Recipe(defect_operator(self.operator, self.registry), base=PLAIN)
