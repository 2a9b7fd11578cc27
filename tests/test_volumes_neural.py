"""A network on volumes, which it sees slice by slice."""

import numpy as np
import pytest
from test_neural import tiny  # noqa: F401 (a fixture)
from test_volumes import grain, scans  # noqa: F401 (a fixture)

import texframe
from texframe.data.sources import Region
from texframe_neural.operator import Neural

VOXELS = grain(0, 1, (5, 40, 44))


@pytest.fixture
def network(tiny):  # noqa: F811
    return Neural(model=tiny, size=32)


def vectors(images, operator, masks=None):
    return texframe.extract(images, operator, masks=masks, norm="none")


def test_a_volume_is_the_mean_of_its_slices_by_their_areas(network):
    np.testing.assert_allclose(vectors([VOXELS], network)[0], vectors(VOXELS, network).mean(axis=0), atol=1e-4)
    mask = np.zeros(VOXELS.shape, bool)
    mask[1, 4:30], mask[2], mask[3, 20:24, 20:23] = True, True, True
    expected = np.average(vectors(VOXELS[1:4], network, mask[1:4]), axis=0, weights=mask[1:4].sum(axis=(1, 2)))
    np.testing.assert_allclose(vectors([VOXELS], network, [mask])[0], expected, atol=1e-4)


def test_regions_add_up_to_their_volume(network):
    labels = np.broadcast_to(1 + (np.arange(44) >= 22), VOXELS.shape)
    left, right = vectors([VOXELS] * 2, network, [Region(labels, 1), Region(labels, 2)])
    assert not np.allclose(left, right, atol=1e-3)
    np.testing.assert_allclose((left + right) / 2, vectors([VOXELS], network)[0], atol=1e-4)


@pytest.mark.parametrize(("recipe", "patterns"), [("neural", ""), ("hybrid", "lbp|")])
def test_the_recipes_run_on_regions(recipe, patterns, cli, scans, tiny):  # noqa: F811
    for seed in range(6):  # a network with random weights sees little but brightness
        np.save(f"{seed}.npy", np.load(f"{seed}.npy") // np.where(np.arange(56) < 28, 1, 4).astype(np.uint8))
    options = "--recipe", recipe, "--operator", f"{patterns}neural:model={tiny}:size=32", "--folds", 2
    assert cli("run", scans, *options, "--save", "model.tfm", "--report", "page.html", "--json").json["accuracy"] == 1
    assert [row["label"] for row in cli("predict", "model.tfm", scans, "--json").json] == [1, 2] * 6
