"""Defects: accuracy on public data, time beside anomalib's PatchCore, and memory.

TEXFRAME_ANOMALIB names the Python of an environment that has anomalib; without it, there is no peer.
"""

import json
import os
import subprocess
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from PIL import Image

import texframe
from benchmarks.harness import DATA, TEXFRAME, Row, duration, faster, process, within
from tests.flawed import surfaces

TARGETS = {"KolektorSDD_half": (0.98, 0.99), "lists/magnetic_tile_defects.csv": (0.95, 0.80)}
MANY, SIDE = 5000, 256


def json_from(*command):
    return json.loads(subprocess.run([*map(str, command)], check=True, capture_output=True, text=True).stdout)


def at_least(work, value, least):
    return Row(work, f"{value:.3f}", target=f"≥ {least}", met=value >= least)


def own_times(root):
    """Processor time on one thread, as the peer measures it: after the imports, but with the network's loading."""
    import texframe_neural.network  # noqa: F401

    detector, tested = texframe.DefectDetector(n_jobs=1), sorted(root.glob("test/*/*"))
    started = time.process_time()
    detector.fit(sorted(root.glob("train/good/*")))
    learned = time.process_time()
    detector.inspect(tested)
    return {"learn": learned - started, "find": (time.process_time() - learned) / len(tested)}


def beside_patchcore(root, result):
    ours, works = own_times(root), {"learn": ("Learning", 10), "find": ("Finding, an image", 2)}
    if not (python := os.environ.get("TEXFRAME_ANOMALIB")):
        yield from (Row(f"{root.name}: {work}", duration(ours[key])) for key, (work, _) in works.items())
        return
    peer = json_from(python, Path(__file__).with_name("peer_patchcore.py"), root)
    for key, (work, target) in works.items():
        yield faster(f"{root.name}: {work}", ours[key], "PatchCore", peer[key], target)
    for key in "image_auroc", "pixel_auroc":
        against = f"PatchCore, {peer[key]:.3f}"
        yield Row(f"{root.name}: {key}", f"{result[key]:.3f}", against, target="higher", met=result[key] > peer[key])


def defects():
    if not find_spec("transformers") or not DATA:
        yield Row("Defects", "needs the neural extra and TEXFRAME_DATA")
        return
    results = {name: json_from(*TEXFRAME, "defects", "learn", DATA / name, "--json") for name in TARGETS}
    for name, result in results.items():
        for key, least in zip(("image_auroc", "pixel_auroc"), TARGETS[name], strict=True):
            yield at_least(f"{name}: {key}", result[key], least)
        yield within(f"{name}: false alarms", 100 * result["false_alarm_rate"], 200 * result["false_alarms_asked"], "%")
    yield from beside_patchcore(DATA / "KolektorSDD_half", results["KolektorSDD_half"])


def defects_memory():
    if not find_spec("transformers"):
        yield Row("Defects", "needs the neural extra")
        return
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(MANY):
            Image.fromarray(surfaces(1, (SIDE, SIDE), seed)[0]).save(Path(folder, f"{seed}.png"), compress_level=1)
        usage = process(*TEXFRAME, "defects", "learn", folder)
    yield within(f"Learning from {MANY:,} images, in {duration(usage.seconds)}", usage.megabytes, 2000, "MB")
