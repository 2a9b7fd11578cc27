"""Datasets that are listed in CSV files and Excel workbooks."""

import re
import shutil
import zipfile

import numpy as np
import openpyxl
import pytest
from conftest import save_folders
from PIL import Image
from test_datasets import listed, sides, touch

from texframe import InputError, load_dataset


def write(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines))
    return path


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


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
        (b"path,label\na.png,Oak\nb.png,oak\n", "differ only in letter case"),
        (b"path,label\na.png,1\nb.png,1.0\n", "labels '1' and '1.0'"),
        (b"path,label\na.png,x\0\n", "line 2: .* control character"),
        (b"path,label\na.png,#N/A\n", "line 2: a cell holds the error #N/A"),
        (b"path,the grade\na.png,x\n", '`label_column="the grade"`'),
        (b"path,patient,dx\na.png,1,x\n", "`label_column=dx`"),
        (b"path,class,category\na.png,x,u\nb.png,y,u\n", "class and category; .*`label_column=class`"),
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


def test_a_lists_masks_reach_the_features(tmp_path, textures, cli):
    save_folders(tmp_path, textures.images[:1], ["a"])
    Image.fromarray(np.indices((80, 80))[0] < 30).save(tmp_path / "mask.png")
    shutil.copy(tmp_path / "a/00.png", tmp_path / "whole.png")
    (tmp_path / "list.csv").write_text("path,mask\na/00.png,mask.png\nwhole.png,\n")
    assert cli("extract", "list.csv", "-o", "f.npz", "--operator", "lbp", "--norm", "none").status == 0
    assert np.load(tmp_path / "f.npz")["features"].sum(axis=1).tolist() == [28 * 78, 78 * 78]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("title", [[], ["Images"], ["File,labels.csv", "", ",,"], ["My images; by class, 2024"]])
@pytest.mark.parametrize(
    "header",
    ["file,class,Patient ID", "FILENAME,CATEGORY,SUBJECTS", "file_name,Target,case_id", "ImageId,labels,Batches"],
)
def test_usual_column_names_in_any_form(tmp_path, header, title, separator):
    lines = [*title, header, "a.png,x,1", ",,", "b.png,y,2"]
    dataset = load_dataset(write(tmp_path / "list.csv", *(line.replace(",", separator) for line in lines)))
    assert (listed(dataset, tmp_path), dataset.groups) == ([("a.png", "x"), ("b.png", "y")], ["1", "2"])


def test_columns_can_be_named(tmp_path):
    path = write(tmp_path / "list.csv", "id,Scan,Diagnosis,label,Board,patient,age group", "1,a.png,x,u,b1,p1,old")
    dataset = load_dataset(path, path_column="scan", label_column="Diagnosis", group="board")
    assert (listed(dataset, tmp_path), dataset.groups) == ([("a.png", "x")], ["b1"])
    assert dataset.summary()[1:] == [
        "Classes: 1 (x: 1), from the column Diagnosis of list.csv",
        "Groups: 1, from the column Board",
        "Left out: the columns id, label, patient, age group of list.csv",
    ]
    assert load_dataset(path, path_column="Scan").groups == ["p1"]
    assert load_dataset(path, path_column="Scan", group="none").groups is None
    assert load_dataset(path, path_column="Scan", label_column="patient").groups is None
    with pytest.raises(InputError, match="Did you mean 'Diagnosis'"):
        load_dataset(path, label_column="Diagnoses")


def test_label_columns_that_agree(tmp_path):
    assert load_dataset(write(tmp_path / "l.csv", "path,target,category", "a.png,0,x", "b.png,1,y")).labels == [
        "x",
        "y",
    ]


def test_several_group_columns_are_linked(tmp_path):
    rows = [
        "a.png,x,P1,s1",
        "b.png,x,p1,s2",
        "c.png,x,P2,s2",
        "d.png,x,P3,s3",
        "e.png,x,,s3",
        "f.png,x,,P3",
        "g.png,x,,",
    ]
    dataset = load_dataset(write(tmp_path / "list.csv", "path,label,patient,slide", *rows))
    assert dataset.groups == ["P1", "P1", "P1", "P3", "P3", "slide P3", ""]
    with pytest.raises(InputError, match=r"into one group; .*`group=patient`"):
        load_dataset(write(tmp_path / "list.csv", "path,label,slide,patient", "a.png,x,1,p1", "b.png,y,1,p2"))


def test_a_list_keeps_the_groups_of_its_class_folders(tmp_path):
    path = write(tmp_path / "list.csv", "path,label", "x/p1/a.png,x", "y/p2/a.png,y", "other/p3/a.png,y")
    assert load_dataset(path).groups == ["p1", "p2", ""]


@pytest.mark.parametrize(
    ("values", "are_measurements"),
    [
        ([f"{n / 7:.2f}" for n in range(12)], True),
        ([f"{n},5" for n in range(30)] * 3, True),
        ([str(n * n) for n in range(12)], True),
        ([str(n) for n in range(12)], False),
        (["0.0", "0.25", "0.5", "0.75", "1.0"] * 4, False),
        (["40", "60", "80", "120", "240"] * 2, False),
    ],
)
def test_measurements_are_no_classes(tmp_path, values, are_measurements):
    path = write(tmp_path / "list.csv", "path;target", *(f"{at}.png;{value}" for at, value in enumerate(values)))
    assert load_dataset(path, labelled=not are_measurements).labels == values
    if are_measurements:
        with pytest.raises(InputError, match=r"does not do regression.*TextureFeatures"):
            load_dataset(path)


@pytest.mark.parametrize(
    ("lines", "labels"),
    [
        (["path,note", "a.png,x"], [""]),
        (["path,class,category", "a.png,x,u", "b.png,y,u"], ["", ""]),
        (["path,label", "a.png,x", "a.png,y", "b.png,X", "a.png,x"], ["", "X"]),
    ],
)
def test_unclear_labels_are_no_error_where_none_are_needed(tmp_path, lines, labels):
    assert load_dataset(write(tmp_path / "list.csv", *lines), labelled=False).labels == labels


def test_ids_find_their_files(tmp_path):
    files = [
        "images/id1.jpg",
        "images/deep/1.2.840.png",
        "images/007.png",
        "images/B.PNG",
        "x/0.png",
        "y/0.png",
        "y/1.png",
    ]
    cells = ["id1,x", "1.2.840,x", "7,x", "b.png,x", "0,x", "y/0,x", "download/y/1.png,x"]
    path = write(touch(tmp_path, *files, "images/id10.jpg") / "train.csv", "image_id,label", *cells)
    assert [file for file, _ in listed(load_dataset(path), tmp_path)] == files


def test_ids_that_pandas_wrote_with_a_point(tmp_path):
    dataset = load_dataset(write(touch(tmp_path, "1.png", "2.png") / "l.csv", "id,label,case", "1.0,x,7", "2.0,x,7.0"))
    assert (listed(dataset, tmp_path), dataset.groups) == ([("1.png", "x"), ("2.png", "x")], ["7", "7"])


def test_a_list_in_a_folder_of_lists_finds_its_images(tmp_path):
    path = write(touch(tmp_path, "images/a.png") / "annotations/all.csv", "id,label", "a,x")
    for place in (path, tmp_path):
        assert listed(load_dataset(place), tmp_path) == [("images/a.png", "x")]


def test_an_id_of_two_files_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"list\.csv: '1' may be any of a/1\.png, b/1\.png"):
        load_dataset(write(touch(tmp_path, "a/1.png", "b/1.png") / "list.csv", "id,label", "1,x"))


def test_a_missing_file_finds_no_namesake(tmp_path):
    touch(tmp_path, "1.png", "thumbs/2.png", "thumbs/3.png")
    path = write(tmp_path / "list.csv", "path,label", "1.png,x", "2.png,x", "gone/3.png,x", "gone/1.png,x")
    assert [file for file, _ in listed(load_dataset(path), tmp_path)] == ["1.png", "2.png", "gone/3.png", "gone/1.png"]


@pytest.mark.parametrize("wrapper", ["", "archive/data"])
def test_a_list_at_the_root_outranks_folder_names(tmp_path, wrapper):
    root = touch(tmp_path / wrapper, "batch0/1.png", "batch1/2.png", "batch1/3.png", "~$labels.xlsx")
    write(root / "metadata.csv", "file_name,class", "batch1/2.png,y", "batch0/1.png,x")
    dataset = load_dataset(tmp_path)
    assert (listed(dataset, root), dataset.groups) == ([("batch1/2.png", "y"), ("batch0/1.png", "x")], None)
    assert "1 image that no list names" in dataset.summary()[-1]
    assert str(root / "metadata.csv") in dataset.files()
    assert load_dataset(tmp_path, labelled=False).labels == ["y", "x", ""]
    write(root / "other.csv", "file,label", "batch1/2.png,u", "batch0/1.png,v")
    with pytest.raises(InputError, match=r"lists that differ .* such as .*metadata\.csv"):
        load_dataset(tmp_path)
    assert load_dataset(tmp_path, labelled=False).labels == [""] * 3
    (root / "other.csv").rename(root / "labels.csv")
    assert load_dataset(tmp_path).labels == ["u", "v"]


def test_a_lists_masks_are_no_unlisted_images(tmp_path):
    write(
        touch(tmp_path, "a.png", "roi/1.png", "flaws/1.png") / "list.csv",
        "path,label,mask,truth",
        "a.png,x,roi/1.png,flaws/1.png",
    )
    dataset = load_dataset(tmp_path, labelled=False)
    assert (len(dataset), len(dataset.files())) == (1, 4)


def test_a_truth_column_names_the_masks_of_defects(tmp_path):
    write(touch(tmp_path, "a.png", "b.png", "t/1.png") / "list.csv", "path,label,truth", "a.png,x,", "b.png,y,t/1.png")
    dataset = load_dataset(tmp_path / "list.csv")
    assert (dataset.truth, dataset.masks) == ([None, str(tmp_path / "t" / "1.png")], None)
    assert dataset.subset([1]).tested_on(dataset).truth == [dataset.truth[1], *dataset.truth]
    write(tmp_path / "list.csv", "path,label,truth", "a.png,x,1", "b.png,y,0")
    assert load_dataset(tmp_path / "list.csv").truth is None


def test_a_competitions_lists(tmp_path):
    touch(tmp_path, "train_images/1.jpg", "train_images/2.jpg", "test_images/1.jpg")
    write(tmp_path / "train.csv", "id,label", "1,x", "2,y")
    write(tmp_path / "test.csv", "id", "1")
    write(tmp_path / "sample_submission.csv", "id,label", "1,x")
    dataset = load_dataset(tmp_path)
    assert (listed(dataset, tmp_path), dataset.problems) == (
        [("train_images/1.jpg", "x"), ("train_images/2.jpg", "y")],
        {},
    )
    assert "sample_submission.csv, test.csv" in dataset.summary()[-1]
    assert {str(tmp_path / name) for name in ("test.csv", "test_images/1.jpg")} < set(dataset.files())
    write(tmp_path / "test.csv", "id,label", "1,y")
    assert sides(load_dataset(tmp_path), tmp_path) == [
        ["train_images/1.jpg", "train_images/2.jpg"],
        ["test_images/1.jpg"],
    ]


@pytest.mark.parametrize("places", [["train/metadata.csv", "test/metadata.csv"], ["labels.csv"] * 2])
def test_lists_keep_the_split_of_the_folders(tmp_path, places):
    touch(tmp_path, "train/a.png", "test/b.png")
    for place, row in zip(places, ["a.png,x", "b.png,y"], strict=True):
        with (tmp_path / place).open("a") as file:
            file.write(f"file_name,label\n{row}\n")
    assert sides(load_dataset(tmp_path), tmp_path) == [["train/a.png"], ["test/b.png"]]


def test_other_tables_at_the_root_are_no_labels(folders, cli):
    expected = load_dataset(folders).labels
    assert cli("run", folders, "--operator", "lbp", "--copies", "none", "--save", "model").status == 0
    assert cli("predict", "model", folders / "sand", "-o", folders / "predicted.csv").status == 0
    assert cli("extract", folders / "sand", "--operator", "lbp", "-o", folders / "features.csv").status == 0
    (folders / "features.csv").write_text((folders / "features.csv").read_text().replace(".png,,", ".png,old,"))
    write(folders / "classes.csv", "id,class", "0,ripples", "1,sand")
    write(folders / "moved.csv", "path,label", "/gone/sand/00.png,other")
    write(folders / "sizes.csv", "path,width", "sand/00.png,80")
    write(folders / "remarks.csv", "file,remark", "sand/00.png,dark, blurred")
    (folders / "budget.csv").write_bytes(b"\xff\xfe")
    dataset = load_dataset(folders)
    assert dataset.labels == expected
    assert str(folders / "features.csv") not in dataset.files()


def test_a_list_of_a_few_images_does_not_stand_for_the_class_folders(tmp_path):
    write(touch(tmp_path, "a/1.png", "a/2.png", "b/3.png") / "hard.csv", "path,label", "a/1.png,a")
    with pytest.raises(InputError, match=r"hard\.csv lists only 1 of the 3 images") as error:
        load_dataset(tmp_path)
    assert load_dataset(tmp_path, pattern=re.search("pattern='(.*)'", str(error.value))[1]).labels == list("aab")


def test_a_root_list_without_a_usual_label_column(tmp_path):
    write(touch(tmp_path, "images/1.png", "images/2.png") / "meta.csv", "image_id,lesion_id,dx", "1,7,x", "2,8,y")
    with pytest.raises(InputError, match="`label_column=dx`"):
        load_dataset(tmp_path)
    dataset = load_dataset(tmp_path, label_column="dx")
    assert (dataset.labels, dataset.groups) == (["x", "y"], ["7", "8"])
    with pytest.raises(InputError, match="unknown column 'diagnosis'"):
        load_dataset(tmp_path, label_column="diagnosis")


def test_folders_of_batches_are_no_classes_beside_a_list_of_all_images(tmp_path):
    write(touch(tmp_path, "part_1/1.png", "part_2/2.png") / "meta.csv", "image_id,dx", "1,x", "2,y")
    with pytest.raises(InputError, match="`label_column=dx`"):
        load_dataset(tmp_path)


def test_class_folders_take_their_groups_from_a_list(tmp_path):
    write(touch(tmp_path, "a/1.png", "b/2.png", "b/3.png") / "info.csv", "file,patient", "2.png,p1", "1.png,p1")
    dataset = load_dataset(tmp_path)
    assert (dataset.labels, dataset.groups) == (list("abb"), ["p1", "p1", ""])


def test_a_workbook_with_numbers_titles_and_merged_cells(tmp_path):
    touch(tmp_path, "images/007.png", "images/12.png", "images/13.png")
    rows = [
        ["Images"],
        [],
        [None, "Image ID", "Class", "Patient"],
        [None, 7, 1.0, "p1"],
        [],
        [None, 12.0, 2],
        [None, 13, True, 5],
    ]
    book = workbook(Notes=[["Made in May"]], Data=rows, Old=[["path", "label"], ["a.png", "x"]])
    book["Data"].merge_cells("D4:D6")
    book["Data"].merge_cells("A1:D1")
    book["Data"]["C6"].number_format = "00"
    book["Data"]["B5"].number_format = "0"
    book["Old"].sheet_state = "hidden"
    book.save(tmp_path / "labels.xlsx")
    for place in (tmp_path, tmp_path / "labels.xlsx"):
        dataset = load_dataset(place)
        assert listed(dataset, tmp_path) == [
            ("images/007.png", "1"),
            ("images/12.png", "02"),
            ("images/13.png", "TRUE"),
        ]
        assert dataset.groups == ["p1", "p1", "5"]


def test_several_sheets(tmp_path):
    first, second = ([["path", "label"], [name, "x"]] for name in ("a.png", "b.png"))
    workbook(Test=first, Train=second).save(tmp_path / "list.xlsx")
    assert sides(load_dataset(tmp_path / "list.xlsx"), tmp_path) == [["b.png"], ["a.png"]]
    workbook(May=first, June=second).save(tmp_path / "list.xlsx")
    with pytest.raises(InputError, match=r"several sheets \(May, June\)"):
        load_dataset(tmp_path / "list.xlsx")


def test_formulas_count_by_their_stored_values(tmp_path):
    workbook(Data=[["path", "label"], ["a.png", "=3+4"]]).save(tmp_path / "new.xlsx")
    with pytest.raises(InputError, match="row 2: a formula has no stored value"):
        load_dataset(tmp_path / "new.xlsx")
    with zipfile.ZipFile(tmp_path / "new.xlsx") as new, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as saved:
        for name in new.namelist():
            saved.writestr(name, re.sub(rb"</f>(<v ?/>|<v></v>)", b"</f><v>7</v>", new.read(name)))
    assert load_dataset(tmp_path / "saved.xlsx").labels == ["7"]


@pytest.mark.parametrize(("name", "message"), [("a.xlsx", "not an Excel workbook"), ("a.xls", r"save it as \.xlsx")])
def test_other_spreadsheets_are_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        load_dataset(write(tmp_path / name, "path,label"))
