"""One recipe's decisions on one draw."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from texframe.evaluation.metrics import auc_shares
from texframe.models.rule import class_leads, ranking_scores


class Outcome(NamedTuple):
    """It keeps two numbers for each decision, and not every class's score: a study may have thousands of outcomes."""

    predicted: list[int]
    n_selected: int
    selected: list[int] | None
    details: dict[str, Any]
    curve: Sequence[Any] | None  # the fields of the selector's Curve
    seconds: float
    leads: np.ndarray  # of each predicted class over the next
    auc_shares: np.ndarray

    @classmethod
    def of(cls, winners: np.ndarray, scores: np.ndarray, truth: np.ndarray, **fields: Any) -> "Outcome":
        scores = ranking_scores(winners, scores)
        leads = class_leads(scores)[np.arange(len(winners)), winners]
        return cls(winners.tolist(), leads=leads, auc_shares=auc_shares(scores, truth), **fields)

    def to_json(self) -> list[Any]:
        return [*self[:-2], self.leads.tolist(), self.auc_shares.tolist()]

    @classmethod
    def from_json(cls, fields: list[Any]) -> "Outcome":
        return cls._make([*fields[:-2], *map(np.array, fields[-2:])])
