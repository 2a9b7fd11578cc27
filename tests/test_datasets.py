"""Datasets in folders and Outex suites, and what a dataset says about itself."""

import os
import re
import unicodedata

import numpy as np
import pytest
from PIL import Image

from texframe import Dataset, InputError, load_dataset


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def listed(dataset, root):
    return [(path.removeprefix(f"{root}/"), label) for path, label in zip(dataset.paths, dataset.labels, strict=True)]


def sides(dataset, root):
    return [[listed(dataset, root)[image][0] for image in side] for side in dataset.problems["given"]]


def advised_pattern(error):
    return re.search("`pattern='([^`]+)'`", str(error.value))[1]


def test_class_folders_at_any_depth_with_clutter(tmp_path):
    clutter = [".DS_Store", "007/._a.png", "007/Thumbs.db", "__MACOSX/007/._a.png", "notes.txt", "7/.cache/x.png"]
    touch(tmp_path, "007/a.PNG", "007/day 1/b b.Tiff", "7/c.jpg", "木目/é.bmp", *clutter)
    (tmp_path / "7/loop").symlink_to(tmp_path)
    dataset = load_dataset(tmp_path)
    assert listed(dataset, tmp_path) == [
        ("007/a.PNG", "007"),
        ("007/day 1/b b.Tiff", "007"),
        ("7/c.jpg", "7"),
        ("木目/é.bmp", "木目"),
    ]
    assert dataset.summary()[-1].startswith("Left out: 6 hidden or other files")
    assert dataset.notes == []


def test_accents_have_one_spelling(tmp_path):
    touch(tmp_path, "train/é/a.png", unicodedata.normalize("NFD", "test/é/b.png"))
    assert load_dataset(tmp_path).labels == ["é", "é"]


@pytest.mark.parametrize(
    ("folders", "train", "test"),
    [
        (["Train", "TEST"], ["Train"], ["TEST"]),
        (["train", "Val"], ["train"], ["Val"]),
        (["train", "val", "test"], ["train", "val"], ["test"]),
    ],
)
def test_train_val_and_test_folders(tmp_path, folders, train, test):
    dataset = load_dataset(
        touch(tmp_path, "preview.png", *(f"{side}/{label}/1.png" for side in folders for label in "ab"))
    )
    rows, (split,) = listed(dataset, tmp_path), dataset.problems.values()
    assert [sorted({rows[image][0].split("/")[0] for image in side}) for side in split] == [train, test]
    assert set(dataset.labels) == {"a", "b"}


def test_a_stray_folder_beside_train_and_test_is_no_class(tmp_path):
    with pytest.raises(InputError, match=f"also images in 'extra'; give {tmp_path}/train with `test={tmp_path}/test`"):
        load_dataset(touch(tmp_path, "train/a/1.png", "test/a/1.png", "extra/1.png"))


@pytest.mark.parametrize(
    ("pattern", "names", "labels", "groups"),
    [
        (
            r"^(?P<group>(?P<label>[^-]+)-\w)-",
            ["canvas1-a-p001.png", "sand1-b-p002.png"],
            ["canvas1", "sand1"],
            ["canvas1-a", "sand1-b"],
        ),
        (r"(\d+)C", ["007C01.jpg", "12C03.jpg"], ["007", "12"], None),
    ],
)
def test_labels_from_file_names(tmp_path, pattern, names, labels, groups):
    dataset = load_dataset(touch(tmp_path, *names), pattern=pattern)
    assert (dataset.labels, dataset.groups) == (labels, groups)


@pytest.mark.parametrize(
    ("pattern", "message"), [("(", "not a regular expression"), ("a", "needs brackets"), ("(x)", "'a.png'")]
)
def test_bad_patterns(tmp_path, pattern, message):
    with pytest.raises(InputError, match=message):
        load_dataset(touch(tmp_path, "a.png"), pattern=pattern)


@pytest.mark.parametrize(
    "layout",
    [
        "images/{}/1.png",
        "archive/Textures v2/{}/1.png",
        "textures/textures/{}/1.png",
        "{0}/{0}/1.png",
        "{}/Imgs/1.png",
        "{0}/{0}_images/1.png",
        "{}/scans/1.png",
        "download/train/{}/1.png",
    ],
)
def test_wrapper_folders_are_looked_through(tmp_path, layout):
    dataset = load_dataset(touch(tmp_path, *map(layout.format, ["oak", "pine"])))
    assert (dataset.labels, dataset.groups, dataset.problems) == (["oak", "pine"], None, {})


@pytest.mark.parametrize(
    "layout",
    [
        "{side}/images/{label}/1.png",
        "archive/data/{side}/{label}/1.png",
        "seg_{side}/seg_{side}/{label}/1.png",
        "{side} set/scans of {side}/{label}/1.png",
        "{label}/{side}/1.png",
    ],
)
def test_a_split_among_wrappers(tmp_path, layout):
    names = {side: [layout.format(side=side, label=label) for label in "ab"] for side in ("train", "validation")}
    dataset = load_dataset(touch(tmp_path, *names["train"], *names["validation"]))
    assert sides(dataset, tmp_path) == list(names.values())
    assert [dataset.labels[image] for side in dataset.problems["given"] for image in side] == list("abab")
    assert dataset.groups is None


@pytest.mark.parametrize(
    "classes", [["images", "text"], ["bus", "train"], ["test_tube", "train_station"], ["invalid", "valid"]]
)
def test_classes_named_like_wrappers_or_sides(tmp_path, classes):
    dataset = load_dataset(touch(tmp_path, *(f"{name}/1.png" for name in classes)))
    assert (dataset.labels, dataset.problems) == (classes, {})


def test_a_side_with_one_class_keeps_it(tmp_path):
    dataset = load_dataset(
        touch(tmp_path, "test/bad/s3/1.png", "test/good/s4/1.png", *(f"train/good/s{n}/1.png" for n in "12"))
    )
    assert (dataset.labels, dataset.groups) == (["bad", "good", "good", "good"], ["s3", "s4", "s1", "s2"])


def test_a_test_folder_with_one_class_and_its_groups(tmp_path):
    touch(tmp_path, "old/a/p1/1.png", "old/b/p2/1.png", "new/b/p2/2.png", "new/b/p3/1.png")
    both = load_dataset(tmp_path / "old").tested_on(load_dataset(tmp_path / "new"))
    assert (both.labels, both.groups) == (["a", "b", "b", "b"], ["p1", "p2", "p2", "p3"])


def test_previews_and_an_unlabelled_test_folder_are_left_out(tmp_path):
    touch(tmp_path, "one/preview.png", "one/data/a/1.png", "one/data/b/1.png")
    touch(tmp_path, "two/train/a/1.png", "two/train/b/1.png", "two/test/1.png")
    for name, left in (("one", "preview.png"), ("two", "test/1.png")):
        dataset = load_dataset(tmp_path / name)
        assert (dataset.labels, dataset.problems) == (["a", "b"], {})
        assert left in dataset.summary()[-1]
        assert str(tmp_path / name / left) in dataset.files()
        assert sorted(load_dataset(tmp_path / name, labelled=False).labels) == ["", "a", "b"]


def test_a_folder_repeated_inside_itself_counts_once(tmp_path):
    names = [f"{side}/{label}/1.png" for side in ("test", "train") for label in "ab"]
    touch(tmp_path / "xray", *names, *(f"xray/{name}" for name in names))
    assert [path for path, _ in listed(load_dataset(tmp_path), tmp_path / "xray")] == names
    assert len(load_dataset(tmp_path, labelled=False)) == 4
    (tmp_path / "xray/xray/test/a/1.png").write_text("another picture")
    with pytest.raises(InputError, match="xray/xray repeats the folders beside it") as error:
        load_dataset(tmp_path)
    assert load_dataset(tmp_path, pattern=advised_pattern(error)).labels == list("ab") * 4


@pytest.mark.parametrize(
    ("names", "message", "labels", "groups"),
    [
        ("images/a images/b thumbs/a thumbs/b", "give .*/images, or", "images images thumbs thumbs", "a b a b"),
        (
            "patient1/a patient1/b patient2/a patient2/b",
            "look like groups",
            "a b a b",
            "patient1 " * 2 + "patient2 " * 2,
        ),
        ("fold1/a fold1/b fold2/a fold2/b", "look like groups", "a b a b", "fold1 fold1 fold2 fold2"),
        ("color/a color/b raw/a raw/b", "give .*/color, or", "color color raw raw", "a b a b"),
        ("Wood/a Wood/b docs/c docs/d", "give .*/Wood, or", "Wood Wood docs docs", "a b c d"),
        ("x/test/a x/train/b y/test/c y/train/d", "such as .*/x, or", "x x y y", "a b c d"),
    ],
)
def test_ambiguous_layouts_say_what_would_work(tmp_path, names, message, labels, groups):
    touch(tmp_path, *(f"{folder}/1.png" for folder in names.split()))
    with pytest.raises(InputError, match=message) as error:
        load_dataset(tmp_path)
    advised = load_dataset(tmp_path, pattern=advised_pattern(error))
    assert (advised.labels, advised.groups) == (labels.split(), groups.split())
    assert bool(advised.problems) == ("train" in names)
    assert load_dataset(tmp_path, labelled=False).labels == [""] * 4


def test_subfolders_are_groups_across_classes(tmp_path):
    touch(tmp_path, "a/loose.png", *(f"{label}/sample_{sample}/images/1.png" for label in "ab" for sample in "ab"))
    assert load_dataset(tmp_path).group_keys() == [None, "sample_a", "sample_b", "sample_a", "sample_b"]
    assert load_dataset(tmp_path, group="none").groups is None
    with pytest.raises(InputError, match="`group=patient` names a column"):
        load_dataset(tmp_path, group="patient")


def test_groups_that_could_be_mistaken(tmp_path):
    touch(tmp_path, "1/1/a.png", "1/2/a.png", "2/ann/slide1/a.png", "2/ann/slide2/a.png")
    assert load_dataset(tmp_path).groups == ["1", "2", "ann", "ann"]


def test_a_patient_under_several_magnifications_is_one_group(tmp_path):
    touch(
        tmp_path,
        *(f"{label}/{zoom}/patient{number}/1.png" for label, number in ("a1", "b2") for zoom in ("10x", "40x")),
    )
    assert load_dataset(tmp_path).groups == ["patient1", "patient1", "patient2", "patient2"]


@pytest.mark.parametrize(
    ("pattern", "labels", "groups"),
    [
        ("^([^-]+)-", ["oak", "pine"], None),
        ("^[^/]+/([^/]+)/", ["x1", "y2"], None),
        (r"(?P<group>day-\d)/.*/(?P<label>[a-z]+)-", ["oak", "pine"], ["day-1", "day-2"]),
        (r"([xy])\d", ["x", "y"], None),
        (r"-(?P<group>\d)\.", ["day-1", "day-2"], ["7", "8"]),
    ],
)
def test_a_pattern_can_see_folders(tmp_path, pattern, labels, groups):
    dataset = load_dataset(touch(tmp_path, "day-1/x1/oak-7.png", "day-2/y2/pine-8.png"), pattern=pattern)
    assert (dataset.labels, dataset.groups) == (labels, groups)


def test_a_pattern_need_not_fit_every_file_where_no_labels_are_needed(tmp_path):
    touch(tmp_path, "1.png", "cat-1.png")
    assert load_dataset(tmp_path, pattern="^([^-]+)-", labelled=False).labels == ["", "cat"]
    with pytest.raises(InputError, match="finds nothing in any file"):
        load_dataset(tmp_path, pattern="(dog)", labelled=False)


def test_a_pattern_keeps_patients_folders_as_groups(tmp_path):
    touch(tmp_path, "patient1/ill_1.png", "patient2/well_1.png")
    assert load_dataset(tmp_path, pattern="^([a-z]+)_").groups == ["patient1", "patient2"]


def test_class_folders_that_differ_only_in_case(tmp_path):
    touch(tmp_path, "train/Oak/1.png", "train/pine/1.png", "test/oak/1.png")
    with pytest.raises(InputError, match="'oak' and 'Oak'"):
        load_dataset(tmp_path)
    with pytest.raises(InputError, match="'Oak' and 'oak'"):
        load_dataset(tmp_path / "train").tested_on(load_dataset(tmp_path / "test"))
    assert len(load_dataset(tmp_path, labelled=False)) == 3


def test_unreadable_formats_pipes_and_looping_links_are_listed(tmp_path):
    touch(tmp_path, "a/1.HEIC", "b/1.png")
    os.mkfifo(tmp_path / "b/p.png")
    os.mkfifo(tmp_path / "b/p.jpg")
    os.mkfifo(tmp_path / "labels.csv")
    (tmp_path / "b/q.png").symlink_to("q.png")
    assert load_dataset(tmp_path).labels == list("abbbb")
    assert load_dataset(tmp_path / "b/q.png").labels == [""]


@pytest.mark.parametrize(("place", "labels"), [("", ["oak", "pine"]), ("oak", [""]), ("oak/1.png", [""])])
def test_any_part_of_a_dataset_gives_its_images(tmp_path, place, labels):
    touch(tmp_path, "oak/1.png", "pine/1.png")
    assert load_dataset(tmp_path / place, labelled=False).labels == labels


def test_the_summary_follows_the_dataset(tmp_path):
    touch(tmp_path, "notes.txt", "test/a/p3/1.png", "train/a/p1/1.png", "train/b/p2/1.png", "val/b/1.png")
    dataset = load_dataset(tmp_path)
    assert dataset.summary() == [
        "Images: 4",
        "Classes: 2 (a: 2, b: 2), from the folder names",
        "Groups: 3, from the subfolders; none for 1 image",
        "Split: 3 to train and 1 to test; the validation images join the training set",
        "Left out: 1 hidden or other file (notes.txt)",
    ]
    assert dataset.subset([0, 1]).summary()[1:3] == [
        "Classes: 1 (a: 2), from the folder names",
        "Groups: 2, from the subfolders",
    ]
    own = Dataset([np.zeros((9, 9))], ["c"], ["p1"], [np.ones((9, 9))])
    assert load_dataset(tmp_path / "train").tested_on(own).summary() == [
        "Images: 3",
        "Classes: 3 (a: 1, b: 1, c: 1), from the folder names",
        "Masks: used for 1 image",
        "Groups: 2, from the subfolders",
        "Split: 2 to train and 1 to test",
    ]
    assert own.files() == []


def write_suite(root, textures):
    """TC12's layout: two problems that share their training images."""
    (root / "images").mkdir(parents=True)
    (root / "problems.txt").write_text("2\n000\n001\n")
    classes = sorted(set(textures.labels))
    for number, image in enumerate(textures.images):
        Image.fromarray(image).save(root / f"images/{number:06}.bmp")
    for problem, test in (("000", (6, 7)), ("001", (8, 9))):
        (root / problem).mkdir()
        (root / problem / "classes.txt").write_text(
            "4\n" + "".join(f"{name} {at} 1\n" for at, name in enumerate(classes))
        )
        for name, kept in (("train.txt", range(6)), ("test.txt", test)):
            rows = [
                f"{at:06}.bmp {classes.index(label)}" for at, label in enumerate(textures.labels) if at % 10 in kept
            ]
            (root / problem / name).write_text("\r\n".join([str(len(rows)), *rows, ""]))
    return root


def test_a_suite_with_two_problems(tmp_path, textures, cli):
    suite = write_suite(tmp_path / "suite", textures)
    pooled = cli("run", suite, "--operator", "lbp", "--json").json
    assert (pooled["n_train"], pooled["n_test"], np.sum(pooled["confusion"])) == (24, 8, 16)
    second = cli("run", suite, "--operator", "lbp", "--problem", "1", "--json").json
    assert (second["accuracy"], second["n_images"]) == (pooled["by_problem"]["001"], 32)
    cli("run", suite, "--problem", "7").refused("problem '7'", "000, 001")


def test_a_suites_summary_and_files(tmp_path, textures):
    dataset = load_dataset(write_suite(tmp_path, textures))
    assert dataset.summary()[-1] == "Split: 24 to train and 16 to test, in 2 problems"
    assert dataset.only_problem("1").summary()[::2] == ["Images: 32", "Split: 24 to train and 8 to test"]
    assert set(dataset.files()) == {str(path) for path in tmp_path.rglob("*.*")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2\n000000.bmp 0\n", "announces 2 rows but has 1"),
        ("1\n000000.bmp 9\n", "label 9"),
        ("1\n000000.bmp\n", "line 2"),
        ("", "must start"),
    ],
)
def test_damaged_suite_lists(tmp_path, textures, text, message):
    (write_suite(tmp_path, textures) / "000/train.txt").write_text(text)
    with pytest.raises(InputError, match=rf"train\.txt.*{message}"):
        load_dataset(tmp_path)


def test_the_official_tc12_lists(real_data):
    from texframe.papers.ga_mdlbp.study import complete_suite

    dataset = load_dataset(real_data / "Outex_lists/Outex_TC_00012")
    assert (len(dataset), complete_suite(dataset)) == (9120, "tc12")
    assert complete_suite(load_dataset(real_data / "Outex_TC_00010")) == "tc10"
    assert complete_suite(load_dataset(real_data / "Outex_TC_00012_unrotated")) is None
