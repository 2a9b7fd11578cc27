"""The near-duplicate search: its cost in processor time, and what it finds."""

import time

import numpy as np

from benchmarks.harness import DATA, Row, within
from tests.test_duplicates import COPIES, grouped, noisy, read_grey, signatures_of, surface, weave
from tests.test_real_duplicates import magnetic_tiles, pair_count, photographs
from texframe.data.duplicates import SIGNATURE_BYTES, find_copies, signature

DATASETS = "Outex_TC_00010", "Kylberg_6x40", "ELPV_300", "KolektorSDD_half", "KTH-TIPS", "UCMerced_20", "USPTex_30"
PLANTED = 60  # copies of each kind


def timed(function, *arguments):
    started = time.process_time()
    return function(*arguments), time.process_time() - started


def cost(work, images, among=None, most=1000):
    rows, describing = timed(signatures_of, images)
    _, searching = timed(find_copies, rows, among)
    return within(f"{work}, an image", (describing + searching) / len(images) * 1e6, most, "µs")


def generated(count):
    """Half are smooth noise and half one weave. The last images are copies of the first."""
    rng, rows, seconds = np.random.default_rng(0), np.empty((count, SIGNATURE_BYTES), np.uint8), 0
    makers = [make for make in COPIES.values() for _ in range(PLANTED)]
    originals = count - len(makers)
    for at in range(originals):
        image = (surface, weave)[at % 2](rng)
        if at < len(makers):
            image, copy = makers[at](image, rng)
            rows[originals + at] = signature(copy)
        rows[at], describing = timed(signature, image)
        seconds += describing
    pairs, searching = timed(find_copies, rows)
    planted = (pairs[:, 1] - pairs[:, 0] == originals).sum()
    yield within(f"{count:,} images of 128×128, an image", (seconds / originals + searching / count) * 1e6, 1000, "µs")
    yield Row(f"Copies planted in {count:,}", f"{planted} of {len(makers)}, and {len(pairs) - planted} false pairs")


def public_data():
    rng, (tile_paths, tiles) = np.random.default_rng(0), magnetic_tiles(DATA)
    tile_images = read_grey(tile_paths)
    groups = grouped(tile_images)
    for name, pairs, least in ("recall", pair_count(tiles), 0.9), ("precision", pair_count(groups), 0.97):
        share = pair_count(groups, tiles) / pairs
        yield Row(f"Magnetic_tile, {name} of pairs", f"{share:.1%}", target=f"≥ {least:.0%}", met=share >= least)
    datasets = {"Magnetic_tile": tile_images} | {name: read_grey(photographs(DATA / name)) for name in DATASETS}
    for name, images in datasets.items():
        sizes = np.bincount(grouped(images))
        joined = f"{sizes[sizes > 1].sum()} of {len(images):,} images joined"
        yield Row(name, f"{len(sizes):,} groups, the largest of {sizes.max()}; {joined}")
        yield cost(name, images)
    training = np.arange(len(datasets["Outex_TC_00010"])) % 180 < 20
    yield cost("Outex_TC_00010, with its training side", datasets["Outex_TC_00010"], training, 150)
    for kind, make in COPIES.items():
        missed = {}
        for name, images in datasets.items():
            groups = grouped(
                [copy for image in images[:: len(images) // PLANTED][:PLANTED] for copy in make(image, rng)]
            )
            missed[name] = (groups[::2] != groups[1::2]).sum()
        where, total = ", ".join(f"{name} {count}" for name, count in missed.items() if count), PLANTED * len(missed)
        yield Row(f"Planted: {kind}", f"{total - sum(missed.values())} of {total}", where and f"missed: {where}")


def duplicates():
    for count in 10_000, 100_000:
        yield from generated(count)
    rng = np.random.default_rng(0)
    original = surface(rng)
    yield cost("One group of 1,000 copies", [noisy(original, rng) for _ in range(1000)])
    _, seconds = timed(signature, surface(rng, (3000, 4000)))
    yield Row("The signature of 12 megapixels", f"{seconds * 1e3:.1f} ms")
    if DATA:
        yield from public_data()
