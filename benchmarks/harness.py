"""Timing, and the rows that the benchmarks report."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter

TEXFRAME = [sys.executable, "-m", "texframe"]
DATA = Path(os.environ["TEXFRAME_DATA"]).resolve() if os.environ.get("TEXFRAME_DATA") else None
# A child's peak memory starts at its parent's, so a small process in between does the measuring.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Row(NamedTuple):
    work: str
    ours: str
    against: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def duration(seconds):
    for unit, name in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")):
        if seconds >= unit or name == "µs":
            return f"{seconds / unit:.3g} {name}"
    raise AssertionError


def race(*functions, rounds=5, clock=time.perf_counter):
    """Each function's best time, taking turns so that all meet the same noise."""
    times = np.empty((rounds, len(functions)))
    for round_ in range(rounds):
        for at, function in enumerate(functions):
            started = clock()
            function()
            times[round_, at] = clock() - started
    return times.min(axis=0)


def process(*command):
    done = subprocess.run([sys.executable, "-c", MEASURE, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, peak = map(float, done.stdout.split())
    return Usage(seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def faster(work, ours, peer_name, peer, target=None):
    ratio, against = peer / ours, f"{peer_name}, {duration(peer)}"
    return Row(
        work,
        duration(ours),
        against,
        f"{ratio:.3g}× faster",
        f"{target}×" if target else "",
        target and ratio >= target,
    )


def costs(work, ours, base_name, base, most=None):
    ratio, against = ours / base, f"{base_name}, {duration(base)}"
    return Row(
        work, duration(ours), against, f"{ratio:.2f}× the time", f"≤ {most}×" if most else "", most and ratio <= most
    )


def within(work, value, most, unit):
    return Row(work, f"{value:,.0f} {unit}", target=f"≤ {most:,.0f} {unit}", met=value <= most)


def textures(count, height, width=None, grain=1.2):
    """Smooth noise with the contrast of a photograph; with no grain, white noise."""
    noise = np.random.default_rng(0).standard_normal((min(count, 16), height, width or height), np.float32)
    fields = gaussian_filter(noise, (0, grain, grain))
    distinct = (128 + fields * (35 / fields.std())).clip(0, 255).astype(np.uint8)
    return [distinct[at % len(distinct)].copy() for at in range(count)]


def histogram_classes(classes, each, features, pixels=4000):
    """Hellinger vectors of overlapping classes, as splitting or many materials give them."""
    rng = np.random.default_rng(0)
    y, base = np.arange(classes * each) % classes, rng.normal(0, 1.2, features)
    rates = np.exp(base + rng.normal(0, 0.12, (classes, features)))[y]
    rates *= np.exp(rng.normal(0, 0.12, (len(y), 8)) @ rng.normal(size=(8, features)))
    counts = rng.poisson(pixels * rates / rates.sum(axis=1, keepdims=True))
    return np.sqrt(counts / counts.sum(axis=1, keepdims=True)), y
