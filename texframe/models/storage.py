"""Saves and loads models, in the format that docs/models.md describes."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from texframe.core.discovery import get_registry
from texframe.core.registry import Registry
from texframe.core.specs import quote, split_joined
from texframe.features.norms import check_norm
from texframe.limits import MAX_BANDS
from texframe.models import stored_estimators
from texframe.models.archive import Archive, in_folder, open_archive, require, write_archive
from texframe.models.calibration import Calibration
from texframe.models.defects import storage as defects
from texframe.models.defects.model import DefectModel
from texframe.models.model import Model, model_of
from texframe.models.novelty import Novelty
from texframe.models.pipeline import CHOICES, Pipeline
from texframe.models.sensitivity import HeldOutLeads
from texframe.models.stored_components import (
    complete_specs,
    create_stored,
    learned_members,
    packages_of,
    restore_operator,
)
from texframe.models.stored_steps import dump_steps, load_steps
from texframe.models.strategies import STRATEGIES, UNSPLIT
from texframe.runtime.files import FilePath

FORMAT, VERSION = "texframe-model", 2
FEATURE_STEPS = ("operator", "splitter")


def save_model(model: Any, path: FilePath, *, registry: Registry | None = None) -> None:
    """Write a model, whole or not at all.

    Parameters
    ----------
    model : fitted TextureClassifier or DefectDetector, Model or DefectModel
    path : path
    registry : Registry, optional
        Where its components are registered; by default among the installed plugins.
    """
    registry = registry or getattr(model, "registry", None) or get_registry()
    if isinstance(found := getattr(model, "model_", model), DefectModel):
        defects.write_defect_model(found, path, registry)
        return
    model = model_of(model)
    pipeline = model.pipeline
    given = {
        kind: pipeline.specs[kind] if kind in pipeline.typed else getattr(pipeline, kind) for kind in FEATURE_STEPS
    }
    specs = complete_specs(given, registry)
    steps, members = dump_steps(model.fitted, pipeline, registry)
    manifest = {
        "recipe": pipeline.specs | specs,
        "packages": packages_of(specs, registry),
        "weights": [member.weights_hash for member in pipeline.operator.members],
        "bands": pipeline.bands,
        "needs_masks": model.needs_masks,
        "needs_colour": model.needs_colour,
        "is_painted": model.is_painted,
        "classes": model.classes_.tolist(),
        "window": model.window,
        "image_size": model.image_size,
        "calibration": model.calibration and model.calibration._asdict(),
    }
    members |= learned_members(pipeline.operator) | in_folder("novelty", model.novelty.arrays)
    if model.window_novelty is not model.novelty:
        members |= in_folder("window_novelty", model.window_novelty.arrays)
    if model.held_out:
        members |= in_folder("held_out", model.held_out._asdict())
    write_archive(path, FORMAT, VERSION, manifest | steps, members)


def check_savable(pipeline: Pipeline) -> None:
    """Fail before the work if saving is sure to need skops, and that is missing."""
    needs_skops = pipeline.selector is not None and not hasattr(pipeline.selector, "get_support")
    if needs_skops or type(pipeline.classifier).__module__.startswith("sklearn."):
        stored_estimators.skops()


def load_model(path: FilePath, *, registry: Registry | None = None) -> Model | DefectModel:
    """Read a model. No code from the file is run, and only registered components are built.

    Parameters
    ----------
    path : path
    registry : Registry, optional
        By default, the installed plugins.

    Returns
    -------
    Model or DefectModel
    """
    with open_archive(path) as archive:
        read = defects.read_defect_model if archive.manifest["format"] == defects.FORMAT else _read
        return read(archive, registry or get_registry())


def holds_defect_model(path: FilePath) -> bool:
    """It builds nothing, so it needs none of the model's plugins."""
    with open_archive(path) as archive:
        require(archive.manifest["format"] in (FORMAT, defects.FORMAT), "format")
        return archive.manifest["format"] == defects.FORMAT


def _read(archive: Archive, registry: Registry) -> Model:
    manifest = archive.manifest
    require(manifest["format"] == FORMAT, "format")
    archive.check_version(VERSION)
    if manifest["version"] == 1:
        manifest = _from_format_1(manifest)
    pipeline = _pipeline(manifest, registry)
    restore_operator(pipeline.operator, archive, manifest["weights"])
    novelty = Novelty(**archive.arrays("novelty"))
    held_out, windows = archive.arrays("held_out"), archive.arrays("window_novelty")
    model = Model(
        pipeline,
        load_steps(archive, manifest, pipeline, registry),
        np.array(manifest["classes"]),
        None if manifest["calibration"] is None else Calibration(**manifest["calibration"]),
        HeldOutLeads(**held_out) if held_out else None,
        novelty,
        Novelty(**windows) if windows else novelty,
        _size(manifest["window"]),
        _size(manifest["image_size"]),
        bool(manifest["needs_masks"]),
        bool(manifest["needs_colour"]),
        bool(manifest["is_painted"]),
    )
    _check_by_predicting(model)
    return model


def _from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """Format 1 never quoted a value, and a bar in one was plain text."""
    operator = re.sub(r"(?<==)[^:+]*\|[^:+]*", lambda value: quote(value[0]), manifest["recipe"]["operator"])
    return manifest | {
        "recipe": manifest["recipe"] | {"operator": operator},
        "needs_masks": False,
        "needs_colour": False,
        "is_painted": False,
        "calibration": None if manifest["sharpness"] is None else {"sharpness": manifest["sharpness"]},
        "image_size": manifest["window"],
        "weights": [""] * len(split_joined(operator)),
    }


def _pipeline(manifest: dict[str, Any], registry: Registry) -> Pipeline:
    """The selector and the classifier are already fitted, so their classes are not even imported."""
    specs, bands = manifest["recipe"], manifest["bands"]
    require(specs.keys() == set(CHOICES) and all(isinstance(spec, str) for spec in specs.values()), "recipe")
    require(type(bands) is int and 1 <= bands <= (1 if specs["colour"] == "grey" else MAX_BANDS), "bands")
    operator, splitter = create_stored({kind: specs[kind] for kind in FEATURE_STEPS}, manifest["packages"], registry)
    strategy = UNSPLIT if splitter is None else STRATEGIES[specs["strategy"]]
    pipeline = Pipeline(specs, operator, splitter, None, None, strategy, (), bands, typed=frozenset(FEATURE_STEPS))
    check_norm(pipeline.norm)
    return replace(pipeline, specs=specs | {kind: registry.spec(kind, specs[kind]) for kind in FEATURE_STEPS})


def _size(stored: list[int]) -> tuple[int, int]:
    height, width = map(int, stored)
    require(min(height, width) > 0, "size")
    return height, width


def _check_by_predicting(model: Model) -> None:
    """Predict once, so that arrays which do not fit together fail here and not on some later image."""
    classes, (sharpness, familiar, tolerance) = model.classes_, model.calibration or Calibration(1)
    require(classes.ndim == 1 and classes.dtype.kind != "O" and len(np.unique(classes)) == len(classes) > 1, "classes")
    require(all(0 < value < 1e100 for value in (sharpness, 1 if familiar is None else familiar, tolerance)), "settings")
    if held_out := model.held_out:
        shapes = [array.shape for array in held_out]
        require(shapes == [(held_out.leads.size,)] * 2 + [classes.shape], "held-out scores")
    vector = np.zeros((1, model.pipeline.n_features))
    scores = model.fitted.classify(vector)[1]
    require(scores.shape == (1, len(classes)) and np.isfinite(scores).all(), "classifier")
    for novelty in (model.novelty, model.window_novelty):
        require(novelty.known.ndim == 1 and (novelty.units > 0).all(), "examples")
        require(novelty.scores(vector).shape == (1,), "examples")
