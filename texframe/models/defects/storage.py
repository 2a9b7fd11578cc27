"""Saves and loads defect models, in the format that docs/defects.md describes."""

import numpy as np

from texframe.core.registry import Registry
from texframe.features.layout import Layout
from texframe.limits import MAX_BANDS
from texframe.models.archive import Archive, in_folder, require, write_archive
from texframe.models.defects.bank import Bank
from texframe.models.defects.cells import LEAST_VIEW, MOST_VIEW, View
from texframe.models.defects.model import DefectModel
from texframe.models.stored_components import (
    complete_specs,
    create_stored,
    learned_members,
    packages_of,
    restore_operator,
)
from texframe.runtime.files import FilePath

FORMAT, VERSION = "texframe-defects", 1
SETTINGS = {
    "unit": float,
    "n_images": int,
    "independent": int,
    "most_pixels": int,
    "needs_masks": bool,
    "false_alarms": float,
    "min_area": int,
}


def write_defect_model(model: DefectModel, path: FilePath, registry: Registry) -> None:
    layout = model.layout
    specs = complete_specs({"operator": layout.operator}, registry)
    manifest = specs | {
        "packages": packages_of(specs, registry),
        "weights": [member.weights_hash for member in layout.operator.members],
        "colour": layout.colour,
        "bands": layout.bands,
        "view": model.view,
        **{name: kind(getattr(model, name)) for name, kind in SETTINGS.items()},
    }
    members = learned_members(layout.operator) | in_folder("bank", model.bank.arrays) | {"held_out.npy": model.held_out}
    write_archive(path, FORMAT, VERSION, manifest, members)


def read_defect_model(archive: Archive, registry: Registry) -> DefectModel:
    manifest = archive.manifest
    archive.check_version(VERSION)
    (operator,) = create_stored({"operator": manifest["operator"]}, manifest["packages"], registry)
    restore_operator(operator, archive, manifest["weights"])
    require(type(manifest["bands"]) is int and 1 <= manifest["bands"] <= MAX_BANDS, "bands")
    require(all(type(manifest[name]) is kind for name, kind in SETTINGS.items()), "settings")
    view = View(*map(int, manifest["view"]))
    require(LEAST_VIEW <= view.least <= view.most <= MOST_VIEW and 1e-30 < manifest["unit"] < 1e30, "settings")
    layout, bank = Layout(operator, None, manifest["colour"], manifest["bands"]), Bank(**archive.arrays("bank"))
    held_out = np.asarray(archive.array("held_out"), np.float64)
    require(held_out.ndim == 1 and 0 < manifest["independent"] <= len(held_out), "held-out scores")
    features, axes = layout.n_features, bank.damping.size
    shapes = [array.shape for array in (bank.offset, bank.factor, bank.axes, bank.damping, bank.examples[0])]
    require(shapes == [(features,), (features,), (features, axes), (axes,), (axes,)], "bank")
    return DefectModel(layout, view, bank, held_out=held_out, **{name: manifest[name] for name in SETTINGS})
