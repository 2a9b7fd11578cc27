"""The fitted scaling, selector and classifier in a model file."""

from typing import Any

import numpy as np

from texframe.core.parameters import format_value
from texframe.core.registry import Registry
from texframe.distances import KERNELS
from texframe.models import stored_estimators
from texframe.models.archive import Archive, Members, in_folder, require
from texframe.models.fitted import FittedPipeline, Reduction
from texframe.models.fusion import FusedPipeline, Voter
from texframe.models.pipeline import Pipeline
from texframe.models.rule import DecisionRule
from texframe.models.scaling import Scaling


def dump_steps(fitted: FittedPipeline, pipeline: Pipeline, registry: Registry) -> tuple[dict[str, Any], Members]:
    """The keys for the manifest, and the members."""
    chosen = {name: format_value(value) for name, value in fitted.chosen.items()}
    keys: dict[str, Any] = {"n_selected": fitted.n_selected, "chosen": chosen, "rule": None}
    members = in_folder("scaling", scaling._asdict() if (scaling := fitted.reduction.scaling) else {})
    if isinstance(fitted, FusedPipeline):
        keys["voters"] = []
        for number, (voter, own) in enumerate(zip(fitted.voters, pipeline.voters, strict=True)):
            own_keys, own_members = dump_steps(voter.fitted, own, registry)
            keys["voters"].append({"weight": voter.weight, "sharpness": voter.sharpness, **own_keys})
            members |= {f"voter/{number}/{name}": member for name, member in own_members.items()}
        return keys, members
    if isinstance(selection := fitted.reduction.selection, np.ndarray):
        members["selection.npy"] = selection
    elif selection is not None:
        members["selector.skops"] = stored_estimators.dump(selection, "selector", pipeline.specs["selector"], registry)
    if isinstance(classifier := fitted.classifier, DecisionRule):
        state = vars(classifier).items()
        members |= in_folder("rule", {name: value for name, value in state if isinstance(value, np.ndarray)})
        keys["rule"] = {name: np.array(value).item() for name, value in state if np.isscalar(value)}
    else:
        members["classifier.skops"] = stored_estimators.dump(
            classifier, "classifier", pipeline.specs["classifier"], registry
        )
    return keys, members


def load_steps(
    archive: Archive, keys: dict[str, Any], pipeline: Pipeline, registry: Registry, folder: str = ""
) -> FittedPipeline:
    outside = {
        kind: stored_estimators.load(data, kind, pipeline.specs[kind], registry)
        for kind in ("selector", "classifier")
        if (data := archive.get(f"{folder}{kind}.skops"))
    }
    scaling, n_classes = archive.arrays(f"{folder}scaling"), len(archive.manifest["classes"])
    reduction = Reduction(
        Scaling(**scaling) if scaling else None, outside.get("selector", archive.array(f"{folder}selection"))
    )
    if pipeline.voters:
        voters = []
        for number, (stored, own) in enumerate(zip(keys["voters"], pipeline.voters, strict=True)):
            fitted = load_steps(archive, stored, own, registry, f"voter/{number}/")
            voters.append(Voter(pipeline.voter_columns[number], fitted, stored["sharpness"], stored["weight"]))
        require(all(voter.sharpness > 0 and voter.weight > 0 for voter in voters), "voters")
        return FusedPipeline.of(voters, reduction.scaling)
    if keys["rule"] is None:
        classifier = outside["classifier"]
    else:
        classifier = rule = DecisionRule(**keys["rule"], **archive.arrays(f"{folder}rule"))
        width = reduction.apply(np.zeros((1, pipeline.n_features))).shape[1]
        require(rule.scheme in ("classes", "pairs", "neighbours") and rule.kernel in KERNELS, "rule")
        require(rule.neighbours > 0 and (rule.basis is None or rule.basis.shape[1] == width), "rule")
    return FittedPipeline(reduction, classifier, n_classes, keys["n_selected"], keys["chosen"])
