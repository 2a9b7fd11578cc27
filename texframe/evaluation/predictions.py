"""Every held-out decision of a result, with the probabilities that a saved model would give it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from texframe.evaluation.draws import Draw
from texframe.evaluation.outcome import Outcome
from texframe.evaluation.outside import OutsideMethod
from texframe.evaluation.trials import plan_trials, run_trial
from texframe.models.described import DescribedDataset
from texframe.models.pipeline import Pipeline
from texframe.runtime.progress import stage
from texframe.runtime.threads import parallel_map, settings_for_fitting


def calibrated_outcomes(
    method: Pipeline | OutsideMethod, described: DescribedDataset, draws: Sequence[Draw]
) -> list[Outcome]:
    """Fit each draw again, and calibrate it within its own training images."""
    with stage("Calibrating each draw", len(draws)) as advance, settings_for_fitting():
        if isinstance(method, OutsideMethod):
            return [method.outcome(described, draw, calibrate=True) for draw in draws]
        each = map if method.is_large_on(draws[0].train) else parallel_map
        found: dict[tuple[int, int], Outcome] = {}
        for outcomes in each(partial(run_trial, calibrate=True), plan_trials({0: method}, draws, described.features)):
            found |= outcomes
            advance(len(outcomes))
    return [found[0, number] for number in range(len(draws))]


def prediction_rows(
    described: DescribedDataset, draws: Sequence[Draw], outcomes: Sequence[Outcome]
) -> list[dict[str, Any]]:
    classes, paths, groups = described.classes.tolist(), described.dataset.paths, described.group_names
    columns, y, rows = [f"p_{label}" for label in classes], described.features.y, []
    for number, (draw, outcome) in enumerate(zip(draws, outcomes, strict=True)):
        assert outcome.probabilities is not None
        probabilities = outcome.probabilities.tolist() or [[None] * len(classes)] * len(draw.test)
        for image, winner, shares in zip(draw.test.tolist(), outcome.predicted, probabilities, strict=True):
            row = {"path": paths[image], "label": classes[y[image]], "group": groups[image], "draw": number}
            row |= {"predicted": classes[winner], "score": shares[winner]}
            rows.append(row | dict(zip(columns, shares, strict=True)))
    return rows
