"""Conformance checks for plugin authors. Each raises AssertionError with the reason."""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from texframe.core.contracts import PatternOperator
from texframe.core.discovery import get_registry
from texframe.core.errors import InputError, summarise
from texframe.core.registry import Registry
from texframe.data.samples import Sample
from texframe.features.coding import Coder, Tile, means_from
from texframe.features.extraction import extract, feature_names
from texframe.features.layout import Channels
from texframe.features.regions import assigned_parts
from texframe.models.fitting import FittedPipeline, Reduction, TrainingRows, fit_estimator

__all__ = ["check_classifier", "check_operator", "check_selector", "check_splitter"]

THREADS, ROUNDS = 4, 6


def check_operator(operator: Any, *, registry: Registry | None = None) -> None:
    """Check shapes, code ranges, names, masks, tiling, determinism, thread safety, pickling and the spec's round trip.

    Parameters
    ----------
    operator : str or Operator
    registry : Registry, optional
        Where it is registered; by default among the installed plugins.
    """
    with _subject("operator", operator, registry) as (component, registry):
        patterns = [member for member in component.members if isinstance(member, PatternOperator)]
        pad, rng = 2 * max((member.reach for member in patterns), default=0), np.random.default_rng(0)
        noise = [rng.integers(0, 256, (pad + height, pad + width), np.uint8) for height, width in ((37, 53), (64, 31))]
        images = [*noise, np.zeros_like(noise[0]), np.full_like(noise[0], 255), noise[1].T[::-1]]

        def describe(each: Any, case: int) -> np.ndarray:
            return extract([images[case]], each, norm="none", n_jobs=1)

        _check_behaviour("operator", component, registry, describe, len(images))
        names = feature_names(component, registry=registry)
        _require(len(set(names)) == len(names), "two features have the same name")
        mask = np.ones(noise[0].shape, bool)
        mask[:, -9:] = False
        masked = extract([noise[0], noise[0] * mask], component, masks=[mask, mask], n_jobs=1)
        _require(np.array_equal(*masked), "pixels outside a mask change its features")
        for member in patterns:
            if member.tileable:
                _check_tiling(member, noise[0])
        pair = [noise[0], noise[0] // 3]
        alone = [extract([image], component)[0] for image in pair]
        _require(
            np.array_equal(extract(pair, component, n_jobs=1), alone), "an image's features depend on the other images"
        )


def check_splitter(splitter: Any, *, registry: Registry | None = None) -> None:
    """Check shapes, part ranges, tiling, determinism, thread safety, pickling and the spec's round trip.

    Parameters
    ----------
    splitter : str or Splitter
    registry : Registry, optional
    """
    shapes = [(101, 131), (240, 103), (128, 128)]

    def assign(each: Any, case: int) -> np.ndarray:
        return assigned_parts(each, Tile(0, shapes[case][0], 0, shapes[case][1]), shapes[case])

    with _subject("splitter", splitter, registry) as (component, registry):
        _check_behaviour("splitter", component, registry, assign, len(shapes))
        whole, tile = assign(component, 0), Tile(40, 90, 17, 131)
        _require(len(np.unique(whole)) == component.n_parts, "some of its n_parts parts get no pixels")
        _require(
            np.array_equal(assigned_parts(component, tile, shapes[0]), whole[tile.area]),
            "a tile's parts differ from the whole's",
        )


def check_selector(selector: Any, *, registry: Registry | None = None) -> None:
    """Check shapes, determinism, thread safety, cloning, pickling and the spec's round trip.

    Parameters
    ----------
    selector : str or scikit-learn transformer
    registry : Registry, optional
    """

    def select(each: Any, case: int) -> np.ndarray:
        training = _training(case)
        fitted = _fit(each, training)
        reduced = np.asarray(fitted.transform(training.vectors))
        _require(
            reduced.ndim == 2 and len(reduced) == len(training.y) and reduced.size, "transform must keep every row"
        )
        if hasattr(fitted, "get_support"):
            _require(
                np.array_equal(reduced, training.vectors[:, fitted.get_support()]),
                "get_support disagrees with transform",
            )
        return reduced

    with _subject("selector", selector, registry) as (component, registry):
        _check_behaviour("selector", component, registry, select, 2)


def check_classifier(classifier: Any, *, registry: Registry | None = None) -> None:
    """Check that it learns, and shapes, determinism, thread safety, cloning, pickling and the spec's round trip.

    Parameters
    ----------
    classifier : str or scikit-learn classifier
    registry : Registry, optional
    """

    def classify(each: Any, case: int) -> np.ndarray:
        training, unseen = _training(case), np.random.default_rng(9).random((50, 60))
        fitted, classes = _fit(each, training), training.y.max() + 1
        winners, scores = FittedPipeline(Reduction(), fitted, classes, 60).classify(unseen)
        _require(
            np.mean(fitted.predict(training.vectors) == training.y) > 0.8, "it does not learn well-separated classes"
        )
        if hasattr(fitted, "rule_"):
            _require(
                np.array_equal(fitted.rule_.scores(unseen).argmax(axis=1), winners), "rule_ disagrees with predict"
            )
        return np.column_stack([winners, scores.round(9)])

    with _subject("classifier", classifier, registry) as (component, registry):
        _check_behaviour("classifier", component, registry, classify, 2)


@contextmanager
def _subject(kind: str, spec: Any, registry: Registry | None) -> Iterator[tuple[Any, Registry]]:
    registry = registry or get_registry()
    try:
        yield registry.create(kind, spec), registry
    except (AssertionError, InputError) as error:
        raise AssertionError(f"{kind} {spec!r}: {error}") from error
    except Exception as error:
        raise AssertionError(f"{kind} {spec!r} failed with {summarise(error)}") from error


def _check_behaviour(
    kind: str, component: Any, registry: Registry, run: Callable[[Any, int], np.ndarray], cases: int
) -> None:
    expected = [run(component, case) for case in range(cases)]

    def agrees(each: Any, case: int = 0) -> bool:
        return np.array_equal(run(each, case % cases), expected[case % cases])

    _require(all(agrees(component, case) for case in reversed(range(cases))), "it is not deterministic")
    with ThreadPoolExecutor(THREADS) as pool:
        _require(all(pool.map(agrees, [component] * ROUNDS * cases, range(ROUNDS * cases))), "it is not thread-safe")
    _require(agrees(_pickled(component)), "pickling changes its results")
    for complete in (False, True):
        spec = registry.spec(kind, component, complete=complete)
        rebuilt = registry.create(kind, spec)
        is_same = registry.spec(kind, rebuilt, complete=complete) == spec and agrees(rebuilt)
        _require(is_same, f"its spec {spec!r} does not rebuild it; store each parameter unchanged, under its own name")


def _check_tiling(operator: PatternOperator, image: np.ndarray) -> None:
    shaded = image // 2 + np.linspace(0, 127, len(image)).astype(np.uint8)[:, None]
    coder = Coder(operator, Sample([shaded], None), Channels(0))
    (whole,), means = coder.tiles(), coder.means()
    halves = [whole._replace(bottom=whole.bottom // 2), whole._replace(top=whole.bottom // 2)]
    if means is not None:
        _require(
            np.allclose(*np.array([means_from(sum(map(coder.sums, halves))), means], float)),
            "its sums do not add up over tiles",
        )
    for tile in [*halves, whole._replace(left=whole.right // 2)]:
        pairs = zip(coder.codes(tile, means), coder.codes(whole, means), strict=True)
        _require(
            all(np.array_equal(part, full[tile.area]) for part, full in pairs),
            "it is not tileable: a tile's codes differ",
        )


def _training(case: int) -> TrainingRows:
    y = np.arange(90) % (3 - case)
    vectors = np.random.default_rng(case).random((90, 60)) * 0.3 + 0.7 * (np.arange(60) % 3 == y[:, None])
    return TrainingRows(vectors, y, np.arange(90))


def _fit(template: Any, training: TrainingRows) -> Any:
    given = training.vectors.copy()
    fitted = _pickled(fit_estimator(template, training._replace(vectors=given), seed=0))
    _require(np.array_equal(given, training.vectors), "fit changes its input")
    return fitted


def _pickled(component: Any) -> Any:
    try:
        return pickle.loads(pickle.dumps(component))
    except Exception as error:
        raise AssertionError(f"it cannot be pickled ({summarise(error)})") from error


def _require(is_true: object, failure: str) -> None:
    if not is_true:
        raise AssertionError(failure)
