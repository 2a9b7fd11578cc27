"""Every held-out decision of a result, with the probabilities that a saved model would give it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from texframe.evaluation.draws import Draw
from texframe.evaluation.outside import OutsideMethod
from texframe.models.described import DescribedDataset
from texframe.models.pipeline import Pipeline
from texframe.models.training import fit_model
from texframe.runtime.progress import stage
from texframe.runtime.threads import parallel_map, settings_for_fitting


def held_out_predictions(
    method: Pipeline | OutsideMethod, described: DescribedDataset, draws: Sequence[Draw]
) -> list[dict[str, Any]]:
    """Each draw is fitted again, and calibrated within its own training images."""

    def decide(draw: Draw) -> tuple[np.ndarray, np.ndarray | None]:
        if isinstance(method, OutsideMethod):
            winners, scores = method.decide(described, draw)
            return winners, scores if np.allclose(scores.sum(axis=1), 1) and scores.min() >= 0 else None
        model, features = fit_model(method, described.features, described.classes, draw.train, draw.seed, draw.test)
        decisions = model.decide(features.tables, draw.test)
        return decisions.winners, decisions.probabilities

    classes, paths, y, groups = (
        described.classes.tolist(),
        described.dataset.paths,
        described.features.y,
        described.group_names,
    )
    rows = []
    each = map if isinstance(method, OutsideMethod) or method.is_large_on(draws[0].train) else parallel_map
    with stage("Calibrating each draw", len(draws)) as advance, settings_for_fitting():
        for number, (draw, (winners, probabilities)) in enumerate(zip(draws, each(decide, draws), strict=True)):
            for at, (image, winner) in enumerate(zip(draw.test.tolist(), winners.tolist(), strict=True)):
                shares = [None] * len(classes) if probabilities is None else probabilities[at].tolist()
                row = {"path": paths[image], "label": classes[y[image]], "group": groups[image], "draw": number}
                row |= {"predicted": classes[winner], "score": shares[winner]}
                rows.append(row | {f"p_{label}": share for label, share in zip(classes, shares, strict=True)})
            advance(1)
    return rows
