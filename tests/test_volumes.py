"""Volumes as arrays, for operators that see one slice at a time."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import texframe
from texframe import InputError, LazySlices, Volume
from texframe.data.sources import Region
from texframe.data.volumes import slabs
from texframe.data.volumes.regions import one_sample_a_region
from texframe.features import volume_sums
from texframe.models.described import describe_dataset
from texframe.models.recipe import resolve_all

RNG = np.random.default_rng(0)
VOXELS = RNG.integers(0, 256, (11, 30, 36), np.uint8)


def counts(image, operator="lbp", mask=None, **options):
    return texframe.extract([image], operator, norm="none", masks=[mask], **options)[0]


@pytest.fixture(autouse=True)
def _thin_slabs(monkeypatch):
    monkeypatch.setattr(slabs, "SLAB_VOXELS", 1)


def grain(seed, sigma, shape=(8, 40, 44)):
    field = gaussian_filter(np.random.default_rng(seed).standard_normal(shape), sigma)
    return (128 + 30 * field / field.std()).clip(0, 255).astype(np.uint8)


class Means(texframe.Operator):
    feature_names = ("mean",)

    def dense_map(self, samples):
        return texframe.VectorMap(samples, np.stack([sample.pixels() for sample in samples])[..., None])


@pytest.mark.parametrize("operator", ["lbp", "mdlbp:radii=1,3+clbp+mrelbp"])
@pytest.mark.parametrize("splitter", [None, "local:n=4"])
def test_a_2d_operator_adds_up_its_slices(operator, splitter):
    by_slice = texframe.extract(VOXELS, operator, norm="none", splitter=splitter)
    np.testing.assert_array_equal(counts(VOXELS, operator, splitter=splitter), by_slice.sum(axis=0))


def test_a_mask_holds_slice_by_slice_and_nan_joins_it():
    mask = np.zeros(VOXELS.shape, bool)
    mask[2:9, 3:20, 5:30], mask[5] = True, True
    expected = texframe.extract(VOXELS[2:9], "clbp", norm="none", masks=mask[2:9]).sum(axis=0)
    np.testing.assert_array_equal(counts(VOXELS, "clbp", mask), expected)
    np.testing.assert_array_equal(counts(np.where(mask, VOXELS, np.nan), "clbp"), expected)


@pytest.mark.parametrize("at", [5, slice(None)])
def test_a_mask_of_probabilities_holds_what_is_likelier_inside(at):
    soft = gaussian_filter(np.pad(RNG.uniform(0.9, 1, (7, 10, 12)), ((2, 2), (10, 10), (12, 12))), 1.5)[at]
    np.testing.assert_array_equal(counts(VOXELS[at], mask=soft), counts(VOXELS[at], mask=soft > 0.5))
    for values in (soft * 900, (soft > 0.2) / 255):  # a scan with its background removed; a class as a fraction
        np.testing.assert_array_equal(counts(VOXELS[at], mask=values), counts(VOXELS[at], mask=values > 0))


def test_a_2d_mask_holds_for_every_frame():
    mask = np.zeros(VOXELS.shape[1:], bool)
    mask[4:20, 6:] = True
    np.testing.assert_array_equal(counts(VOXELS, mask=mask), counts(VOXELS[:, 4:20, 6:]))


def test_vectors_are_averaged_over_the_voxels():
    mask = RNG.random(VOXELS.shape) < np.linspace(0, 1, len(VOXELS))[:, None, None]
    assert counts(VOXELS, Means(), mask) == pytest.approx(VOXELS[mask].mean())


def test_colour_volumes_have_their_bands_last():
    colour = np.stack([VOXELS, ~VOXELS, VOXELS // 3], axis=-1)
    for option in ("grey", "opponent"):
        by_slice = texframe.extract(colour, "lbp", norm="none", colour=option)
        np.testing.assert_array_equal(counts(colour, colour=option), by_slice.sum(axis=0))


@pytest.mark.parametrize("shape", [(40, 40, 13), (30, 30, 50), (60, 50, 20)])
def test_ambiguous_axes_get_both_ways_on(shape):
    array = RNG.integers(0, 256, shape, np.uint8)
    with pytest.raises(InputError, match=rf"{shape[2]} bands or {shape[0]} slices.*`colour=channels`.*texframe.Volume"):
        counts(array)
    np.testing.assert_array_equal(counts(Volume(array)), counts(array[..., None]))
    np.testing.assert_array_equal(counts(Volume(array)), counts(array, mask=Region(np.ones(shape), 1)))


@pytest.mark.parametrize(
    ("volume", "mask", "message"),
    [
        (VOXELS, np.ones(VOXELS.shape[::-1]), "another grid.*11×30×36 voxels, not 36×30×11.*transpose"),
        (VOXELS, np.ones((5, 5)), "is 5×5 pixels, but its volume has 36×30×11"),
        (VOXELS, np.zeros(VOXELS.shape), "mask is empty"),
        (VOXELS[0], np.ones((*VOXELS.shape, 1)), "mask: is a volume"),
        (Volume(VOXELS[:, :2]), None, "smaller than the operator"),
        (np.stack([VOXELS] * 2, axis=-1), None, r"\(11, 30, 36, 2\) means \(z, y, x\) with 2 bands"),
        (Volume(VOXELS[0]), None, "a volume is an array of shape"),
        (Volume(VOXELS, (1, 0, 1)), None, "spacing must be three numbers above zero"),
        (Volume(VOXELS, affine=np.zeros((4, 4))), None, "orientation is damaged"),
        (Volume(VOXELS.astype(complex)), None, "real numbers"),
        (Volume(LazySlices((10**7, 1000, 1000), np.zeros)), None, "over the limits"),
        (Volume(LazySlices((9, 20, 20), lambda at: np.zeros((20, 20 + at)))), None, "slices differ in shape"),
        (Volume(LazySlices((9, 20, 20), lambda at: 1 / 0)), None, "damaged or truncated"),
    ],
)
def test_bad_input_is_named(volume, mask, message):
    with pytest.raises(InputError, match=message):
        counts(volume, mask=mask)


def test_counts_that_would_overflow_keep_their_shares(monkeypatch):
    exact = counts(VOXELS)
    monkeypatch.setattr(volume_sums, "MOST_COUNTS", exact.sum() // 3 + 1)
    np.testing.assert_array_equal(counts(VOXELS), exact // 3)


def test_a_thin_region_is_described_with_its_surroundings():
    labels = np.zeros(VOXELS.shape, np.uint8)
    labels[3:6, 12, 8:30], labels[7, 10:20, 15] = 1, 4
    dataset = one_sample_a_region(texframe.Dataset([VOXELS], [""], regions=[labels]))
    assert (dataset.labels, len(set(dataset.groups))) == ([1, 4], 1)
    codes = np.stack([texframe.code_maps(pixels, "mdlbp")[0] for pixels in VOXELS])
    for value, region in zip(dataset.labels, dataset.masks, strict=True):
        np.testing.assert_array_equal(counts(VOXELS, "mdlbp", region), np.bincount(codes[labels == value], None, 1000))
        by_part = counts(VOXELS, "mdlbp", region, splitter="local:n=4")
        np.testing.assert_array_equal(by_part.sum(axis=0), counts(VOXELS, "mdlbp", region))


def test_a_slow_operators_cache_tells_regions_apart():
    operator, labels = Means(), RNG.integers(0, 3, VOXELS.shape)
    operator.is_slow = True
    for value in (1, 2, 1):
        assert counts(VOXELS, operator, Region(labels, value)) == pytest.approx(VOXELS[labels == value].mean())


def test_the_default_recipe_trains_on_copies_of_volumes():
    volumes = [grain(seed, 1 + seed % 2, (5, 84, 90)) for seed in range(8)]
    mask = np.ones(volumes[0].shape, bool)
    mask[0], mask[:, :10] = False, False
    dataset = texframe.Dataset(volumes, [0, 1] * 4, masks=[mask, None, None, mask] * 2)
    (pipeline,) = resolve_all([texframe.Recipe()], volumes)
    tables = describe_dataset(dataset, [pipeline], "near").features.tables
    totals = [tables[layout].values.sum(axis=(1, 2)) for layout in pipeline.training_layouts]
    assert (totals[1] > 0).all() and (totals[1] < totals[0]).all() and (totals[0] < totals[2]).all()
    assert texframe.evaluate(dataset, protocol=texframe.Protocol(folds=2)).accuracy == 1


def test_copies_of_a_volume_share_a_group():
    one, other = (grain(seed, 1.2, (40, 44, 48)) for seed in range(2))
    noisy = one * 3.0 + RNG.normal(0, 2, one.shape)
    shuffled = one[RNG.permutation(len(one))]
    groups = texframe.duplicate_groups([Volume(each) for each in (one, noisy, one[4:], other, shuffled)])
    assert groups[0] == groups[1] == groups[2] and len(set(groups)) == 3


@pytest.mark.parametrize("duplicates", ["near", "exact"])
def test_one_scan_under_several_masks_shares_a_fold(duplicates):
    left = np.broadcast_to(np.arange(36) < 18, VOXELS.shape)
    dataset = texframe.Dataset([VOXELS, VOXELS.copy(), RNG.permuted(VOXELS)], [0, 1, 0], masks=[left, ~left, left])
    groups = describe_dataset(dataset, resolve_all(["classic"], []), duplicates).features.groups
    assert groups[0] == groups[1] != groups[2]


def test_an_operator_can_learn_from_volumes():
    volumes = [grain(seed, 1 + seed % 2) for seed in range(8)]
    assert texframe.TextureClassifier("textons").fit(volumes[:6], [0, 1] * 3).predict(volumes[6:]).tolist() == [0, 1]


@pytest.fixture
def scans(tmp_path):
    """A list of scans whose left is fine and whose right is coarse, with a thin region in each half."""
    labels = np.zeros((8, 40, 56), np.uint8)
    labels[2:6, 10:30, 11:14], labels[2:6, 10:30, 42:45] = 1, 2
    np.save(tmp_path / "labels.npy", labels)
    for seed in range(6):
        halves = grain(seed, 0.6, (8, 40, 28)), grain(seed + 6, 2, (8, 40, 28))
        np.save(tmp_path / f"{seed}.npy", np.concatenate(halves, axis=2))
    (tmp_path / "scans.csv").write_text("path,regions\n" + "".join(f"{seed}.npy,labels.npy\n" for seed in range(6)))
    return tmp_path / "scans.csv"


def test_every_command_takes_a_list_of_regions(cli, scans):
    ran = cli("run", scans, "--json", "--save", "model.tfm", "--report", "page.html", "--folds", 3)
    assert [ran.json[key] for key in ("n_images", "n_groups", "accuracy")] == [12, 6, 1]
    assert "telling patterns" in (scans.parent / "page.html").read_text("utf-8")
    assert [row["label"] for row in cli("predict", "model.tfm", scans, "--json").json] == [1, 2] * 6
    assert cli("extract", scans, "-o", "features.npz").status == 0
    with np.load("features.npz") as saved:
        assert (saved["labels"].tolist(), len(set(saved["groups"]))) == ([1, 2] * 6, 6)
    assert len(cli("compare", scans, "--operator", "lbp", "--operator", "clbp", "--folds", 3, "--json").json) == 2
    cli("segment", "model.tfm", "0.npy", "-o", "map.png").refused("0.npy: is a volume", "only 2-D images")


def test_regions_of_one_value_take_their_scans_labels():
    lesion = (VOXELS > 200).astype(np.uint8)
    scans = texframe.Dataset(
        [VOXELS, ~VOXELS, VOXELS // 2], ["benign", "malignant", "normal"], regions=[lesion, lesion, None]
    )
    dataset = one_sample_a_region(scans)
    assert dataset.labels == scans.labels
    totals = texframe.extract(dataset.images, "lbp", norm="none", masks=dataset.masks).sum(axis=1)
    assert totals.tolist() == [lesion[:, 1:-1, 1:-1].sum()] * 2 + [lesion[:, 1:-1, 1:-1].size]


def test_a_bad_label_volume_is_a_bad_image(cli, scans):
    scans.write_text(scans.read_text().replace("3.npy,labels", "3.npy,missing"))
    cli("run", scans, "--operator", "lbp").refused("3.npy: regions", "missing.npy")
    assert cli("run", scans, "--operator", "lbp", "--skip-bad", "--json").json["n_images"] == 10


def test_masks_are_found_beside_volumes(tmp_path):
    for name in ("a/1", "a/2", "b/3"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / f"{name}.npy", VOXELS)
        np.save(tmp_path / f"{name}_mask.npy", np.broadcast_to(np.arange(36) < 18, VOXELS.shape))
    dataset = texframe.load_dataset(tmp_path, masks=True)
    assert dataset.labels == ["a", "a", "b"]
    np.testing.assert_array_equal(counts(dataset.images[0], mask=dataset.masks[0]), counts(Volume(VOXELS[..., :18])))


def test_regions_of_one_scan_share_a_fold_without_their_groups(scans):
    loaded = texframe.load_dataset(scans)
    bare = texframe.Dataset(loaded.images, loaded.labels, masks=loaded.masks)
    groups = describe_dataset(bare, resolve_all(["classic"], []), "exact").features.groups
    assert (groups[::2] == groups[1::2]).all() and len(set(groups)) == 6


def test_a_scan_that_no_row_names_does_not_cost_the_others_their_regions(scans):
    np.save(scans.with_name("unlisted.npy"), VOXELS)
    dataset = texframe.load_dataset(scans.parent, labelled=False)
    assert dataset.labels == [1, 2] * 6 and "1 scan without a label volume" in dataset.summary()[-1]


def test_labels_that_regions_overrule_are_reported():
    scans = texframe.Dataset([VOXELS], ["benign"], regions=[VOXELS // 100])
    assert "Left out: the scans' own labels" in one_sample_a_region(scans).summary()[-1]


def test_a_named_label_column_goes_with_regions_of_one_value(cli, scans):
    scans.write_text("path,grade,regions\n" + "".join(f"{seed}.npy,{'ab'[seed % 2]},labels.npy\n" for seed in range(6)))
    cli("run", scans, "--label-column", "grade").refused("--label-column grade", "several values")
    np.save("labels.npy", np.load("labels.npy") == 1)
    cli("run", scans).refused("all regions have one value", "--label-column")
    dataset = texframe.load_dataset(scans, label_column="grade")
    assert dataset.labels == [*"ababab"] and counts(dataset.images[0], mask=dataset.masks[0]).sum() == 4 * 20 * 3


def test_a_named_label_column_overrules_painted_regions(tmp_path):
    np.save(tmp_path / "a.npy", VOXELS[0] // 100)
    (tmp_path / "list.csv").write_text("path,grade,regions\na.npy,x,a.npy\n")
    dataset = texframe.load_dataset(tmp_path / "list.csv", label_column="grade")
    assert (dataset.labels, dataset.regions, dataset.summary()[-1]) == (["x"], None, "Left out: the painted regions")
