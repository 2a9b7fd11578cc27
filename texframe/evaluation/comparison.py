"""`compare` and `evaluate`: a study as one call from Python."""

from collections.abc import Iterable, Mapping
from typing import Any, get_args

from texframe.core.errors import InputError, unknown
from texframe.core.registry import Registry
from texframe.data.dataset import Dataset
from texframe.data.loading import load_dataset
from texframe.data.volumes.regions import one_sample_a_region
from texframe.evaluation.draws import Protocol
from texframe.evaluation.outside import OutsideMethod
from texframe.evaluation.result import Result
from texframe.evaluation.scores import Metric
from texframe.evaluation.study import Study
from texframe.models.pipeline import Pipeline
from texframe.models.recipe import Recipe, resolve_all
from texframe.runtime.files import FilePath
from texframe.runtime.threads import using_threads


def compare(
    data: Dataset | FilePath | None,
    recipes: Iterable[Any] | Mapping[str, Any],
    protocol: Protocol | None = None,
    *,
    metric: Metric = "balanced",
    n_jobs: int | None = None,
    skip_bad: bool = False,
    resume_in: FilePath | None = None,
    registry: Registry | None = None,
) -> list[Result]:
    """Evaluate several recipes on the same draws, sharing all the work that they have in common.

    Parameters
    ----------
    data : Dataset, path or None
        As for `load_dataset`.
    recipes : iterable, or a dict by name
        Each is a `Recipe` or a recipe's name; a scikit-learn pipeline or classifier that takes a list of images; a
        table with a row of features for each image; or a tuple of such a table and a classifier. A table alone is
        standardised, and gets the default recipe's classifier. Recipes that resolve alike are evaluated once.
    protocol : Protocol, optional
    metric : {"balanced", "accuracy", "auc"}
        What ranks the results, and is tested.
    n_jobs : int, optional
        Threads; all cores by default. The results do not depend on it.
    skip_bad : bool
        Go on without images that cannot be used.
    resume_in : path, optional
        A folder that keeps finished rows until the study is done, so that the same call resumes it.
    registry : Registry, optional

    Returns
    -------
    list of Result
        The best first.
    """
    dataset, protocol = data if isinstance(data, Dataset) else load_dataset(data), protocol or Protocol()
    protocol.check(bool(dataset.problems))
    check_metric(metric)
    dataset = one_sample_a_region(dataset)  # outside methods are checked against the samples, and not the scans
    pipelines, outside = _resolve_methods(recipes, dataset, registry)
    protocol.check_limits(dataset, pipelines)
    with using_threads(n_jobs):
        study = Study(dataset, pipelines, protocol.duplicates, skip_bad=skip_bad, journal=resume_in, outside=outside)
        results = study.run(protocol, metric=metric)
    study.finish()
    return ranked(results)


def evaluate(
    data: Dataset | FilePath | None = None,
    recipe: Recipe | str | None = None,
    protocol: Protocol | None = None,
    *,
    n_jobs: int | None = None,
    skip_bad: bool = False,
    registry: Registry | None = None,
) -> Result:
    """Evaluate one recipe, as ``texframe run`` does. The parameters are those of `compare`.

    Returns
    -------
    Result
    """
    return compare(
        data, [Recipe() if recipe is None else recipe], protocol, n_jobs=n_jobs, skip_bad=skip_bad, registry=registry
    )[0]


def _resolve_methods(
    methods: Iterable[Any] | Mapping[str, Any], dataset: Dataset, registry: Registry | None
) -> tuple[list[Pipeline], list[OutsideMethod]]:
    if isinstance(methods, Recipe | str):
        raise InputError("compare takes a list of recipes; for a single one, use evaluate")
    named: list[Any] = list(methods.items()) if isinstance(methods, Mapping) else [(None, each) for each in methods]
    if not named:
        raise InputError("there is no recipe to evaluate")
    own = [(name, each) for name, each in named if isinstance(each, Recipe | str)]
    pipelines = resolve_all([each for _, each in own], dataset.images, registry, names=[name for name, _ in own])
    others = [(name, each) for name, each in named if not isinstance(each, Recipe | str)]
    return pipelines, [OutsideMethod.of(each, name, dataset, registry) for name, each in others]


def ranked(results: Iterable[Result]) -> list[Result]:
    return sorted(results, key=lambda result: -result.score)


def check_metric(metric: str) -> None:
    if metric not in get_args(Metric):
        raise unknown("metric", metric, get_args(Metric))
