"""Volumes on a Dask cluster, whose worker has another working directory."""

import numpy as np
import pytest
from test_cluster import cluster
from test_volumes import VOXELS, scans  # noqa: F401 (a fixture)

import texframe
from texframe.runtime.cluster import connected


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("cluster"), 1) as (address, _):
        yield address


def test_regions_give_the_local_result(address, cli, scans):  # noqa: F811
    def outputs(*remote):
        options = "--operator", "lbp-top+textons:words=4", "--folds", 2, "--save", "model.tfm", "--json"
        result = cli("run", scans.name, *options, *remote).json | {"seconds": 0}
        predicted = cli("predict", "model.tfm", scans.name, "--json", *remote).json
        return result, [(row["label"], round(row["score"], 9)) for row in predicted]

    assert outputs("--scheduler", address) == outputs()


def test_series_and_lazy_slices_reach_the_workers(address, tmp_path, monkeypatch):
    from scans import write_nifti, write_series

    monkeypatch.chdir(tmp_path)
    voxels = VOXELS
    lazy = texframe.Volume(texframe.LazySlices(voxels.shape, lambda at: voxels[at]), (2, 1, 1))
    images = [write_series(tmp_path / "series", voxels).name, lazy]
    masks = [write_nifti(tmp_path / "mask.nii", (voxels > 3).astype(np.uint8)).name, voxels > 3]
    with connected(address):
        remote = texframe.extract(images, "lbp-top", masks=masks)
    np.testing.assert_array_equal(remote, texframe.extract(images, "lbp-top", masks=masks))
