"""Every way in which users store labelled images."""

import shutil
import unicodedata

import numpy as np
import pytest
from conftest import save_folders
from PIL import Image

from texframe import InputError, load_dataset


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def listed(dataset, root):
    return [(path.removeprefix(f"{root}/"), label) for path, label in zip(dataset.paths, dataset.labels, strict=True)]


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
    assert dataset.notes[0].startswith("passed over 6 ")


def test_accents_have_one_spelling(tmp_path):
    touch(tmp_path, "train/é/a.png", unicodedata.normalize("NFD", "test/é/b.png"))
    assert load_dataset(tmp_path).labels == ["é", "é"]


@pytest.mark.parametrize(
    ("sides", "train", "test"),
    [
        (["Train", "TEST"], ["Train"], ["TEST"]),
        (["train", "Val"], ["train"], ["Val"]),
        (["train", "val", "test"], ["train", "val"], ["test"]),
    ],
)
def test_train_val_and_test_folders(tmp_path, sides, train, test):
    dataset = load_dataset(
        touch(tmp_path, "preview.png", *(f"{side}/{label}/1.png" for side in sides for label in "ab"))
    )
    rows, (split,) = listed(dataset, tmp_path), dataset.problems.values()
    assert [sorted({rows[image][0].split("/")[0] for image in side}) for side in split] == [train, test]
    assert set(dataset.labels) == {"a", "b"}


def test_a_stray_folder_beside_train_and_test_is_no_class(tmp_path):
    with pytest.raises(InputError, match="also images in 'extra'"):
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
    "text",
    [
        "path,label\nin/a.png,007\nin/b b.png,NA\n",
        "\ufeffPath;LABEL\r\nin\\a.png;007\r\n;\r\n\r\nin\\b b.png;NA",
        'My images,,\n\nlabel,note, path \n007,"x, y",in/a.png\n"NA",,"in/b b.png",\n',
        "sep=;\npath;label\n./in/a.png; 007 \nin/b b.png;NA\nin/a.png;007\n",
        "path\tlabel\r{root}/in/a.png\t007\rin/b b.png\tNA\r",
    ],
)
def test_lists_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "list.CSV").write_bytes(text.format(root=tmp_path).encode())
    assert listed(load_dataset(tmp_path / "list.CSV"), tmp_path) == [("in/a.png", "007"), ("in/b b.png", "NA")]


def test_a_lists_groups_splits_and_masks(tmp_path):
    (tmp_path / "list.csv").write_text("path,label,group,split,mask\na.png,x,p1,Train,m.png\nb.png,y,,TEST,\n")
    dataset = load_dataset(tmp_path / "list.csv")
    assert (dataset.group_keys(), dataset.masks) == (["p1", None], [str(tmp_path / "m.png"), None])
    assert [side.tolist() for side in dataset.problems["given"]] == [[0], [1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a.png,x\n", "needs a header row"),
        (b"path,label\n", "lists no images"),
        (b"path,label,Label\n", "two columns named label"),
        (b"path,label\n,x\n", "line 2: the path is empty"),
        (b"path,label\na.png,x,y\n", "line 2: more cells"),
        (b'path,label\na.png,"x\nb.png,y\n', "quotation marks"),
        (b"path,label\na.png,x\na.png,y\n", "line 3: .* label 'y' here, but 'x'"),
        (b"path,label,split\na.png,x,dev\n", "line 2: the split is 'dev'"),
        ("path,label\na.png,é\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_ambiguous_lists_name_the_cause(tmp_path, content, message):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"list\.csv.*{message}"):
        load_dataset(tmp_path / "list.csv")


def test_a_folder_with_only_a_list_for_labels(tmp_path):
    (touch(tmp_path, "images/a.png", "images/b.png") / "labels.csv").write_text(
        "path,label\nimages/a.png,x\nimages/b.png,y"
    )
    assert load_dataset(tmp_path).labels == ["x", "y"]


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


def test_a_lists_masks_reach_the_features(tmp_path, textures, cli):
    save_folders(tmp_path, textures.images[:1], ["a"])
    Image.fromarray(np.indices((80, 80))[0] < 30).save(tmp_path / "mask.png")
    shutil.copy(tmp_path / "a/00.png", tmp_path / "whole.png")
    (tmp_path / "list.csv").write_text("path,mask\na/00.png,mask.png\nwhole.png,\n")
    assert cli("extract", "list.csv", "-o", "f.npz", "--operator", "lbp", "--norm", "none").status == 0
    assert np.load(tmp_path / "f.npz")["features"].sum(axis=1).tolist() == [28 * 78, 78 * 78]
