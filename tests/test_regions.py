"""Learning from painted regions, and mapping several images."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

import texframe
from texframe import Dataset, InputError, Recipe
from texframe.data import pixels

SIDE = 160
TRUTH = np.kron([[0, 1], [2, 3]], np.ones((SIDE, SIDE), int))


def mosaic(seed):
    rng = np.random.default_rng(seed)
    fields = [gaussian_filter(rng.normal(size=(SIDE, SIDE)), blur) for blur in (0.5, 1, (0.6, 3), 2.5)]
    fields = [(128 + 30 * each / each.std()).clip(0, 255).astype(np.uint8) for each in fields]
    return np.block([fields[:2], fields[2:]])


def strokes(mode="L", inks=(1, 2, 3, 4), width=1):
    painted = Image.new(mode, (2 * SIDE, 2 * SIDE))
    for at, ink in enumerate(inks):
        top, left = at // 2 * SIDE, at % 2 * SIDE
        ImageDraw.Draw(painted).line([left + 30, top + 60, left + 130, top + 100], ink, width)
    return painted


def write_list(count, painted=None, name="regions.png"):
    (painted or strokes()).save(name)
    for at in range(count):
        Image.fromarray(mosaic(at)).save(f"scene{at}.png")
    Path("list.csv").write_text("path,regions\n" + "".join(f"scene{at}.png,{name}\n" for at in range(count)))


def test_one_thin_stroke_on_each_texture_maps_a_mosaic(cli):
    write_list(1)
    cli("run", "list.csv").refused("a single scene cannot be evaluated", "--save")
    ran = cli("run", "list.csv", "--save", "m", "--json")
    assert (ran.json["accuracy"], "a single scene cannot be evaluated" in ran.err) == (None, True)
    found = cli("segment", "m", "scene0.png", "-o", "map.png", "--json").json
    assert (found["classes"], found["window"]) == ([1, 2, 3, 4], [48, 48])
    assert np.mean(np.asarray(Image.open("map.png")) == TRUTH) > 0.95


def test_scenes_are_decoded_once_and_tested_on_others_than_were_trained_on(cli, monkeypatch):
    write_list(4)
    Image.fromarray(mosaic(0).T[::-1]).save("scene3.png")
    decoded, decode = [], pixels.read_file
    monkeypatch.setattr(pixels, "read_file", lambda path, **how: decoded.append(path) or decode(path, **how))
    result = texframe.evaluate(texframe.load_dataset("list.csv", window=32), Recipe("mdlbp", classifier="lda"))
    assert sorted(path for path in decoded if "scene" in path) == [f"scene{at}.png" for at in range(4)]
    tested = {}
    for row in result.predictions():
        tested.setdefault(row["draw"], set()).add(row["path"].split(" at ")[0])
    assert sorted(map(sorted, tested.values())) == [["scene0.png", "scene3.png"], ["scene1.png"], ["scene2.png"]]


def test_a_run_on_several_scenes_has_every_output(cli):
    write_list(3)
    ran = cli("run", ".", "--operator", "mdlbp", "--window", "40", "--json", "--report", "r.html", "--save", "m")
    assert (ran.json["accuracy"] > 0.97, ran.json["n_groups"], ran.json["classes"]) == (True, 3, [1, 2, 3, 4])
    assert "windows of 40×40 pixels" in ran.err
    assert texframe.load_model("m").window == (40, 40)
    cli("run", "list.csv", "--report", "regions.png").refused("is a file of the dataset")


@pytest.mark.parametrize(
    ("mode", "inks", "classes"),
    [
        ("P", (7, 9), [7, 9]),
        ("I;16", (300, 2), [2, 300]),
        ("RGB", ("red", "blue"), ["#0000ff", "#ff0000"]),
        ("RGBA", ("red", "#00ff00"), ["#00ff00", "#ff0000"]),
    ],
)
def test_regions_as_painting_programs_save_them(mode, inks, classes, cli):
    painted = strokes(mode, inks, 5)
    if mode == "P":
        painted.putpalette([255] * 3 + list(range(255)) * 3)
    write_list(2, painted)
    found = cli("run", "list.csv", "--operator", "lbp", "--json").json
    assert (found["classes"], found["accuracy"]) == (classes, 1)


@pytest.mark.parametrize(
    ("painted", "name", "words"),
    [
        (strokes(), "regions.jpg", "save it as PNG"),
        (Image.fromarray(mosaic(9)), "regions.png", "hard-edged pencil"),
        (strokes().resize((90, 90), Image.Resampling.NEAREST), "regions.png", "is 90×90 pixels, but the image"),
        (strokes(inks=()), "regions.png", "nothing is painted"),
        (strokes(inks=(3,)), "regions.png", "only the class 3"),
        (strokes("RGBA", ("red", "black")), "regions.png", "black is unpainted"),
    ],
)
def test_what_is_wrong_with_regions_is_said(painted, name, words, cli):
    write_list(1, painted, name)
    cli("run", "list.csv", "--save", "m").refused(words)


def test_a_map_has_the_colours_that_were_painted(cli):
    write_list(1, strokes("RGB", ("red", "blue")))
    cli("run", "list.csv", "--operator", "lbp", "--save", "m")
    cli("segment", "m", "scene0.png", "-o", "map.png", "--step", "16")
    assert np.asarray(Image.open("map.png").convert("RGB"))[80, [80, 240]].tolist() == [[255, 0, 0], [0, 0, 255]]


def test_a_given_split_masks_and_a_class_in_one_scene():
    scenes, painted = [mosaic(at) for at in range(3)], np.asarray(strokes())
    split = Dataset(
        scenes, [""] * 3, problems={"given": ([0], [1, 2])}, masks=[TRUTH < 3] * 3, regions=[painted % 4] * 3
    )
    result = texframe.evaluate(split, Recipe("mdlbp"))
    assert (result.classes, result.accuracy, result.n_test) == ([1, 2, 3], 1, 2 * result.n_train)
    with pytest.raises(InputError, match="the class 4 is painted in only one scene"):
        texframe.evaluate(Dataset(scenes, [""] * 3, regions=[painted, painted % 4, None]), Recipe("lbp"))


def test_a_column_of_other_regions_is_left_out(cli, folders):
    rows = [f"{path},{path.parent.name},Europe\n" for path in folders.glob("*/*")]
    Path("list.csv").write_text("path,label,regions\n" + "".join(rows))
    assert cli("run", "list.csv", "--operator", "lbp", "--json").json["n_images"] == 40
    cli("run", "list.csv", "--window", "40").refused("--window is for a list with a column of painted regions")


def test_soft_masks_of_thin_shapes_take_their_rows_labels(cli):
    rows, rng = [], np.random.default_rng(0)
    for at, (label, sign) in enumerate([("crack", -1), ("ridge", 1), ("good", 0)] * 4):
        line = Image.new("L", (480, 480))
        ImageDraw.Draw(line).line(rng.integers(100, 160, 2).tolist() + rng.integers(300, 380, 2).tolist(), 255, 10)
        line = np.asarray(line.resize((120, 120), Image.Resampling.BOX)) * np.uint8(abs(sign))
        grain = 128 + 40 * gaussian_filter(rng.normal(size=(120, 120)), 1)
        Image.fromarray((grain + sign * 0.3 * line).astype(np.uint8)).save(f"{at}.png")
        Image.fromarray(line).save(f"m{at}.png")
        rows.append(f"{at}.png,m{at}.png,{label}\n")
    Path("list.csv").write_text("path,regions,label\n" + "".join(rows))
    found = cli("run", "list.csv", "--json").json
    assert (found["classes"], found["n_groups"], found["balanced_accuracy"] > 0.9) == (
        ["crack", "good", "ridge"],
        12,
        True,
    )
    Path("list.csv").write_text("path,regions\n0.png,m0.png\n")
    cli("run", "list.csv").refused("from soft edges", "give its row that label")


def test_a_thin_mask_is_pointed_to_regions():
    with pytest.raises(InputError, match=r"thin shapes.*regions column"):
        texframe.extract([mosaic(0)], masks=[np.asarray(strokes(width=3))])


@pytest.fixture
def model(cli, textures):
    texframe.save_model(texframe.TextureClassifier("lbp").fit(textures.images, textures.labels), "m")
    Path("in/deep").mkdir(parents=True)
    return np.hstack(textures.images[::10])


def test_a_folder_gets_a_map_for_each_image_and_a_bad_one_stops_nothing(model, cli):
    for name in ("a.png", "a.bmp", "deep/a.png", "b.tif"):
        Image.fromarray(model).save(f"in/{name}")
    Path("in/bad.png").write_text("no image")
    ran = cli("segment", "m", "in", "-o", "maps", "--overlay", "maps", "--json")
    assert (ran.status, "in/bad.png" in ran.err, "1 of 5 images could not be mapped" in ran.err) == (2, True, True)
    maps = sorted(path.as_posix() for path in Path("maps").rglob("*.*") if "overlay" not in path.name)
    assert maps == ["maps/a.bmp.png", "maps/a.png.png", "maps/b.tif", "maps/deep/a.png"]
    assert len(list(Path("maps").rglob("*_overlay.png"))) == 4
    expected = texframe.segment(texframe.load_model("m"), model).labels
    assert all(np.array_equal(Image.open(path), expected) for path in maps)
    cli("segment", "m", "in", "-o", "in/maps").refused("would be taken for images")
    cli("segment", "m", "in/a.png", "in/b.tif", "-o", "in").refused("would overwrite")
    cli("segment", "m", "in", "-o", "map.png").refused("--output must be a folder")


def test_a_geotiff_keeps_its_place_on_the_map(model, cli):
    tags = [
        (33550, "d", 3, (0.5, 0.5, 0)),
        (33922, "d", 6, (0, 0, 0, 432100.25, 5412345.5, 0)),
        (34735, "H", 16, (1, 1, 0, 3, 1024, 0, 1, 1, 1026, 34737, 8, 0, 3072, 0, 1, 32633)),
        (34736, "d", 1, (6378137.0,)),
        (34737, "s", 0, "UTM 33N|"),
        (42113, "s", 0, "-9999"),
    ]
    heights = model.astype(np.int16)
    heights[:, :30] = -9999
    tifffile.imwrite("in/scene.tif", heights, extratags=tags, byteorder=">")
    assert cli("segment", "m", "in/scene.tif", "-o", "map.tif").status == 0
    with tifffile.TiffFile("in/scene.tif") as scene, tifffile.TiffFile("map.tif") as found:
        assert found.geotiff_metadata == scene.geotiff_metadata
        assert (found.geotiff_metadata["ProjectedCSTypeGeoKey"], found.pages[0].nodata) == (32633, 5)
        assert np.array_equal(found.asarray() == 5, heights == -9999)
