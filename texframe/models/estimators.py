"""texframe's pipeline as scikit-learn estimators that take images."""

import multiprocessing
import pickle
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import cloudpickle
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from texframe.core.contracts import Operator, Splitter
from texframe.core.discovery import get_registry
from texframe.core.errors import BadImages, InputError
from texframe.core.recipe_names import PLAIN
from texframe.core.registry import AT_RUN_TIME, Registry
from texframe.core.specs import component_name, split_joined
from texframe.data.dataset import Dataset
from texframe.data.groups import Duplicates
from texframe.data.sources import Images, Masks, MasksOrFalse, as_masks, as_sources, masks_to_use
from texframe.features.extraction import extract_layout, layout_for, names_for
from texframe.features.learning import fit_operator, learns
from texframe.features.norms import check_norm
from texframe.hookspecs import STEPS
from texframe.models.described import describe_dataset
from texframe.models.folds import seed_of
from texframe.models.pipeline import CHOICES
from texframe.models.recipe import Recipe, resolve_all
from texframe.models.scaling import Scaling
from texframe.models.training import train_model
from texframe.runtime.threads import using_threads

WANTS_MASKS = {"masks": True}  # so that scikit-learn routes masks to a method without being asked


class TextureEstimator(BaseEstimator):
    """What the estimators share: parameters that reach into specs, and pickles that carry their components."""

    registry: Registry | None

    def _recipe(self) -> Recipe:
        raise NotImplementedError

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``operator__radii`` and the like turn a spec into its component first."""
        super().set_params(**{key: value for key, value in params.items() if "__" not in key})
        for step in STEPS:
            if hasattr(self, step) and any(key.startswith(f"{step}__") for key in params):
                spec = getattr(self._recipe().completed(self.registry), step)
                params[step] = (self.registry or get_registry()).create(step, spec)
                if params[step] is None:
                    raise InputError(f"there is no {step} to set parameters on")
        return super().set_params(**params)

    def __getstate__(self) -> dict[str, Any]:
        """Its components that were registered at run time travel along: worker processes have not seen them."""
        recipe = self._recipe()
        own = {("recipe", recipe.base_name)}
        with suppress(InputError):  # a bad name fails at fit
            recipe = recipe.completed(self.registry)
        for step in STEPS:
            if isinstance(spec := getattr(recipe, step), str):
                own |= {(step, component_name(member)) for member in split_joined(spec)}
        registered = {
            (entry.kind, entry.name): cloudpickle.dumps(entry.factory)
            for entry in get_registry().entries()
            if entry.package == AT_RUN_TIME and (entry.kind, entry.name) in own
        }
        return {**super().__getstate__(), "_registered": registered}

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


class TextureFeatures(TransformerMixin, TextureEstimator):
    """Turns images into feature vectors, as a step of a scikit-learn pipeline.

    ``X`` is a list of arrays or paths, or a stack. Fitting fits operators that learn, and scales
    descriptors that are joined with ``+``.

    Parameters
    ----------
    operator : str or Operator, optional
        By default that of the recipe "plain".
    splitter : str or Splitter, optional
        The parts' vectors come side by side.
    norm : {"hellinger", "l2", "l1", "none"}
    colour : {"grey", "channels", "opponent"}
    n_jobs : int, optional
        Threads; all cores by default.
    registry : Registry, optional
    """

    __metadata_request__fit = WANTS_MASKS
    __metadata_request__transform = WANTS_MASKS

    def __init__(
        self,
        operator: str | Operator | None = None,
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
        """Check the parameters, and learn what the operator needs to."""
        self._fit(as_sources(X), y, masks)
        return self

    def fit_transform(self, X: Images, y: Any = None, masks: Masks = None) -> np.ndarray:
        """Fit and describe, in one pass over the images."""
        images = as_sources(X)
        masks = None if masks is None else as_masks(masks, len(images))
        vectors = self._fit(images, y, masks)
        return self._vectors(images, masks) if vectors is None else vectors

    def transform(self, X: Images, masks: MasksOrFalse = None) -> np.ndarray:
        """Describe the images, as an array of shape (images, features). ``masks=False`` is as for a `Model`."""
        check_is_fitted(self)
        return self._vectors(as_sources(X), masks_to_use(masks, self.needs_masks_))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names that say the part, the operator, the radius and the pattern."""
        check_is_fitted(self)
        return np.array(names_for(self.layout_, self.registry, by_part=self.layout_.splitter is not None), object)

    def _recipe(self) -> Recipe:
        return Recipe(self.operator, self.splitter, base=PLAIN)

    def _fit(self, images: Images, y: Any, masks: Masks) -> np.ndarray | None:
        """The vectors, if fitting needed them."""
        check_norm(self.norm)
        masks = as_masks(masks, len(images))
        layout = layout_for(images, self.operator, self.splitter, self.colour, self.registry)
        classes = np.zeros(len(images), int)
        if y is not None and learns(layout.operator):
            classes = np.unique(column_or_1d(y), return_inverse=True)[1]
        operator = fit_operator(layout, images, masks, classes, seed=0)
        self.layout_ = replace(layout, operator=operator, splitter=deepcopy(layout.splitter))
        self.needs_masks_ = any(mask is not None for mask in masks)
        self.scaling_: Scaling | None = None
        if not self.layout_.measure_blocks or len(operator.members) == 1:
            return None
        vectors = self._vectors(images, masks)
        self.scaling_ = Scaling.fit(vectors, self.layout_)
        return vectors if self.scaling_ is None else self.scaling_.apply(vectors)

    def _vectors(self, images: Images, masks: Masks) -> np.ndarray:
        with using_threads(self.n_jobs):
            features, errors = extract_layout(images, masks, self.layout_, self.norm)
        if errors:
            raise BadImages(errors.values(), len(features) + len(errors))
        vectors = features.reshape(len(features), self.layout_.n_parts * self.layout_.n_features)
        return vectors if self.scaling_ is None else self.scaling_.apply(vectors)


class TextureClassifier(ClassifierMixin, TextureEstimator):
    """Classifies images, by the same pipeline as ``texframe run``.

    ``X`` is a list of arrays or paths, or a stack.

    Parameters
    ----------
    operator, splitter, strategy, selector, classifier, norm, colour, copies
        As for `Recipe`.
    recipe : str, optional
        A named recipe, whose choices the others replace. By default "patterns"; or "plain", if an operator is given.
    duplicates : {"near", "exact"}
        As for `Protocol`.
    random_state : int, RandomState, Generator or None
    n_jobs : int, optional
        Threads; all cores by default. The model does not depend on it.
    registry : Registry, optional

    Attributes
    ----------
    classes_ : ndarray
    model_ : Model
    """

    __metadata_request__fit = WANTS_MASKS
    __metadata_request__predict = WANTS_MASKS
    __metadata_request__predict_proba = WANTS_MASKS
    __metadata_request__score = WANTS_MASKS

    def __init__(
        self,
        operator: str | Operator | None = None,
        *,
        splitter: str | Splitter | None = None,
        strategy: str | None = None,
        selector: Any = None,
        classifier: Any = None,
        norm: str | None = None,
        colour: str | None = None,
        copies: str | None = None,
        recipe: str | None = None,
        duplicates: Duplicates = "near",
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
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
        self.recipe = recipe
        self.duplicates = duplicates
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.registry = registry

    def fit(self, X: Images, y: Any, groups: Any = None, masks: Masks = None) -> Self:
        """Fit on all the images. Those of one group, and copies, share a fold in tuning and calibration.

        Without ``groups``, DICOM files and series are grouped by their patient ids.
        """
        y = column_or_1d(y, warn=True)
        if y.dtype.kind == "f" and (y % 1 != 0).any():
            raise InputError("the labels are fractions, but classes are needed: whole numbers or text")
        dataset = Dataset(X, y.tolist(), groups, masks)
        with using_threads(self.n_jobs):
            (pipeline,) = resolve_all([self._recipe()], dataset.images, self.registry)
            pipeline.check_size(np.bincount(dataset.encoded_labels()[1]), has_masks=masks is not None)
            self.model_ = train_model(
                pipeline, describe_dataset(dataset, [pipeline], self.duplicates), seed_from(self.random_state)
            )
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X: Images, masks: MasksOrFalse = None) -> np.ndarray:
        """Each image's label. Once fitted with masks, it needs masks here too, or ``masks=False``."""
        check_is_fitted(self)
        return self.model_.predict(X, masks=masks, n_jobs=self.n_jobs)

    @available_if(lambda self: not hasattr(self, "model_") or self.model_.has_probabilities)
    def predict_proba(self, X: Images, masks: MasksOrFalse = None) -> np.ndarray:
        """Each image's probability of each of ``classes_``, calibrated on training folds."""
        check_is_fitted(self)
        return self.model_.predict_proba(X, masks=masks, n_jobs=self.n_jobs)

    def score(self, X: Images, y: Any, sample_weight: Any = None, masks: MasksOrFalse = None) -> float:
        """The accuracy."""
        return accuracy_score(y, self.predict(X, masks), sample_weight=sample_weight)

    def _recipe(self) -> Recipe:
        return Recipe(**{name: getattr(self, name) for name in CHOICES}, base=self.recipe)


def seed_from(random_state: Any) -> int:
    if random_state is None or isinstance(random_state, Integral):
        return seed_of(int(random_state or 0))
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int(random_state.choice(2**31))
    raise InputError(f"random_state must be a whole number, a RandomState, a Generator or None, not {random_state!r}")
