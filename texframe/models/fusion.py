"""Gives each voter of a fused operator its own classifier, and mixes their probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from texframe.models.calibration import Calibration
from texframe.models.class_scores import ranking_scores
from texframe.models.fitted import FittedPipeline, Reduction
from texframe.models.fitting import NO_IMAGES, Fitting, TrainingRows
from texframe.models.held_out import HeldOut, held_out_scores
from texframe.models.labelled import LabelledFeatures
from texframe.models.pipeline import Pipeline
from texframe.models.scaling import Scaling

NO_ROWS = TrainingRows(np.empty((0, 0)), NO_IMAGES, NO_IMAGES)
PRIOR_WINS = 2  # that every voter starts with, so that none is silenced by a few images
PRETRAINED_WINS, FEW_IMAGES = 3, 30  # the head start of pretrained weights, which has halved at so many images
PRIOR_SHARPNESS = 3  # where nothing can be held out; for scores that deviate by 1 on the training images


class Voter(NamedTuple):
    columns: np.ndarray
    fitted: FittedPipeline
    sharpness: float
    weight: float

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        scores = ranking_scores(*self.fitted.classify(vectors.take(self.columns, axis=1)))
        return Calibration(self.sharpness).probabilities(scores, None)


@dataclass
class FusedPipeline(FittedPipeline):
    """Its scores are the logarithms of the mixed probabilities. Its own scaling serves only the novelty score.

    A voter that is sure and wrong can sway a mixture only by its weight, while it could overrule any sum of scores.
    """

    voters: list[Voter] = field(default_factory=list)

    @classmethod
    def of(cls, voters: list[Voter], scaling: Scaling | None = None) -> "FusedPipeline":
        chosen = {
            f"{name} of voter {number}": value
            for number, voter in enumerate(voters, 1)
            for name, value in {"weight": voter.weight, **voter.fitted.chosen}.items()
        }
        n_selected = sum(voter.fitted.n_selected for voter in voters)
        return cls(Reduction(scaling), None, voters[0].fitted.n_classes, n_selected, chosen, voters)

    @property
    def is_outside(self) -> bool:
        return False

    def classify(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = np.log(sum(voter.weight * voter.probabilities(vectors) for voter in self.voters) + 1e-300)
        return scores.argmax(axis=1), scores


@dataclass
class FusedFitting(Fitting):
    """Only its voters have rows and reductions."""

    voters: list[Fitting] = field(default_factory=list)

    @classmethod
    def of_learned(cls, pipelines: list[Pipeline], features: LabelledFeatures, train: np.ndarray, seed: int) -> Fitting:
        voters = [Fitting.of_learned([voter], features, train, seed) for voter in pipelines[0].voters]
        return cls(pipelines, features, Reduction(), NO_ROWS, train, seed, voters)

    def thinned(self) -> Fitting:
        return replace(self, voters=[voter.thinned() for voter in self.voters])

    def scaling(self) -> Scaling | None:
        """That of all the voters' features side by side, which no fit needs."""
        pipeline = self.pipelines[0]
        if not pipeline.deciding_layout.measure_blocks:
            return None
        rows = pipeline.training_rows(self.features.tables, self.train, self.seed)
        return Scaling.fit(rows.vectors, pipeline.deciding_layout)

    def fit_classifier(self, template: Any, **params: Any) -> FittedPipeline:
        fittings = [replace(each, pipelines=[replace(each.pipelines[0], classifier=template)]) for each in self.voters]
        fits = [fitting.fit_classifier(template, **params) for fitting in fittings]
        held_out = [held_out_scores(*pair) for pair in zip(fittings, fits, strict=True)]
        sharpnesses = [
            Calibration.fit(*own).sharpness if own else PRIOR_SHARPNESS / fitting.score_spread(fitted)
            for own, fitting, fitted in zip(held_out, fittings, fits, strict=True)
        ]
        pretrained = [any(member.weights_hash for member in each.operator.members) for each in self.pipelines[0].voters]
        voters = map(Voter, self.pipelines[0].voter_columns, fits, sharpnesses, voter_weights(held_out, pretrained))
        return FusedPipeline.of(list(voters))

    def refit_classifier(self, fitted: FittedPipeline, earlier: Fitting) -> FittedPipeline:
        """With the weights that the earlier fit found."""
        assert isinstance(fitted, FusedPipeline) and isinstance(earlier, FusedFitting)
        voters = []
        for fitting, voter, before in zip(self.voters, fitted.voters, earlier.voters, strict=True):
            refitted = fitting.refit_classifier(voter.fitted, before)
            sharpness = voter.sharpness * before.score_spread(voter.fitted) / fitting.score_spread(refitted)
            voters.append(voter._replace(fitted=refitted, sharpness=sharpness))
        return FusedPipeline.of(voters)


def voter_weights(held_out: Sequence[HeldOut | None], is_pretrained: Sequence[bool]) -> list[float]:
    """In proportion to the square of each voter's wins: the held-out images that it gets right and another does not.

    With 1 win against 6 in 50 images, and the second voter pretrained, they are (1 + 2)² to (6 + 2 + 1.1)², or 1 to 9.
    """
    right = np.array([each.scores.argmax(axis=1) == each.y for each in held_out if each])
    if len(right) < len(held_out):
        right = np.empty((len(held_out), 0), bool)
    head_start = PRETRAINED_WINS * FEW_IMAGES / (FEW_IMAGES + right.shape[1])
    wins = (right & ~right.all(axis=0)).sum(axis=1) + PRIOR_WINS + head_start * np.array(is_pretrained)
    return (wins**2 / (wins**2).sum()).tolist()


def start_fitting(
    pipelines: Sequence[Pipeline],
    features: LabelledFeatures,
    train: np.ndarray,
    seed: int,
    test: np.ndarray = NO_IMAGES,
) -> Fitting:
    """`Fitting.on`, for an operator that may be fused."""
    return (FusedFitting if pipelines[0].voters else Fitting).on(pipelines, features, train, seed, test)
