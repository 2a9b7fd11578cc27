"""The model file: a ZIP archive of one JSON document and NumPy arrays, as docs/models.md describes it."""

import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from texframe import __version__
from texframe.core.contracts import Operator
from texframe.core.discovery import get_registry
from texframe.core.errors import InputError, summarise
from texframe.core.parameters import format_value
from texframe.core.registry import Registry
from texframe.core.specs import parse_spec, split_joined
from texframe.distances import KERNELS
from texframe.features.norms import check_norm
from texframe.limits import MAX_BANDS, MAX_MODEL_BYTES
from texframe.models import foreign
from texframe.models.calibration import Calibration
from texframe.models.fitted import FittedPipeline, Reduction
from texframe.models.model import Model, model_of
from texframe.models.novelty import Novelty
from texframe.models.pipeline import CHOICES, Pipeline
from texframe.models.rule import DecisionRule
from texframe.models.scaling import Scaling
from texframe.models.sensitivity import HeldOutLeads
from texframe.models.strategies import STRATEGIES, UNSPLIT
from texframe.runtime.files import FilePath, whole_file

FORMAT, VERSION = "texframe-model", 2
MANIFEST = "model.json"
DESCRIBING = ("operator", "splitter")


def save_model(model: Any, path: FilePath, *, registry: Registry | None = None) -> None:
    """Write a model, whole or not at all.

    Parameters
    ----------
    model : fitted TextureClassifier, or Model
    path : path
    registry : Registry, optional
        Where its components are registered; by default among the installed plugins.
    """
    registry = registry or getattr(model, "registry", None) or get_registry()
    model = model_of(model)
    pipeline, fitted = model.pipeline, model.fitted
    given = {kind: pipeline.specs[kind] if kind in pipeline.typed else getattr(pipeline, kind) for kind in DESCRIBING}
    specs = {kind: registry.spec(kind, component, complete=True) for kind, component in given.items()}
    for kind, spec in specs.items():
        registry.create(kind, spec)  # what cannot be rebuilt now could not be loaded later
    members: dict[str, Any] = {}
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"texframe {__version__}",
        "recipe": pipeline.specs | specs,
        "packages": {name: registry.entry(kind, name).package for kind, name in _components(specs)},
        "weights": [member.weights_hash for member in pipeline.operator.members],
        "bands": pipeline.bands,
        "needs_masks": model.needs_masks,
        "needs_colour": model.needs_colour,
        "classes": model.classes_.tolist(),
        "window": model.window,
        "image_size": model.image_size,
        "calibration": model.calibration and model.calibration._asdict(),
        "n_selected": fitted.n_selected,
        "chosen": {name: format_value(value) for name, value in fitted.chosen.items()},
        "rule": None,
    }
    for position, member in enumerate(pipeline.operator.members):
        members |= {f"operator/{position}/{name}.npy": array for name, array in member.learned_arrays.items()}
    optional = {"scaling": fitted.reduction.scaling, "held_out": model.held_out}
    parts = {prefix: part._asdict() for prefix, part in optional.items() if part} | {"novelty": model.novelty.arrays}
    if model.window_novelty is not model.novelty:
        parts["window_novelty"] = model.window_novelty.arrays
    members |= {f"{prefix}/{name}.npy": array for prefix, part in parts.items() for name, array in part.items()}
    if isinstance(selection := fitted.reduction.selection, np.ndarray):
        members["selection.npy"] = selection
    elif selection is not None:
        members["selector.skops"] = foreign.dump(selection, "selector", pipeline.specs["selector"], registry)
    if isinstance(fitted.classifier, DecisionRule):
        state = vars(fitted.classifier).items()
        members |= {f"rule/{name}.npy": value for name, value in state if isinstance(value, np.ndarray)}
        manifest["rule"] = {name: np.array(value).item() for name, value in state if np.isscalar(value)}
    else:
        members["classifier.skops"] = foreign.dump(
            fitted.classifier, "classifier", pipeline.specs["classifier"], registry
        )
    manifest["members"] = [MANIFEST, *members]
    _write(path, {MANIFEST: json.dumps(manifest, indent=1).encode(), **members})


def check_savable(pipeline: Pipeline) -> None:
    """Fail before the work if saving is sure to need skops, and that is missing."""
    needs_skops = pipeline.selector is not None and not hasattr(pipeline.selector, "get_support")
    if needs_skops or type(pipeline.classifier).__module__.startswith("sklearn."):
        foreign.skops()


def load_model(path: FilePath, *, registry: Registry | None = None) -> Model:
    """Read a model. No code from the file is run, and only registered components are built.

    Parameters
    ----------
    path : path
    registry : Registry, optional
        By default, the installed plugins.

    Returns
    -------
    Model
    """
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
            return _read(archive, registry or get_registry())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # the readers of ZIP, JSON and NumPy files raise all sorts
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"cannot read {Path(path)}: {error.strerror}") from error
        raise InputError(f"{path} is damaged, or is not a texframe model ({summarise(error)})") from error


def _write(path: FilePath, members: dict[str, bytes | np.ndarray]) -> None:
    _check_size(sum(value.nbytes + 128 if isinstance(value, np.ndarray) else len(value) for value in members.values()))
    with whole_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, value in members.items():
            with archive.open(zipfile.ZipInfo(name), "w") as member:  # undated, so equal models are equal files
                np.save(member, value, allow_pickle=False) if isinstance(value, np.ndarray) else member.write(value)


def _check_size(size: int) -> None:
    if size >= MAX_MODEL_BYTES:
        raise InputError(f"a model of {size:,} bytes is over the limit of {MAX_MODEL_BYTES:,}")


def _read(archive: zipfile.ZipFile, registry: Registry) -> Model:
    manifest, names = json.loads(archive.read(MANIFEST)), archive.namelist()
    _require(manifest["format"] == FORMAT and type(manifest["version"]) is int and manifest["version"] > 0, "format")
    if manifest["version"] > VERSION:
        raise InputError(
            f"its format {manifest['version']} is newer than this texframe reads ({VERSION}); upgrade texframe"
        )
    if manifest["version"] == 1:
        manifest |= {
            "needs_masks": False,
            "needs_colour": False,
            "calibration": None if manifest["sharpness"] is None else {"sharpness": manifest["sharpness"]},
            "image_size": manifest["window"],
            "weights": [""] * len(split_joined(manifest["recipe"]["operator"])),
        }
    _require(sorted(manifest["members"]) == sorted(names), "list of members")
    arrays = {
        name: np.load(io.BytesIO(archive.read(name)), allow_pickle=False) for name in names if name.endswith(".npy")
    }
    _require(all(array.dtype.kind in "biuf" and np.isfinite(array).all() for array in arrays.values()), "arrays")

    def part(prefix: str) -> dict[str, Any]:
        return {Path(name).stem: array for name, array in arrays.items() if name.startswith(f"{prefix}/")}

    pipeline = _pipeline(manifest, registry)
    for position, (member, weights) in enumerate(zip(pipeline.operator.members, manifest["weights"], strict=True)):
        _restore(member, part(f"operator/{position}"), weights)
    outside = {
        kind: foreign.load(archive.read(f"{kind}.skops"), kind, pipeline.specs[kind], registry)
        for kind in ("selector", "classifier")
        if f"{kind}.skops" in names
    }
    scaling = Scaling(**part("scaling")) if part("scaling") else None
    reduction = Reduction(scaling, outside.get("selector", arrays.get("selection.npy")))
    classifier = outside["classifier"] if manifest["rule"] is None else DecisionRule(**manifest["rule"], **part("rule"))
    classes, novelty = np.array(manifest["classes"]), Novelty(**part("novelty"))
    fitted = FittedPipeline(reduction, classifier, len(classes), manifest["n_selected"], manifest["chosen"])
    window_novelty = Novelty(**part("window_novelty")) if part("window_novelty") else novelty
    model = Model(
        pipeline,
        fitted,
        classes,
        None if manifest["calibration"] is None else Calibration(**manifest["calibration"]),
        HeldOutLeads(**part("held_out")) if part("held_out") else None,
        novelty,
        window_novelty,
        _size(manifest["window"]),
        _size(manifest["image_size"]),
        bool(manifest["needs_masks"]),
        bool(manifest["needs_colour"]),
    )
    _rehearse(model)
    return model


def _pipeline(manifest: dict[str, Any], registry: Registry) -> Pipeline:
    """The selector and the classifier are already fitted, so their classes are not even imported."""
    specs, bands = manifest["recipe"], manifest["bands"]
    _require(specs.keys() == set(CHOICES) and all(isinstance(spec, str) for spec in specs.values()), "recipe")
    _require(type(bands) is int and 1 <= bands <= (1 if specs["colour"] == "grey" else MAX_BANDS), "bands")
    for kind, name in _components(specs):
        if name not in registry.names(kind):
            package = manifest["packages"].get(name, "a plugin")
            raise InputError(f"it needs the {kind} {name!r} from {package}, which is not installed or registered")
    operator, splitter = (registry.create(kind, specs[kind]) for kind in DESCRIBING)
    strategy = UNSPLIT if splitter is None else STRATEGIES[specs["strategy"]]
    pipeline = Pipeline(specs, operator, splitter, None, None, strategy, (), bands, typed=frozenset(DESCRIBING))
    check_norm(pipeline.norm)
    return replace(pipeline, specs=specs | {kind: registry.spec(kind, specs[kind]) for kind in DESCRIBING})


def _size(stored: list[int]) -> tuple[int, int]:
    height, width = map(int, stored)
    _require(min(height, width) > 0, "size")
    return height, width


def _restore(member: Operator, learned: dict[str, np.ndarray], weights_hash: str) -> None:
    if member.weights_hash != weights_hash:
        raise InputError(f"it was fitted with other weights than {member} now has")
    for name, array in learned.items():
        _require(name.endswith("_") and not name.startswith("_"), "name of a learned array")
        setattr(member, name, array)
    _require(member.learned_arrays.keys() == learned.keys() and bool(learned) == member.has_fit, "learned arrays")


def _components(specs: dict[str, str]) -> list[tuple[str, str]]:
    named = [(kind, parse_spec(spec)[0]) for kind in DESCRIBING for spec in split_joined(specs[kind])]
    return [(kind, name) for kind, name in named if name != "none"]


def _rehearse(model: Model) -> None:
    """Predict once, so that arrays which do not fit together fail here and not on some later image."""
    classes, rule = model.classes_, model.fitted.classifier
    _require(classes.ndim == 1 and classes.dtype.kind != "O" and len(np.unique(classes)) == len(classes) > 1, "classes")
    sharpness, familiar, tolerance = model.calibration or Calibration(1)
    _require(
        all(0 < value < 1e100 for value in (sharpness, 1 if familiar is None else familiar, tolerance)), "settings"
    )
    if held_out := model.held_out:
        shapes = [array.shape for array in held_out]
        _require(shapes == [(held_out.leads.size,)] * 2 + [classes.shape], "held-out scores")
    vector = np.zeros((1, model.pipeline.n_features))
    if isinstance(rule, DecisionRule):
        _require(
            rule.scheme in ("classes", "pairs", "neighbours") and rule.kernel in KERNELS and rule.neighbours > 0, "rule"
        )
        _require(rule.basis is None or rule.basis.shape[1] == model.fitted.reduction.apply(vector).shape[1], "rule")
    scores = model.fitted.classify(vector)[1]
    _require(scores.shape == (1, len(classes)) and np.isfinite(scores).all(), "classifier")
    for novelty in (model.novelty, model.window_novelty):
        _require(
            novelty.known.ndim == 1 and (novelty.units > 0).all() and novelty.scores(vector).shape == (1,),
            "examples",
        )


def _require(is_sound: object, what: str) -> None:
    if not is_sound:
        raise ValueError(f"bad {what}")
