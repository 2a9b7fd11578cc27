"""Describing images in memory. Times are for one image, through ``texframe.extract``."""

import os
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from fastlbp.lbp import uniform_lbp_uint8
from PIL import Image
from skimage.feature import local_binary_pattern

import texframe
from benchmarks.harness import costs, faster, race, textures
from tests import reference
from texframe.features.counting import count_codes
from texframe.runtime.kernels import available_builds

METHODS = {"raw": "default", "ri": "ror", "u2": "nri_uniform", "riu2": "uniform"}
PIXELS = 20_000_000
DEFAULT_FEATURES = "mdlbp:radii=1,3+clbp+mrelbp"
# Pythons of other installs to race against: of the commit 5a82567, and of this one built with clang.
RELEASED, CLANG = os.environ.get("TEXFRAME_RELEASED_PYTHON"), os.environ.get("TEXFRAME_CLANG_PYTHON")
TIMED = """
import glob, sys, timeit, numpy, texframe
images = sorted(glob.glob("*.jpg")) or list(numpy.load("images.npy"))
print(min(timeit.repeat(sys.argv[1], number=1, repeat=int(sys.argv[2]), globals=globals())) / len(images))
"""


def scikit_image(points=8, radii=(1,), mapping="riu2", joint=False, mask=None):
    def describe(image):
        with warnings.catch_warnings(action="ignore"):
            maps = [local_binary_pattern(image, points, radius, METHODS[mapping]).astype(int) for radius in radii]
        maps = [(maps[0] * 10 + maps[1]) * 10 + maps[2]] if joint else maps
        return [np.bincount(codes.ravel() if mask is None else codes[mask]) for codes in maps]

    return "scikit-image", describe


def numpy(codes):
    return "NumPy and SciPy", lambda image: [np.bincount(each.ravel()) for each in codes(image)]


def opencv(image):
    cv2.setNumThreads(1)
    cv2.face.LBPHFaceRecognizer_create(1, 8, 1, 1).train([image], np.zeros(1, np.int32))


def versus(work, images, spec, peer, target=None, mask=None):
    name, describe = peer
    few, masks = images[: max(1, 300_000 // images[0].size)], None if mask is None else [mask] * len(images)
    ours, theirs = race(
        lambda: texframe.extract(images, spec, norm="none", masks=masks, n_jobs=1),
        lambda: [describe(image) for image in few],
        rounds=7 if images[0].size < PIXELS else 1,
    )
    return faster(f"`{spec}`, {work}", ours / len(images), name, theirs / len(few), target)


def sized(height, width=None, **options):
    return textures(max(1, PIXELS // (height * (width or height) + 3000)), height, width, **options)


def headline():
    for side, target in ((576, 200), (128, 70)):
        images = sized(side)
        yield versus(f"{side}×{side}", images, "lbp", scikit_image(), target)
        yield versus(f"{side}×{side}", images, "mdlbp", scikit_image(8, (1, 3, 5), joint=True), target)
    images = sized(576)[:20]
    yield versus("576×576", images, "lbp:mapping=raw", ("OpenCV's LBPH", opencv))
    yield versus(
        "576×576", images, "lbp", ("fastlbp", lambda image: np.bincount(uniform_lbp_uint8(image, 8, 1).ravel()))
    )
    yield versus("576×576", images, "mrlbp", scikit_image(8, (1, 2), "raw"), 20)
    yield versus("576×576", images, "ltp", numpy(reference.ltp))
    yield versus("576×576", images, "clbp", numpy(reference.clbp), 35)
    yield versus("576×576", images[:4], "mrelbp", numpy(reference.mrelbp), 30)
    yield versus(
        "576×576",
        images,
        "var",
        ("scikit-image", lambda image: [local_binary_pattern(image, 8, r, "var") for r in (1, 3)]),
        20,
    )


def settings():
    images = sized(576)[:12]
    rings = [(8, 1, mapping) for mapping in ("raw", "ri", "u2")] + [(8, 1.5, "riu2")]
    for points, radius, mapping in [
        *rings,
        *((16, 2, mapping) for mapping in METHODS),
        *((24, 3, each) for each in ("ri", "u2", "riu2")),
    ]:
        spec = f"lbp:points={points}:radii={radius}:mapping={mapping}"
        yield versus("8-bit", images, spec, scikit_image(points, [radius], mapping), 20)
    rng, mask = np.random.default_rng(0), np.hypot(*np.indices((576, 576)) - 288) < 280
    deep = [image * np.uint16(256) + rng.integers(256, size=image.shape, dtype=np.uint16) for image in images]
    forms = {
        "16-bit": deep,
        "float32 of 8-bit levels": [(image / 255).astype(np.float32) for image in images],
        "float32": [(image / 70_000).astype(np.float32) for image in deep],
        "float64": [image / 70_000 for image in deep],
        "signed float64": [image - 30_000.5 for image in deep],
    }
    for name, converted in forms.items():
        yield versus(name, converted, "lbp", scikit_image(), 20)
    yield versus("masked", images, "lbp", scikit_image(mask=mask), 20, mask)
    yield versus("16-bit", deep, "clbp", numpy(reference.clbp))
    for name in ("16-bit", "float32"):
        yield versus(name, forms[name][:1], "mrelbp", numpy(reference.mrelbp))


def shapes():
    for height, width in ((32, 32), (200, 61), (33, 2001), (1001, 1025), (8000, 8000)):
        yield versus(f"{width}×{height}", sized(height, width), "lbp", scikit_image())
    yield versus("576×576, flat", [np.full((576, 576), 9, np.uint8)] * 60, "lbp", scikit_image())
    yield versus("576×576, white noise", sized(576, grain=0), "lbp", scikit_image())
    images = sized(576)
    for spec in ("lbp", "mdlbp"):
        operator = texframe.get_registry().create("operator", spec)
        codes, out = operator.codes(images[0])[0], np.zeros((1, 1, operator.bins[0]), np.uint32)
        whole, floor = race(
            lambda: texframe.extract(images, spec, n_jobs=1), lambda: count_codes(out, codes, None, None)
        )
        yield costs(f"`{spec}`, 576×576", whole / len(images), "counting alone", floor)


def splitters():
    images = sized(576)
    for spec in ("lbp", "mrlbp", "mdlbp"):
        for splitter in ("local:n=9", "local:n=100", "periodic:n=100"):
            times = race(
                *(
                    lambda each=each: texframe.extract(images, spec, splitter=each, n_jobs=1)
                    for each in (splitter, None)
                ),
                rounds=7,
            )
            yield costs(
                f"`{spec}` with `{splitter}`", times[0] / len(images), "no splitter", times[1] / len(images), 1.5
            )


def threads():
    """The control is what the machine gives: two processes that each do the work on one thread, and share nothing."""
    for work, shape in (("10,000 images of 128×128", (10_000, 128)), ("one image of 8000×8000", (1, 8000))):
        with ProcessPoolExecutor(2, initializer=extract_kept, initargs=(shape, "lbp")) as processes:
            for spec in ("lbp", "mdlbp", "clbp"):
                two, one, both = race(
                    lambda: extract_kept(shape, spec, 2),
                    lambda: extract_kept(shape, spec, 1),
                    lambda: list(processes.map(extract_kept, [shape] * 2, [spec] * 2)),
                    rounds=12,
                )
                yield faster(f"`{spec}` on two cores, {work}", two, "one core", one, 1.8)
                yield faster("The same in two processes, as a control", both / 2, "one core", one)
        kept_textures.cache_clear()


kept_textures = cache(textures)


def extract_kept(shape, spec, n_jobs=1):
    texframe.extract(kept_textures(*shape), spec, n_jobs=n_jobs)


def in_process(folder, statement, python=sys.executable, build="", repeat=5):
    """The best time for one of the folder's images, in a process of its own, since each loads one build."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [python, "-c", TIMED, statement, str(repeat)]
    return float(subprocess.check_output(command, cwd=folder, env=environment | {"TEXFRAME_KERNELS": build}))


def extracting(spec):
    return f"texframe.extract(images, {spec!r}, norm='none', n_jobs=1)"


def race_installs(images, spec, *installs):
    """Each install is a Python and a build."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "images.npy"), images)
        return np.min([[in_process(folder, extracting(spec), *each) for each in installs] for _ in range(3)], axis=0)


def builds():
    images, ours, avx2 = sized(576), (sys.executable, ""), (sys.executable, "avx2")
    has_avx2 = "avx2" in available_builds()
    peers = {"lbp": scikit_image(), "mdlbp": scikit_image(8, (1, 3, 5), joint=True)}
    for spec, (name, describe) in peers.items() if has_avx2 else ():
        (forced,), (peer,) = race_installs(images, spec, avx2), race(lambda: describe(images[0]), rounds=7)
        yield faster(f"`{spec}`, 576×576, AVX2 forced", forced, name, peer, 150)
    for spec in ("lbp", "mdlbp", "ltp", "clbp", "mrelbp", "var") if CLANG else ():
        clang, gcc = race_installs(images[:12], spec, (CLANG, ""), ours)
        yield costs(f"`{spec}`, 576×576, built with clang", clang, "GCC", gcc, 1.2)
    if not RELEASED:
        return
    noise = np.random.default_rng(0).integers(256, size=(6, 576, 576), dtype=np.uint16)
    rows = [("576×576", images[:12], ours, 4), ("128×128", textures(240, 128), ours, 4)]
    rows += [("576×576, AVX2 forced", images[:12], avx2, 3)] * has_avx2
    for work, each, install, target in [*rows, ("576×576, 16-bit", images[:6] * np.uint16([256]) + noise, ours, 3)]:
        now, then = race_installs(each, DEFAULT_FEATURES, install, (RELEASED, ""))
        yield faster(f"The default recipe's features, {work}", now, "5a82567", then, target)
    with tempfile.TemporaryDirectory() as folder:
        for at in range(4):
            bands = textures(3, 3000, 4000, grain=1 + at / 2)
            Image.fromarray(np.dstack(bands) // 4 + bands[0][..., None] // 4 * 3).save(f"{folder}/{at}.jpg", quality=90)
        training = "texframe.TextureClassifier(n_jobs=1).fit(images, [0, 1, 0, 1])"
        now, then = (in_process(folder, training, python, repeat=2) for python in (sys.executable, RELEASED))
    yield faster("Training the default, one core, a 12-megapixel colour JPEG file", now, "5a82567", then, 4)
