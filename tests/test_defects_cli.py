"""``texframe defects``, from folders and lists to reports and heat maps."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from flawed import OPERATOR, SIDE, flawed, surfaces
from PIL import Image
from sklearn.metrics import roc_auc_score

import texframe

LEARN = "defects", "learn", "--operator", OPERATOR
FIND = "defects", "find", "m.tfm"


def save(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return str(path)


def read_rows(path):
    with Path(path).open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def square(side):
    return (flawed(np.full((SIDE, SIDE), 255, np.uint8), side=side) < 255).astype(np.uint8) * 255


@pytest.fixture
def parts(cli):
    """MVTec AD's layout. The pits are too small to be found."""
    for at, image in enumerate(surfaces(20)):
        save(f"parts/train/good/{at:03}.png", image)
    for seed, (kind, side) in enumerate({"good": 0, "dent": 20, "pit": 2}.items(), 1):
        for at, image in enumerate(surfaces(5, seed=seed)):
            save(f"parts/test/{kind}/{at:03}.png", flawed(image, side=side))
            if side:
                save(f"parts/ground_truth/{kind}/{at:03}_mask.png", square(side))
    return Path("parts")


@pytest.fixture
def model(cli, parts):
    assert cli(*LEARN, parts / "train/good", "--save", "m.tfm").status == 0
    return texframe.load_model("m.tfm")


def write_list(parts, *more):
    rows = ["path,label,split,truth,group"]
    for path in sorted(parts.glob("t*/*/*.png")):
        truth = parts / "ground_truth" / path.parent.name / f"{path.stem}_mask.png"
        rows.append(f"{path},{path.parent.name},{path.parts[1]},{truth if truth.exists() else ''},")
    Path("list.csv").write_text("\n".join([*rows, *more]))
    return "list.csv"


def test_the_figures_are_scikit_learns(cli, parts):
    result = cli(*LEARN, parts, "--json", "--save", "m.tfm", "-o", "test.csv").json
    paths = sorted(parts.glob("test/*/*"))
    kinds, found = np.array([path.parent.name for path in paths]), texframe.load_model("m.tfm").inspect(paths)
    scores, flagged = np.array([each.score for each in found]), np.array([each.defective for each in found])
    truth = [square({"good": 0, "dent": 20, "pit": 2}[kind]) > 0 for kind in kinds]
    assert result["image_auroc"] == pytest.approx(roc_auc_score(kinds != "good", scores))
    pixels = [each.map.pixels() for each in found]
    assert result["pixel_auroc"] == pytest.approx(roc_auc_score(np.ravel(truth), np.ravel(pixels)), abs=1e-4)
    assert result["pixel_auroc"] > 0.95
    assert (result["detections"], result["false_alarms"]) == (
        flagged[kinds != "good"].sum(),
        flagged[kinds == "good"].sum(),
    )
    good, dent, pit = result["kinds"]
    assert (good["image_auroc"], dent["flagged"], dent["image_auroc"]) == (None, 5, 1)
    assert pit["image_auroc"] == pytest.approx(roc_auc_score(kinds[5:] == "pit", scores[5:]))
    assert [(float(row["score"]), row["true_label"]) for row in read_rows("test.csv")] == [
        *zip(scores, kinds, strict=True)
    ]


def test_every_layout_gives_the_same_model(cli, parts, model):
    ways = [parts], [write_list(parts)], [parts / "train"], [parts / "train/good", "--test", parts / "test"]
    results = [cli(*LEARN, *way, "--json", "--save", "other.tfm").json for way in ways]
    assert Path("other.tfm").read_bytes() == Path("m.tfm").read_bytes()
    assert {result["threshold"] for result in results} == {model.threshold}
    assert results[0]["pixel_auroc"] == results[1]["pixel_auroc"]
    assert (results[2]["image_auroc"], results[3]["image_auroc"]) == (None, results[0]["image_auroc"])


def test_neither_bad_images_nor_copies_of_test_images_are_learned(cli, parts, model):
    bad, unlabelled, marked = (save(f"more/{at}.png", flawed(image)) for at, image in enumerate(surfaces(3, seed=9)))
    copy = save("more/copy.jpg", np.asarray(Image.open(parts / "test/good/001.png"))[4:, 3:])
    rows = f"{bad},dent,train,,", f"{unlabelled},,train,,", f"{copy},good,train,,"
    listed = write_list(parts, *rows, f"{marked},good,train,parts/ground_truth/dent/000_mask.png,")
    ran = cli(*LEARN, listed, "--json", "--save", "other.tfm")
    assert (ran.json["n_train"], ran.json["duplicates"]) == (20, 1)
    assert Path("other.tfm").read_bytes() == Path("m.tfm").read_bytes()
    for words in "2 images (dent, no label)", "truth mask, and so not learned from: 1", "leaves out 1 good image":
        assert words in ran.err


def test_groups_across_the_split_are_counted(cli, parts):
    one, other = (save(f"more/{at}.png", image) for at, image in enumerate(surfaces(2, seed=9)))
    ran = cli(*LEARN, write_list(parts, f"{one},good,train,,a", f"{other},good,test,,a"), "--json")
    assert ran.json["group_overlap"] == 1
    assert "flatters" in ran.err


def test_which_images_are_good(cli, parts):
    for at, image in enumerate(surfaces(6)):
        save(f"line/good/day{at % 3}/{at}.png", image)
    batches = cli(*LEARN, "line/good", "--json")
    assert (batches.json["n_train"], batches.json["n_groups"]) == (6, 3)
    assert "too few good images for --false-alarms 0.05, which needs 19" in batches.err
    assert cli(*LEARN, "line/good", "--json", "--group", "none").json["n_groups"] == 6
    Path("line/good").rename("line/days")
    cli(*LEARN, "line/days").refused("day0, day1, day2", "--good day0")
    cli(*LEARN, "line/days", "--good", "day9").refused("unknown label")
    assert cli(*LEARN, "line/days", "--good", "day0", "--good", "day2", "--json").json["n_train"] == 4
    paths = sorted(Path("line").rglob("*.png"))
    Path("groups.csv").write_text("path,batch\n" + "".join(f"{path},{path.parent.name}\n" for path in paths))
    assert cli(*LEARN, "groups.csv", "--json").json["n_groups"] == 3
    Path("status.csv").write_text("path,status\n" + "".join(f"{path},bad\n" for path in paths))
    cli(*LEARN, "status.csv").refused("--label-column status")
    cli(*LEARN, "status.csv", "--label-column", "status").refused("--good bad")


def test_bad_files_stop_learning_unless_they_are_skipped(cli, parts):
    (parts / "train/good/broken.png").write_text("no image")
    cli(*LEARN, parts, "--save", "m.tfm").refused("broken.png")
    assert not Path("m.tfm").exists()
    save(parts / "ground_truth/dent/001_mask.png", square(20)[1:])
    for side in "train", "test":
        save(parts / side / "good/tiny.png", np.full((3, 3), len(side), np.uint8))
    result = cli(*LEARN, parts, "--skip-bad", "--json").json
    assert (len(result["skipped"]), result["n_train"], result["n_good"], result["n_defective"]) == (4, 20, 5, 9)
    assert any("truth mask" in each and "96×95" in each for each in result["skipped"])


def test_the_report_shows_hits_misses_and_false_alarms_as_text(cli, parts):
    shutil.copy(parts / "test/dent/000.png", parts / "test/good/<img src=x>.png")
    (parts / "test/pit").rename(parts / "test/<b>$pit$")
    ran = cli(*LEARN, parts, "--report", "r.html")
    page = Path("r.html").read_text("utf-8")
    assert all(text in page for text in ("ROC curve", "Hits (", "Misses (", "False alarms (", "&lt;b&gt;$pit$"))
    assert "<img src=x>" not in page
    assert "leaves out 5 defective images without a truth mask" in page
    assert all(text in ran.out for text in ("Image AUROC", "Pixel AUROC", "<b>$pit$"))
    assert cli(*LEARN, parts / "train", "--report", "r.html").status == 0
    assert "ROC curve" not in Path("r.html").read_text("utf-8")


def test_find_gives_the_same_rows_in_every_form(cli, parts, model):
    images = save("=good.png", surfaces(1)[0]), parts / "test/dent/000.png"
    good, bad = rows = cli(*FIND, *images, "--json").json
    assert [row["score"] for row in rows] == [each.score for each in model.inspect(images)]
    assert (good["defective"], good["boxes"], bad["defective"]) == (False, [], True)
    (box,) = bad["boxes"]
    assert box["x"] <= 50 < box["x"] + box["width"]
    assert 0 < bad["area"] == box["area"] <= box["width"] * box["height"]
    assert cli(*FIND, *images, "-o", "found.csv").status == 0
    assert [(row["path"], json.loads(row["boxes"])) for row in read_rows("found.csv")] == [
        ("'=good.png", []),
        (bad["path"], [box]),
    ]
    lines = cli(*FIND, *images).out.splitlines()
    assert [line.split()[0] for line in lines[1:3]] == ["good", "defective"]
    assert f"at x={box['x']}, y={box['y']}" in lines[3]
    assert not cli(*FIND, images[1], "--json", "--min-area", box["area"] + 1).json[0]["defective"]
    flagged = [
        sum(row["defective"] for row in cli(*FIND, parts / "test", "--json", "--false-alarms", rate).json)
        for rate in (0.05, 0.9)
    ]
    assert flagged[0] < flagged[1]


def test_an_unreadable_image_has_no_verdict(cli, parts, model):
    Path("bad\x1b.png").write_text("no image")
    images = "bad\x1b.png", "missing.png", parts / "test/dent/000.png"
    ran = cli(*FIND, *images, "--json", "--maps", "maps")
    rows = json.loads(ran.out)
    assert ran.status == 2
    assert [(row["defective"], bool(row["error"]), bool(row["map"])) for row in rows] == [(None, True, False)] * 2 + [
        (True, False, True)
    ]
    assert cli(*FIND, *images, "-o", "found.csv").status == 2
    assert [row["defective"] for row in read_rows("found.csv")] == ["", "", "True"]
    ran = cli(*FIND, *images)
    assert (ran.out.count("(error)"), "good" in ran.out, "\x1b" in ran.out + ran.err) == (2, False, False)


def test_maps_share_one_colour_scale_and_no_name(cli, parts, model):
    good, bad = parts / "train/good/000.png", parts / "test/dent/000.png"
    namesakes = [save(bad.with_name(name), surfaces(1)[0]) for name in ("000.bmp", "000.bmp.png")]
    rows = cli(*FIND, good, bad, *namesakes, "--maps", "maps", "--json").json
    assert len({row["map"] for row in rows}) == len(list(Path("maps").rglob("*.png"))) == 4
    calm, hot = (np.asarray(Image.open(row["map"]), int) for row in rows[:2])
    assert calm.shape == (SIDE, SIDE, 3)
    assert (calm[..., 0] - calm[..., 2]).max() < 30 < (hot[..., 0] - hot[..., 2])[35:45, 45:55].min()
    alone = cli(*FIND, good, "--maps", "alone", "--json").json[0]["map"]
    assert Path(alone).read_bytes() == Path(rows[0]["map"]).read_bytes()


def test_no_output_replaces_an_input(cli, parts, model):
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    image, truth = parts / "test/dent/000.png", parts / "ground_truth/dent/000_mask.png"
    cli(*FIND, image, "--maps", image.parent).refused("would overwrite")
    cli(*FIND, parts / "test", "--maps", parts / "test/maps").refused("would be taken for images")
    cli(*FIND, image, "--maps", "m.tfm").refused("is a file")
    cli(*FIND, image, "--maps", parts / "train/good", "--mask", parts / "train/good/000.png").refused("overwrite")
    cli(*LEARN, parts, "--save", truth).refused("would overwrite")
    cli(*LEARN, parts, "--report", "x", "--save", "x").refused("would overwrite")
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_masks_hide_what_they_leave_out(cli, parts):
    mask = save("mask.png", 255 - square(40))
    result = cli(*LEARN, parts, "--mask", mask, "--save", "m.tfm", "--json").json
    assert result["kinds"][1]["flagged"] <= 1
    assert result["pixel_auroc"] is None
    image = parts / "test/dent/000.png"
    cli(*FIND, image).refused("fitted with masks", "--no-masks")
    cli(*FIND, image, "--masks").refused("only in folders")
    Path("list.csv").write_text(f"path,mask\n{image},{mask}")
    shutil.copy(image, save("beside/a.png", square(1)))
    shutil.copy(mask, "beside/a_mask.png")
    ways = [image, "--mask", mask], ["list.csv"], ["beside", "--masks"], ["list.csv", "--no-masks"]
    *hidden, shown = (cli(*FIND, *way, "--json").json[0] for way in ways)
    assert len({row["score"] for row in hidden}) == 1
    assert (hidden[0]["defective"], shown["defective"]) == (False, True)


def test_without_the_extra_it_points_to_patterns(cli, parts):
    code = "import sys; sys.modules['torch'] = None; from texframe.__main__ import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "defects", "learn", parts], capture_output=True, text=True)
    assert done.returncode == 2
    assert all(words in done.stderr.splitlines()[-1] for words in ("neural extra", "--operator of local patterns"))


def test_the_wrong_kind_of_model_is_sent_to_its_command(cli, parts, model, folders):
    image = parts / "test/dent/000.png"
    cli("predict", "m.tfm", image).refused("texframe defects find")
    cli("segment", "m.tfm", image, "-o", "map.png").refused("texframe defects find")
    assert cli("run", folders, "--recipe", "classic", "--save", "m.tfm").status == 0
    cli(*FIND, image).refused("texframe predict", "texframe defects learn")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((*LEARN, "parts", "--false-alarms", "5"), "--false-alarms is a share"),
        ((*LEARN, "parts", "--test", "parts"), "--test does not apply"),
        ((*LEARN, "parts", "--duplicates", "some"), "unknown kind of duplicates"),
        ((*LEARN, "parts", "--mask", "none.png"), "none.png"),
        ((*LEARN, "parts/train", "-o", "rows.csv"), "has none"),
        ((*LEARN, "parts/train/good/000.png"), "two or more"),
        ((*LEARN, "parts/train", "--test", "parts/train"), "20 more are copies of test images"),
        ((*LEARN, "nowhere"), "nowhere"),
        ((*FIND, "parts", "--false-alarms", "0"), "--false-alarms is a share"),
        ((*FIND, "parts", "--json", "-o", "rows.csv"), "not both"),
        (("defects", "find", "parts/train/good/000.png", "parts"), "not a texframe model"),
    ],
)
def test_bad_input_gets_one_line(cli, model, arguments, words):
    cli(*arguments).refused(words)
