"""Whole commands, start-up included. Rows that name a public dataset need TEXFRAME_DATA."""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

import texframe
from benchmarks.harness import DATA, TEXFRAME, Row, costs, duration, faster, process, race, textures, within


def best(*commands, rounds=3):
    """The quickest run of each command, taking turns."""
    return [
        min(runs) for runs in zip(*([process(*command) for command in commands] for _ in range(rounds)), strict=True)
    ]


def save_classes(folder, side, each=6):
    """No two images are equal."""
    for grain in (0.8, 1.6):
        (folder / str(grain)).mkdir(parents=True)
        for at, image in enumerate(textures(each, side, grain=grain)):
            Image.fromarray(image ^ np.uint8(at // 16)).save(folder / str(grain) / f"{at}.png")
    return folder


def files():
    with tempfile.TemporaryDirectory() as folder:
        paths = texframe.load_dataset(DATA / "Kylberg_6x40" if DATA else save_classes(Path(folder), 576, 120)).paths
        decoders = [
            lambda path: np.asarray(Image.open(path)).size,
            lambda path: imagecodecs.png_decode(Path(path).read_bytes()).size,
        ]
        for spec, most in (("lbp", 1.2), ("mdlbp", 1.4)):
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                ours, *alone = race(
                    lambda: texframe.extract(paths, spec),
                    *(lambda each=each: sum(pool.map(each, paths)) for each in decoders),
                )
            yield costs(f"`{spec}` on 240 PNG files of 576×576", ours, "decoding alone", min(alone), most)


def commands():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data, model = save_classes(folder / "data", 200), folder / "model"
        process(*TEXFRAME, "run", data, "--save", model)
        lines = {
            "predict, one image": ["predict", model, data / "0.8/0.png"],
            "extract, 12 images": ["extract", data, "-o", folder / "f.npz"],
            "segment, 200×200": ["segment", model, data / "0.8/0.png", "--window", 64, "-o", folder / "map.png"],
            "plugins": ["plugins"],
            "run, synthetic textures": ["run", "--operator", "mdlbp", "--selector", "ga"],
        }
        peer, *usages = best(
            [sys.executable, "-c", "import sklearn.svm"], *([*TEXFRAME, *line] for line in lines.values())
        )
        for work, usage in zip(lines, usages, strict=True):
            yield costs(
                f"texframe {work}",
                usage.seconds,
                "importing sklearn.svm",
                peer.seconds,
                0.5 if "predict" in work else None,
            )
        yield from _outputs(folder)
    if not DATA:
        return
    tc10, kth = DATA / "Outex_TC_00010", DATA / "KTH-TIPS"
    peer, plain, default = best(
        [sys.executable, Path(__file__).with_name("peer_pipeline.py"), tc10],
        [*TEXFRAME, "run", tc10, "--operator", "mdlbp"],
        [*TEXFRAME, "run", tc10],
        rounds=5,
    )
    yield faster("texframe run TC10 --operator mdlbp", plain.seconds, "scikit-image pipeline", peer.seconds, 10)
    yield within("the same, memory", plain.megabytes, 400, "MB")
    yield faster("texframe run TC10", default.seconds, "scikit-image pipeline", peer.seconds, 8)
    common = [kth, "--operator", "mrlbp", "--train-per-class", 5]
    splitters = [f"--splitter={name}:n={k * k}" for name in ("local", "periodic") for k in range(1, 6)]
    apart = sum(process(*TEXFRAME, "run", *common, splitter).seconds for splitter in splitters)
    yield costs(
        "texframe compare KTH-TIPS, ten splitters",
        process(*TEXFRAME, "compare", *common, *splitters).seconds,
        "ten runs",
        apart,
        0.5,
    )
    yield within(
        "texframe reproduce ga-mdlbp TC10 --quick",
        process(*TEXFRAME, "reproduce", "ga-mdlbp", tc10, "--quick").seconds,
        60,
        "s",
    )


def _outputs(folder):
    """What the options of a command add to it."""
    data, model, scene = save_classes(folder / "more", 128, 200), folder / "more.tfm", folder / "scene.png"
    Image.fromarray(textures(1, 1500)[0]).save(scene)
    run, segment = [*TEXFRAME, "run", data, "--duplicates", "exact"], [*TEXFRAME, "segment", model, scene]
    plain, saving, predicting = best(run, [*run, "--save", model], [*run, "--predictions", folder / "p.csv"], rounds=2)
    yield costs("texframe run --save, 400 images", saving.seconds, "run alone", plain.seconds, 2)
    yield costs("texframe run --predictions, 400 images", predicting.seconds, "run alone", plain.seconds, 3)
    usual, small = best(*([*segment, "-o", folder / "map.png", "--window", side] for side in (128, 32)), rounds=2)
    yield costs("texframe segment 1,500×1,500, --window 32", small.seconds, "--window 128", usual.seconds, 3)


def paper():
    if DATA:
        yield within(
            "texframe reproduce ga-mdlbp TC10",
            process(*TEXFRAME, "reproduce", "ga-mdlbp", DATA / "Outex_TC_00010").seconds,
            600,
            "s",
        )


def huge_image():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        image, model, data = folder / "huge.png", folder / "model", save_classes(folder / "data", 256)
        Image.fromarray(np.tile(textures(1, 1000)[0], (20, 20))).save(image, compress_level=1)
        for recipe in ("mdlbp", "mdlbp:radii=1,3+clbp+mrelbp"):
            process(*TEXFRAME, "run", data, "--operator", recipe, "--save", model)
            lines = {
                2: ["extract", image, "--operator", recipe, "-o", folder / "f.npz"],
                3: ["segment", model, image, "-o", folder / "map.png"],
            }
            for copies, line in lines.items():
                usage = process(*TEXFRAME, *line)
                yield within(
                    f"{line[0]} 20,000×20,000, `{recipe}` ({duration(usage.seconds)})",
                    usage.megabytes,
                    300 + 400 * copies,
                    "MB",
                )


def huge_colour_image():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        image, model, data = folder / "huge.png", folder / "model", save_classes(folder / "data", 256)
        Image.fromarray(np.tile(np.dstack(textures(3, 1000)), (20, 20, 1))).save(image, compress_level=1)
        process(*TEXFRAME, "run", data, "--colour", "channels", "--save", model)
        for line in (
            ["extract", image, "--colour", "channels", "-o", folder / "f.npz"],
            ["segment", model, image, "-o", folder / "map.png"],
        ):
            usage = process(*TEXFRAME, *line)
            work = f"{line[0]} 20,000×20,000 RGB, `--colour channels` ({duration(usage.seconds)})"
            yield within(work, usage.megabytes, 300 + 2 * 1200, "MB")


def many_images():
    with tempfile.TemporaryDirectory() as name:
        rng, data = np.random.default_rng(0), Path(name) / "data"
        for label in range(5):
            (data / str(label)).mkdir(parents=True)
            fields = gaussian_filter(rng.standard_normal((5000, 80, 80), np.float32), (0, *[0.8 + label / 10] * 2))
            for at, field in enumerate((128 + fields * (35 / fields.std())).clip(0, 255).astype(np.uint8)):
                Image.fromarray(field).save(data / str(label) / f"{at}.png", compress_level=1)
        usage = process(*TEXFRAME, "run", data, "--save", Path(name) / "model")
        yield within(f"run --save on 25,000 images of 80×80 ({duration(usage.seconds)})", usage.megabytes, 1500, "MB")


def many_files():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, source = folder / "model", save_classes(folder / "data", 64) / "0.8/0.png"
        process(*TEXFRAME, "run", folder / "data", "--operator", "lbp", "--save", model)
        for group in range(10):
            (folder / f"all/{group}").mkdir(parents=True)
            for at in range(10_000):
                (folder / f"all/{group}/{at}.png").write_bytes(source.read_bytes())
        for line in (
            ["extract", "--operator", "lbp", "-o", folder / "f.npz"],
            ["predict", model, "-o", folder / "p.csv"],
        ):
            few, all_ = (process(*TEXFRAME, *line, folder / part) for part in ("all/0", "all"))
            yield costs(f"{line[0]} 100,000 files", all_.seconds, "10,000 files", few.seconds, 10)
            yield Row(
                "the same, memory",
                f"{all_.megabytes:.0f} MB",
                f"10,000 files, {few.megabytes:.0f} MB",
                f"{(all_.megabytes - few.megabytes) / 0.09:.0f} bytes a file",
            )
