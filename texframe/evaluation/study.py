"""Evaluates any number of recipes on the same draws. Every command's evaluation goes through here."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from texframe.core.errors import InputError
from texframe.data.dataset import Dataset
from texframe.data.groups import Duplicates
from texframe.evaluation.baselines import baselines_of
from texframe.evaluation.draws import Draw, Protocol, TooFewImages
from texframe.evaluation.journal import Journal
from texframe.evaluation.leaks import Leaks, copy_notes
from texframe.evaluation.outcome import Outcome
from texframe.evaluation.outside import OutsideMethod
from texframe.evaluation.result import Result
from texframe.evaluation.scores import Metric
from texframe.evaluation.significance import mark_differences
from texframe.evaluation.trials import Trial, plan_trials, run_trial
from texframe.models.described import describe_dataset
from texframe.models.folds import seed_of
from texframe.models.model import Model
from texframe.models.pipeline import Pipeline
from texframe.models.training import train_model
from texframe.runtime.cluster import distributed_map, on_cluster
from texframe.runtime.files import FilePath
from texframe.runtime.progress import stage
from texframe.runtime.sharing import sharing
from texframe.runtime.threads import settings_for_fitting


class Study:
    """A dataset, described once for all the pipelines. ``notes`` gathers what the user should be told."""

    def __init__(
        self,
        dataset: Dataset,
        pipelines: Sequence[Pipeline],
        duplicates: Duplicates = "near",
        *,
        skip_bad: bool = False,
        journal: FilePath | None = None,
        outside: Sequence[OutsideMethod] = (),
    ) -> None:
        self.pipelines, self.outside, self.duplicates = pipelines, outside, duplicates
        self.described = described = describe_dataset(dataset, pipelines, duplicates, skip_bad=skip_bad)
        self.dataset, self.classes, self.features = described.dataset, described.classes, described.features
        self.notes = described.notes + copy_notes(described)
        try:
            self.journal = None if journal is None else Journal(Path(journal), self.features)
        except (OSError, InputError):
            self.journal = None
            self.notes.append(f"cannot write to {journal}, so an interrupted study would not resume")

    def why_untestable(self) -> str:
        """Windows of one scene are too alike to test each other, so some painted data gives a model but no accuracy."""
        if self.described.blocks is None or self.dataset.problems or not len(lone := self.described.lone_classes):
            return ""
        if len(np.unique(self.features.groups)) == 1:
            return "a single scene cannot be evaluated, since a test needs other images than were trained on"
        return f"it cannot be evaluated, since the class {self.classes[lone[0]]} is painted in only one scene or group"

    def draws(self, protocol: Protocol, groups: np.ndarray | None = None) -> list[Draw]:
        if reason := self.why_untestable():
            raise TooFewImages(reason)
        groups = self.features.groups if groups is None else groups
        try:
            return protocol.draws(self.features.y, groups, self.classes.tolist(), self.dataset.problems)
        except TooFewImages as error:
            options = ["`group=none`"] if any(key is not None for key in self.dataset.group_keys()) else []
            options += ["`duplicates=exact`"] if self.duplicates == "near" and len(self.described.pairs) else []
            if not error.by_groups or not options:
                raise
            raise TooFewImages(f"{error}; {' or '.join(options)} would divide them, but flatter the accuracy") from None

    def run(
        self,
        protocol: Protocol,
        draws: Sequence[Draw] | None = None,
        metric: Metric = "accuracy",
        *,
        calibrate: bool = False,
    ) -> list[Result]:
        """One result for each pipeline and outside method, tested against the best by the metric.

        Where `Result.predictions` will be asked for, ``calibrate`` spares it from fitting each draw again.
        """
        draws = self.draws(protocol) if draws is None else draws
        outcomes, leaks = self._outcomes(draws, calibrate), Leaks.across(draws, self.described)
        methods: list[Pipeline | OutsideMethod] = [*self.pipelines, *self.outside]
        for row, outside in enumerate(self.outside, len(self.pipelines)):
            outcomes[row] = [outside.outcome(self.described, draw) for draw in draws]
        self.notes += leaks.notes()
        paths = self.dataset.paths
        facts = {
            "data": self.dataset.name,
            "n_images": len(self.dataset),
            "n_groups": len(np.unique(self.features.groups)),
            "n_draws": len(draws),
            **dict(zip(("duplicates", "group_overlap"), leaks.counts, strict=True)),
            "conflicts": [[paths[image] for image in pair] for pair in self.described.conflicts],
            "skipped": self.described.skipped,
        }
        baselines = baselines_of(self.described, draws)
        results = [
            Result(protocol, self.described, draws, outcomes[row], leaks.copies, metric, method, baselines, facts)
            for row, method in enumerate(methods)
        ]
        mark_differences(results)
        return results

    def finish(self) -> None:
        """Forget the rows kept for resuming."""
        if self.journal:
            self.journal.clear()

    def model(self, protocol: Protocol) -> Model:
        """The first pipeline, fitted on the dataset's own training images if it has a split, else on all."""
        return train_model(self.pipelines[0], self.described, seed_of(protocol.seed))

    def _outcomes(self, draws: Sequence[Draw], calibrate: bool) -> dict[int, list[Outcome]]:
        journal, finished, files = self.journal, {}, dict[int, Path]()
        for row, pipeline in enumerate(self.pipelines):
            if journal and (kept := journal.read(files.setdefault(row, journal.file(pipeline, draws)))):
                finished[row] = kept
        if finished:
            self.notes.append(f"resumed an interrupted study: {len(finished)} of {len(self.pipelines)} rows were done")
        waiting = {row: pipeline for row, pipeline in enumerate(self.pipelines) if row not in finished}
        unfinished: dict[int, dict[int, Outcome]] = {row: {} for row in waiting}
        trials = plan_trials(waiting, draws, self.features)
        is_large = not on_cluster() and any(pipeline.is_large_on(draws[0].train) for pipeline in waiting.values())
        each = map if is_large else distributed_map
        run = partial(run_trial, calibrate=calibrate and not on_cluster())  # workers get no images to crop
        with stage("Fitting and testing", len(waiting) * len(draws)) as advance, settings_for_fitting(), sharing():
            for outcomes in each(run, map(Trial.portable, trials) if on_cluster() else trials):
                for (row, number), outcome in outcomes.items():
                    unfinished[row][number] = outcome
                    if len(unfinished[row]) == len(draws):
                        finished[row] = [unfinished[row][at] for at in range(len(draws))]
                        if journal:
                            journal.write(files[row], finished[row])
                advance(len(outcomes))
        return finished
