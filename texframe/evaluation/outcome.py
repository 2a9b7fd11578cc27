"""One recipe's decisions on one draw."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from texframe.evaluation.metrics import auc_shares
from texframe.models.class_scores import class_leads, ranking_scores

ARRAYS = ("leads", "auc_shares", "probabilities")


class Outcome(NamedTuple):
    """Unless it is calibrated, it keeps two numbers for each decision: a study may have thousands of outcomes."""

    predicted: list[int]
    n_selected: int
    selected: list[int] | None
    details: dict[str, Any]
    curve: Sequence[Any] | None  # the fields of the selector's Curve
    seconds: float
    leads: np.ndarray  # of each predicted class over the next
    auc_shares: np.ndarray
    probabilities: np.ndarray | None = None  # once it is calibrated; empty if the method gives none

    @classmethod
    def of(cls, winners: np.ndarray, scores: np.ndarray, truth: np.ndarray, **fields: Any) -> "Outcome":
        scores = ranking_scores(winners, scores)
        leads = class_leads(scores)[np.arange(len(winners)), winners]
        return cls(winners.tolist(), leads=leads, auc_shares=auc_shares(scores, truth), **fields)

    def to_json(self) -> dict[str, Any]:
        fields = self._asdict()
        return fields | {name: fields[name].tolist() for name in ARRAYS if fields[name] is not None}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Outcome":
        arrays: dict[str, Any] = {name: np.array(fields[name]) for name in ARRAYS if fields[name] is not None}
        return cls(**fields | arrays)
