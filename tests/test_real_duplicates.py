"""Near-duplicates in public data."""

import csv

import numpy as np
import pytest

import texframe


def photographs(folder):
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".png", ".bmp", ".jpg"))
    return [path for path in paths if "mask" not in path.name]


def magnetic_tiles(data):
    """The images' paths, and the tile that the list gives for each."""
    rows = list(csv.DictReader((data / "lists/magnetic_tile_by_tile.csv").read_text().splitlines()))
    return [data / "lists" / row["path"] for row in rows], [row["group"] for row in rows]


def pair_count(*labels):
    """The number of pairs of images that agree in all these labels."""
    sizes = np.unique(np.column_stack(labels), axis=0, return_counts=True)[1]
    return (sizes * (sizes - 1) // 2).sum()


def test_the_exposures_of_each_magnetic_tile_are_joined(real_data):
    paths, tiles = magnetic_tiles(real_data)
    groups = texframe.duplicate_groups(paths)
    assert pair_count(groups, tiles) >= 0.9 * pair_count(tiles)
    assert pair_count(groups, tiles) >= 0.97 * pair_count(groups)


def test_the_magnetic_tiles_are_not_flattered_by_their_copies(real_data):
    assert texframe.evaluate(real_data / "Magnetic_tile").accuracy <= 0.7


def test_solar_cells_under_one_camera_do_not_chain(real_data):
    groups = texframe.duplicate_groups(photographs(real_data / "ELPV_300"))
    assert np.bincount(groups).max() <= 0.1 * len(groups)


@pytest.mark.parametrize("name", ["Kylberg_6x40", "Outex_TC_00010", "UCMerced_20", "USPTex_30"])
def test_different_tiles_stay_apart(name, real_data):
    groups = texframe.duplicate_groups(photographs(real_data / name))
    assert (np.bincount(groups)[groups] > 1).mean() <= 0.02


def test_only_the_commutator_that_was_photographed_twice_is_joined(real_data):
    paths = photographs(real_data / "KolektorSDD_half")
    groups = texframe.duplicate_groups(paths)
    items = [sorted(paths[at].name[:5] for at in np.flatnonzero(groups == group)) for group in set(groups)]
    assert [item for item in items if len(item) > 1] == [["kos38", "kos39"]] * 8
