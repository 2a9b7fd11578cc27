"""The operator lbp-top, beside scikit-image over the same planes; and the memory that a video takes."""

import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter
from skimage.feature import local_binary_pattern

import texframe
from benchmarks.harness import Row, faster, process, race, textures, within

SIDE, FRAME = 256, (240, 320)
EXTRACT = "import sys, texframe; texframe.extract(sys.argv[1:], 'lbp-top', n_jobs=1)"


def smooth_volume(dtype):
    field = gaussian_filter(np.random.default_rng(0).standard_normal((SIDE,) * 3, np.float32), 1.2)
    return ((0.5 + field * (0.14 / field.std())).clip(0, 1) * np.iinfo(dtype).max).astype(dtype)


def with_scikit_image(voxels):
    histograms = np.zeros((3, 10), int)
    for axis, histogram in enumerate(histograms):
        for plane in np.moveaxis(voxels, axis, 0)[1:-1]:
            codes = local_binary_pattern(plane, 8, 1, "uniform")[1:-1, 1:-1]
            histogram += np.bincount(codes.astype(np.intp).ravel(), minlength=10)
    return histograms


def write_video(path, length):
    import av

    (picture,) = textures(1, *FRAME)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=25)
        stream.codec_context.height, stream.codec_context.width = FRAME
        for at in range(length):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(picture, at, axis=1), "gray")))
        container.mux(stream.encode())
    return path


def volumes():
    for dtype, target in ((np.uint8, 100), (np.uint16, 40)):
        voxels, work = smooth_volume(dtype), f"`lbp-top`, {SIDE}³ at {np.iinfo(dtype).bits} bits"
        (theirs,) = race(lambda: with_scikit_image(voxels), rounds=2, clock=time.process_time)
        cubes, thick = race(
            lambda: texframe.extract([voxels], "lbp-top", n_jobs=1),
            lambda: texframe.extract([texframe.Volume(voxels[::3], (3, 1, 1))], "lbp-top", n_jobs=1),
            clock=time.process_time,
        )
        yield faster(work, cubes, "scikit-image", theirs, target)
        yield faster(f"{work}, interpolated from every third slice", thick, "scikit-image", theirs)
    if not find_spec("av"):
        yield Row("`lbp-top`, video", "needs the volumes extra")
        return
    with tempfile.TemporaryDirectory() as folder:
        videos = [write_video(Path(folder, f"{length}.mp4"), length) for length in (200, 4000)]
        short, long = (process(sys.executable, "-c", EXTRACT, video).megabytes for video in videos)
    yield within(
        f"`lbp-top`, peak memory for 4,000 frames of 320×240; {short:,.0f} MB for 200", long, 1.15 * short, "MB"
    )
