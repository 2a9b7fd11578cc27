"""LBP-TOP against its definition, and at what it is for."""

import tracemalloc

import numpy as np
import pytest
import reference
from scipy.ndimage import gaussian_filter

import texframe
from texframe import InputError, LazySlices, Volume
from texframe.data.sources import Region
from texframe.data.volumes import slabs
from texframe.features import voxel_patterns
from texframe.testing import check_operator
from texframe_builtin.operators.lbp_top import LBPTOP

RNG = np.random.default_rng(0)
LEVELS = RNG.integers(0, 6, (15, 29, 21))  # few, so that many samples tie
MASK = RNG.random(LEVELS.shape) > 0.02


def counts(volume, spec="lbp-top", mask=None, **options):
    return texframe.extract([volume], spec, norm="none", masks=[mask], **options)[0]


def histograms(maps, counted, length):
    return np.concatenate([np.bincount(codes[counted], minlength=length // len(maps)) for codes in maps])


@pytest.fixture(params=["whole", "in slabs and tiles"])
def _cut(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(slabs, "SLAB_VOXELS", 1)
        monkeypatch.setattr(voxel_patterns, "TILE_VOXELS", 1)


@pytest.mark.usefixtures("_cut")
@pytest.mark.parametrize("mask", [None, MASK], ids=["", "masked"])
@pytest.mark.parametrize(
    ("spec", "spacing", "definition"),
    [
        ("", None, {}),
        (":mapping=raw", (0.7, 0.7, 0.7), {"mapping": "raw"}),
        (":radii=1,3:mapping=u2", None, {"radii": [(1, 1, 1), (3, 3, 3)], "mapping": "u2"}),
        (":points=12:radii=1.5:mapping=ri", None, {"points": 12, "radii": [(1.5, 1.5, 1.5)], "mapping": "ri"}),
        (":z_radii=3:mapping=raw", (5, 1, 1), {"radii": [(3, 1, 1)], "mapping": "raw"}),
        (":radii=1,2:z_radii=2,1", None, {"radii": [(2, 1, 1), (1, 2, 2)]}),
        (":radii=2:mapping=raw", (0.4, 0.5, 1), {"radii": [(2.5, 2, 1)], "mapping": "raw"}),
        (":spacing=mm", (0.8, 2, 2), {"radii": [(1.25, 0.5, 0.5)]}),
        (":spacing=ignore", (2, 0.5, 0.5), {}),
    ],
)
def test_counts_equal_the_reference(spec, spacing, definition, mask):
    found = counts(Volume(LEVELS.astype(np.uint8), spacing), f"lbp-top{spec}", mask)
    assert found.any()
    np.testing.assert_array_equal(found, histograms(*reference.lbp_top(LEVELS, **definition, mask=mask), len(found)))


@pytest.mark.parametrize("dtype", ["u2", ">i2", "i4", "f4", "f8"])
def test_depth_offset_and_memory_order_change_nothing(dtype):
    stored = np.asfortranarray((LEVELS * 1000 + (7 if dtype == "u2" else -2000)).astype(dtype))
    np.testing.assert_array_equal(counts(stored), counts(LEVELS.astype(np.uint8)))


def test_a_square_is_stretched_along_z():
    centre, found = LEVELS[2:-2, 1:-1, 1:-1], counts(LEVELS, "lbp-top:neighbourhood=square:z_radii=2:mapping=raw")
    steps = [(0, 1), (-2, 1), (-2, 0), (-2, -1), (0, -1), (2, -1), (2, 0), (2, 1)]
    codes = sum((np.roll(LEVELS, (-z, -x), (0, 2))[2:-2, 1:-1, 1:-1] >= centre) << p for p, (z, x) in enumerate(steps))
    np.testing.assert_array_equal(found[256:512], np.bincount(codes.ravel(), minlength=256))


@pytest.mark.usefixtures("_cut")
def test_parts_and_regions_choose_voxels():
    (maps, counted), region = reference.lbp_top(LEVELS, mask=MASK), RNG.random(LEVELS.shape) < 0.1
    found = counts(LEVELS, mask=Region(region.astype(np.uint8), 1, MASK), splitter="periodic:n=4")
    y, x = np.indices(counted.shape[1:])
    parts = texframe.get_registry().create("splitter", "periodic:n=4").assign(y[:, :1], x[:1], y.shape)
    for part, own in enumerate(found):
        np.testing.assert_array_equal(own, histograms(maps, counted & region[1:-1, 1:-1, 1:-1] & (parts == part), 30))


@pytest.mark.usefixtures("_cut")
@pytest.mark.parametrize("mask", [None, MASK], ids=["", "masked"])
@pytest.mark.parametrize("ratio", [1.25, 2, 3])
def test_thick_slices_are_interpolated(ratio, mask):
    thin, inside = reference.thinner_slices(LEVELS, ratio, mask)
    found = counts(Volume(LEVELS + 1000, (0.7 * ratio, 0.7, 0.7)), "lbp-top:mapping=raw", mask)
    np.testing.assert_array_equal(found, histograms(*reference.lbp_top(thin, mapping="raw", mask=inside), len(found)))


def test_spacing_makes_thick_and_thin_slices_comparable():
    thin = gaussian_filter(RNG.standard_normal((90, 48, 48)), 3)

    def distance(spec):
        first, second = texframe.extract([Volume(thin, (1, 1, 1)), Volume(thin[::3], (3, 1, 1))], spec)
        return np.linalg.norm(first - second)

    assert distance("lbp-top:mapping=u2") < distance("lbp-top:mapping=u2:spacing=ignore") / 5


def test_clips_that_differ_only_in_motion_are_told_apart():
    clips = []
    for _ in range(20):
        scene = gaussian_filter(RNG.standard_normal((32, 48)), 1.5)
        frames = np.stack([scene[:, shift : shift + 32] for shift in range(12)])
        clips += [frames, frames[RNG.permutation(12)]]
    dataset = texframe.Dataset(clips, ["steady", "jerky"] * 20, groups=np.arange(40) // 2)
    flat, top = (texframe.evaluate(dataset, texframe.Recipe(spec)).accuracy for spec in ("lbp", "lbp-top"))
    assert flat == 0.5 and top >= 0.95


@pytest.mark.parametrize("spec", ["lbp-top", "lbp"])
def test_memory_does_not_grow_with_the_length(spec, monkeypatch):
    monkeypatch.setattr(slabs, "SLAB_VOXELS", 2**16)
    frame, peaks = RNG.integers(0, 256, (64, 64), np.uint8), []
    for length in (50, 50, 1000):
        tracemalloc.start()
        counts(Volume(LazySlices((length, 64, 64), lambda at: np.roll(frame, at))), spec)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize(
    ("image", "spec", "message"),
    [
        (LEVELS[0], "lbp-top", "is a 2-D image, but the operator needs a volume"),
        (LEVELS[..., :3], "lbp+lbp-top", "is a 2-D image"),
        (LEVELS[:2], "lbp-top", "a depth of 2 is smaller than the operator, which needs 3×3×3"),
        (LEVELS, "lbp-top:radii=11:z_radii=1", "slices of 21×29 voxels are smaller.*23×23×3"),
        (Volume(LEVELS, (1000, 1, 1)), "lbp-top", "over the limit of 64"),
        (LEVELS, "lbp-top:spacing=mm", "spacing is not known"),
        (LEVELS, "lbp-top:radii=1,2:z_radii=1,2,3", "one for each"),
        (LEVELS, "lbp-top:points=32:mapping=raw", "too large for memory"),
    ],
)
def test_bad_input_is_named(image, spec, message):
    with pytest.raises(InputError, match=message):
        counts(image, spec)


def test_each_band_is_described():
    colour = np.stack([LEVELS, 5 - LEVELS], axis=-1)
    np.testing.assert_array_equal(counts(colour, colour="channels"), np.r_[counts(LEVELS), counts(5 - LEVELS)])


def test_from_folders_to_a_model_and_a_report(cli, tmp_path):
    for number in range(12):
        path = tmp_path / "clips" / ("slow", "fast")[number % 2] / f"{number}.npy"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, gaussian_filter(RNG.standard_normal((9, 82, 82)), ((2, 0.5)[number % 2], 1, 1)))
    options = ["--operator", "lbp-top:z_radii=2+lbp", "--copies", "0.75x,10deg", "--folds", 3]
    assert cli("run", "clips", *options, "--save", "model.tfm", "--report", "page.html", "--json").json["accuracy"] == 1
    assert "telling patterns" in (tmp_path / "page.html").read_text("utf-8")
    assert [row["label"] for row in cli("predict", "model.tfm", path, "--json").json] == ["fast"]
    np.save("flat.npy", np.load(path)[0])
    cli("segment", "model.tfm", "flat.npy", "-o", "map.png").refused("describes whole volumes")


class Peeking(LBPTOP):
    def reaches(self, spacing):
        return super().reaches(spacing)[1:]


def test_it_passes_the_check_for_plugins(registry):
    registry.register("operator", "peeking", Peeking)
    check_operator("lbp-top:radii=1,2:z_radii=1")
    with pytest.raises(AssertionError, match="outside a mask change its codes"):
        check_operator("peeking", registry=registry)
