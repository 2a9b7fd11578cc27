"""The operator neural, beside the loop that one would write with transformers."""

import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

import texframe
from benchmarks.commands import save_classes
from benchmarks.harness import TEXFRAME, Row, faster, process, race, textures, within

COUNT, SIDE, BATCH = 64, 200, 16
EXTRACT = """
import sys, numpy, texframe
rng = numpy.random.default_rng(0)
texframe.extract(list(rng.integers(0, 256, (int(sys.argv[1]), 32, 32), numpy.uint8)), "neural")
"""


def plain_loop():
    """Batches in float32 at the network's usual 224×224, for the class token and the mean patch."""
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    mean, deviation = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])

    @torch.inference_mode()
    def describe(images):
        pixels = np.stack([Image.fromarray(image).convert("RGB").resize((224, 224)) for image in images])
        tokens = model(torch.from_numpy((pixels / np.float32(255) - mean) / deviation).permute(0, 3, 1, 2))[0]
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(dim=1)], dim=1).numpy()

    return lambda images: np.vstack([describe(images[at : at + BATCH]) for at in range(0, len(images), BATCH)])


def with_empty_cache(function, *arguments):
    """So that no feature comes from an earlier round."""
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, TEXFRAME_CACHE=folder):
        return function(*arguments)


def neural():
    if not find_spec("transformers"):
        yield Row("`neural`", "needs the neural extra")
        return
    images = [np.roll(image, at, axis=0) for at, image in enumerate(textures(COUNT, SIDE))]  # no two are equal
    plain, operator = plain_loop(), "neural:device=cpu"
    ours, theirs = race(lambda: with_empty_cache(texframe.extract, images, operator), lambda: plain(images), rounds=3)
    yield faster(f"`neural`, an image of {SIDE}×{SIDE}", ours / COUNT, "transformers in float32", theirs / COUNT, 2)
    with tempfile.TemporaryDirectory() as folder:
        data = save_classes(Path(folder), SIDE, 250)
        command = *TEXFRAME, "run", data, "--recipe", "neural", "--duplicates", "exact"
        first, second = with_empty_cache(lambda: (process(*command), process(*command)))
    yield faster("a second `run --recipe neural` on 500 images", second.seconds, "the first", first.seconds, 10)
    few, many = (with_empty_cache(process, sys.executable, "-c", EXTRACT, count).megabytes for count in (100, 1000))
    yield within(f"`neural`, peak memory for 1,000 images; {few:,.0f} MB for 100", many, 1.15 * few, "MB")
