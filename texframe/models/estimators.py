"""texframe's pipeline as scikit-learn estimators that take images."""

import multiprocessing
import pickle
from typing import Any, Self

import cloudpickle
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from texframe.core.contracts import Operator, Splitter
from texframe.core.discovery import get_registry
from texframe.core.errors import BadImages, InputError
from texframe.core.registry import AT_RUN_TIME, Registry
from texframe.data.dataset import Dataset
from texframe.data.sources import Images, Masks, as_sources
from texframe.evaluation.draws import Protocol
from texframe.evaluation.engine import Study
from texframe.features.extraction import extract_layout, layout_for, names_for
from texframe.features.norms import check_norm
from texframe.hookspecs import STEPS
from texframe.models.fitting import Scaling
from texframe.models.recipe import BEST, PLAIN, Recipe, resolve_all
from texframe.runtime.threads import using_threads


class _TextureEstimator(BaseEstimator):
    operator: Any
    registry: Registry | None

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``operator__radii`` and the like turn a spec into its component first."""
        for kind in STEPS:
            if hasattr(self, kind) and any(key.startswith(f"{kind}__") for key in params):
                default = getattr(BEST if params.get("operator", self.operator) is None else PLAIN, kind)
                spec = params.get(kind, getattr(self, kind))
                params[kind] = (self.registry or get_registry()).create(kind, default if spec is None else spec)
                if params[kind] is None:
                    raise InputError(f"there is no {kind} to set parameters on")
        return super().set_params(**params)

    def __getstate__(self) -> dict[str, Any]:
        """Components registered at run time travel along: scikit-learn's worker processes have not seen them."""
        entries = [entry for entry in get_registry().entries() if entry.package == AT_RUN_TIME]
        return {
            **super().__getstate__(),
            "_registered": {(entry.kind, entry.name): cloudpickle.dumps(entry.factory) for entry in entries},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        registry = get_registry()
        for (kind, name), factory in state.pop("_registered").items():
            # A worker outlives a notebook cell, so it takes the new definition; the user's process keeps its own.
            if name not in registry.names(kind) or multiprocessing.parent_process():
                registry.register(kind, name, pickle.loads(factory), replace=True)
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array, tags.input_tags.string = False, True, True
        return tags


class TextureFeatures(TransformerMixin, _TextureEstimator):
    """Turns images into feature vectors, as a step of a scikit-learn pipeline.

    ``X`` is a list of arrays or paths, or a stack. Fitting learns only the scale of descriptors joined with ``+``.

    Parameters
    ----------
    operator : str or Operator
    splitter : str or Splitter, optional
        The parts' vectors come side by side.
    norm : {"hellinger", "l2", "l1", "none"}
    colour : {"grey", "channels", "opponent"}
    n_jobs : int, optional
        Threads; all cores by default.
    registry : Registry, optional
    """

    def __init__(
        self,
        operator: str | Operator = "mdlbp",
        *,
        splitter: str | Splitter | None = None,
        norm: str = "hellinger",
        colour: str = "grey",
        n_jobs: int | None = None,
        registry: Registry | None = None,
    ) -> None:
        self.operator = operator
        self.splitter = splitter
        self.norm = norm
        self.colour = colour
        self.n_jobs = n_jobs
        self.registry = registry

    def fit(self, X: Images, y: Any = None, masks: Masks = None) -> Self:
        """Check the parameters."""
        self._fit(X, masks)
        return self

    def fit_transform(self, X: Images, y: Any = None, masks: Masks = None) -> np.ndarray:
        """Fit and describe, in one pass over the images."""
        vectors = self._fit(X, masks)
        return self._vectors(X, masks) if vectors is None else vectors

    def transform(self, X: Images, masks: Masks = None) -> np.ndarray:
        """Describe the images, as an array of shape (images, features)."""
        check_is_fitted(self)
        return self._vectors(X, masks)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names that say the part, the operator, the radius and the pattern."""
        check_is_fitted(self)
        return np.array(names_for(self.layout_, self.registry, by_part=self.layout_.splitter is not None), object)

    def _fit(self, X: Images, masks: Masks) -> np.ndarray | None:
        """The vectors, if fitting needed them."""
        check_norm(self.norm)
        self.layout_ = layout_for(as_sources(X), self.operator, self.splitter, self.colour, self.registry)
        self.scaling_: Scaling | None = None
        if not self.layout_.descriptor_blocks or len(self.layout_.operator.members) == 1:
            return None
        vectors = self._vectors(X, masks)
        self.scaling_ = Scaling.fit(vectors, self.layout_)
        return self.scaling_ and self.scaling_.apply(vectors)

    def _vectors(self, X: Images, masks: Masks) -> np.ndarray:
        with using_threads(self.n_jobs):
            features, errors = extract_layout(as_sources(X), masks, self.layout_, self.norm)
        if errors:
            raise BadImages(errors.values(), len(features) + len(errors))
        vectors = features.reshape(len(features), self.layout_.n_parts * self.layout_.n_features)
        return vectors if self.scaling_ is None else self.scaling_.apply(vectors)


class TextureClassifier(ClassifierMixin, _TextureEstimator):
    """Classifies images, by the same pipeline as ``texframe run``.

    ``X`` is a list of arrays or paths, or a stack.

    Parameters
    ----------
    operator, splitter, strategy, selector, classifier, norm, colour, copies
        As for `Recipe`. With no operator, the defaults are the most accurate recipe that we know.
    random_state : int
    n_jobs : int, optional
        Threads; all cores by default. The model does not depend on it.
    registry : Registry, optional

    Attributes
    ----------
    classes_ : ndarray
    model_ : Model
    """

    def __init__(
        self,
        operator: str | Operator | None = None,
        *,
        splitter: str | Splitter | None = None,
        strategy: str | None = None,
        selector: Any = None,
        classifier: Any = None,
        norm: str | None = None,
        colour: str = "grey",
        copies: str | None = None,
        random_state: int = 0,
        n_jobs: int | None = None,
        registry: Registry | None = None,
    ) -> None:
        self.operator = operator
        self.splitter = splitter
        self.strategy = strategy
        self.selector = selector
        self.classifier = classifier
        self.norm = norm
        self.colour = colour
        self.copies = copies
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.registry = registry

    def fit(self, X: Images, y: Any, groups: Any = None, masks: Masks = None) -> Self:
        """Fit on all the images. Those of one group, and identical ones, share a fold in any tuning."""
        y = column_or_1d(y, warn=True)
        if y.dtype.kind == "f" and (y % 1 != 0).any():
            raise InputError("the labels are fractions, but classes are needed: whole numbers or text")
        dataset = Dataset(X, y.tolist(), groups, masks)
        recipe = Recipe(**{name: getattr(self, name) for name in vars(Recipe())})
        with using_threads(self.n_jobs):
            study = Study(dataset, resolve_all([recipe], dataset.images, self.registry))
            self.model_ = study.model(Protocol(seed=self.random_state or 0))
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X: Images, masks: Masks = None) -> np.ndarray:
        """Each image's label."""
        check_is_fitted(self)
        return self.model_.predict(X, masks=masks, n_jobs=self.n_jobs)

    @available_if(lambda self: not hasattr(self, "model_") or self.model_.has_probabilities)
    def predict_proba(self, X: Images, masks: Masks = None) -> np.ndarray:
        """Each image's probability of each of ``classes_``, calibrated on training folds."""
        check_is_fitted(self)
        return self.model_.predict_proba(X, masks=masks, n_jobs=self.n_jobs)
