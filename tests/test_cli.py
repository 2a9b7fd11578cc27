"""The commands, as users run them."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from conftest import save_folders
from PIL import Image
from test_images import huge_png
from test_plugins import install

import texframe

TEXFRAME = [sys.executable, "-m", "texframe"]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_main_job_on_the_synthetic_textures(cli):
    ran = cli("run", "--operator", "mdlbp", "--selector", "ga", "--json")
    result = ran.json
    assert "synthetic" in ran.err
    assert 0.8 <= result["accuracy"] <= 0.99
    assert result["accuracy"] == np.trace(result["confusion"]) / 360
    expected = {
        "operator": "mdlbp",
        "splitter": "none",
        "strategy": "none",
        "selector": "ga",
        "classifier": "svm",
        "norm": "hellinger",
    }
    expected |= {"seed": 0, "n_train": 288, "n_test": 72, "n_features": 1000, "n_selected": 400}
    assert {key: result[key] for key in expected} == expected
    assert cli("run", "--operator", "lbp", "--json").json["accuracy"] < result["accuracy"] - 0.05
    assert "Most confused" in cli("run", "--operator", "lbp").out


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ([], (32, 8, 5)),
        (["--folds", 2], (20, 20, 2)),
        (["--train-per-class", 3, "--repeats", 4], (12, 28, 4)),
        (["--test", "textures"], (40, 40, 1)),
    ],
)
def test_ways_to_evaluate(cli, folders, options, sizes):
    result = cli("run", folders, "--operator", "lbp", *options, "--json").json
    assert (result["n_train"], result["n_test"], result["n_draws"]) == sizes


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--operator mdlpb", ["Did you mean 'mdlbp'", "ltp, mdlbp"]),
        ("--operator lbp:radius=1", ["Did you mean 'radii'", "points"]),
        ("--operator lbp:radii=0", ["radii", "above 0"]),
        ("--operator lbp:radii", ["name:key=value"]),
        ("--operator lbp:points=33", ["points", "32"]),
        ("--operator lbp:radii=60", ["smaller than the operator", "39 other"]),
        ("--operator mdlbp:mapping=raw", ["joint histogram", "too large for memory"]),
        ("--operator lbp:points=32:mapping=raw", ["too large for memory"]),
        ("--operator lbp:points=20:mapping=raw --splitter local:n=100", ["too large for memory"]),
        ("--splitter local:n=8", ["square", "4 or 9"]),
        ("--operator lbp --selector ga:features=11", ["11", "only 10"]),
        ("--selector ga:features=0%", ["features"]),
        ("--classifier svm:C=-1", ["C must be"]),
        ("--classifier trees:n_estimators=x --operator lbp", ["n_estimators"]),
        ("--strategy vote --splitter local", ["strategy 'vote'"]),
        ("--strategy ts", ["needs a --splitter"]),
        ("--norm L3", ["norm 'L3'"]),
        ("--colour rgb", ["colour 'rgb'", "channels"]),
        ("--operator var --colour opponent", ["does not support opponent"]),
        ("--copies 2", ["copy", "'2'"]),
        ("--train-per-class 10", ["'ripples' is too small"]),
        ("--folds 41", ["--folds 41"]),
        ("--folds 2 --train-per-class 2", ["give one"]),
        ("--jobs 0", ["jobs"]),
        ("--test missing", ["missing", "No such file"]),
        ("--save no/folder/model", ["cannot write no/folder/model"]),
        ("--report textures", ["textures"]),
        ("--save same --report same", ["overwrite"]),
    ],
)
def test_bad_options_get_one_clear_line(cli, folders, options, words):
    cli("run", folders, *options.split()).refused(*words)


def test_datasets_that_cannot_be_evaluated(cli, folders):
    cli("run", folders / "sand").refused("have no label", "--pattern")
    cli("run", folders / "sand", "--pattern", "(png)").refused("only the class 'png'")
    save_folders(folders, [np.eye(40, dtype=np.uint8)], ["lonely"])
    cli("run", folders).refused("'lonely' is too small to evaluate")


def test_all_bad_files_are_named_at_once_and_can_be_skipped(cli, folders):
    (folders / "sand/empty.png").touch()
    (folders / "spots/cut.png").write_bytes((folders / "sand/00.png").read_bytes()[:300])
    ran = cli("run", folders, "--operator", "lbp")
    assert ran.status == 2
    assert all(
        word in ran.err for word in ("empty.png: the file is empty", "cut.png: damaged or truncated", "--skip-bad")
    )
    result = cli("run", folders, "--operator", "lbp", "--skip-bad", "--json").json
    assert (result["n_images"], len(result["skipped"])) == (40, 2)
    assert cli("extract", folders, "-o", "f.npz", "--skip-bad").status == 0
    kept = np.load("f.npz")
    np.testing.assert_array_equal(kept["features"], texframe.extract(kept["paths"]))


def test_extract_to_npz_and_csv(cli, folders, tmp_path):
    (folders / "sand").rename(folders / "=SUM(1)")
    for name in ("f.npz", "f.csv"):
        assert cli("extract", folders, "-o", name, "--operator", "lbp", "--splitter", "local:n=4").status == 0
    stored, rows = np.load("f.npz", allow_pickle=False), read_csv(tmp_path / "f.csv")
    np.testing.assert_array_equal(stored["features"], texframe.extract(stored["paths"], "lbp", splitter="local:n=4"))
    np.testing.assert_array_equal(
        [[float(row[name]) for name in stored["feature_names"]] for row in rows], stored["features"].reshape(160, 10)
    )
    assert (stored["labels"][0], rows[0]["label"], rows[3]["part"]) == ("=SUM(1)", "'=SUM(1)", "3")
    assert cli("extract", folders / "spots", "-o", "f.npz").status == 0
    assert np.load("f.npz")["labels"].tolist() == [""] * 10
    cli("extract", folders, "-o", "f.txt").refused(".npz or .csv")


def test_save_then_predict(cli, folders, textures, tmp_path):
    assert cli("run", folders, "--operator", "mdlbp:radii=1,3", "--save", "model").status == 0
    data = texframe.load_dataset(folders)
    rows = cli("predict", "model", folders, "--json").json
    assert [row["label"] for row in rows] == data.labels
    refitted = texframe.TextureClassifier("mdlbp:radii=1,3").fit(data.images, data.labels)
    assert [row["score"] for row in rows] == pytest.approx(refitted.predict_proba(data.images).max(axis=1))
    assert all(row["runner_up"] != row["label"] and row["runner_up_score"] < row["score"] for row in rows)

    Image.fromarray(np.zeros((80, 80), np.uint8)).save("blank.png")
    ran = cli("predict", "model", "gone.png", "blank.png", data.images[0], "--reject", 0.01, "-o", "out.csv")
    ran.refused("1 of 3 images", "gone.png")
    gone, blank, good = read_csv(tmp_path / "out.csv")
    assert (gone["error"], blank["unknown"], blank["label"], good["label"]) == (
        "No such file or directory",
        "True",
        "",
        "ripples",
    )
    assert [row["error"] for row in json.loads(cli("predict", "model", "gone.png", "blank.png", "--json").out)] == [
        gone["error"],
        None,
    ]
    cli("predict", "model", "blank.png", "--reject", 5).refused("between 0 and 1")
    cli("predict", "blank.png", "blank.png").refused("blank.png", "not a texframe model")


def test_segment_writes_an_indexed_png_and_an_overlay(cli, folders, textures):
    cli("run", folders, "--operator", "mdlbp:radii=1,3", "--splitter", "local:n=4", "--save", "model")
    Image.fromarray(np.hstack([textures.images[0], textures.images[10]])).save("wide.png")
    result = cli("segment", "model", "wide.png", "-o", "map.png", "--overlay", "overlay.png", "--json").json
    with Image.open("map.png") as indexed, Image.open("overlay.png") as overlay:
        assert (indexed.mode, indexed.size, overlay.format) == ("P", (160, 80), "PNG")
        assert [result["classes"][indexed.getpixel((x, 40))] for x in (20, 140)] == ["sand", "ripples"]
    assert sum(result["shares"]) == pytest.approx(1)
    cli("segment", "model", "wide.png", "-o", "wide.png").refused("overwrite")
    cli("segment", "model", "wide.png", "-o", "map.png", "--window", 3).refused("at least 7")


def test_compare_ranks_every_combination(cli, folders, tmp_path):
    options = "--operator lbp --operator ltp --splitter none --splitter local:n=4 --strategy is --strategy ts"
    rows = cli("compare", folders, *options.split(), "--json", "-o", "rows.csv").json
    accuracies = [row["accuracy"] for row in rows]
    assert len({(row["operator"], row["splitter"], row["strategy"]) for row in rows}) == len(rows) == 6
    assert (
        accuracies
        == sorted(accuracies, reverse=True)
        == [float(row["accuracy"]) for row in read_csv(tmp_path / "rows.csv")]
    )
    assert [row["p_value"] is None for row in rows] == [True] + [False] * 5
    assert "within chance" in cli("compare", folders, *options.split()).out


def test_names_stay_text_in_the_terminal(cli, tmp_path, textures):
    names = ["[red]", "\x1b[2Jx", ":smile:", os.fsdecode(b"\xff")]
    save_folders(tmp_path / "[b]odd", textures.images[:12], names * 3)
    cli("run", "[b]odd", "--operator", "lbp", "--save", "model")
    text = cli("run", "[b]odd", "--operator", "lbp").out + cli("predict", "model", "[b]odd").out
    assert all(name in text for name in ("[b]odd", "[red]", r"\x1b[2Jx", ":smile:", r"\udcff"))
    assert "\x1b" not in text


def test_a_failed_write_keeps_the_old_file(cli, folders, tmp_path, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    (tmp_path / "f.npz").write_text("old")
    monkeypatch.setattr(np, "savez", fill_the_disk)
    cli("extract", folders, "-o", "f.npz").refused("f.npz", "No space left")
    assert ((tmp_path / "f.npz").read_text(), list(tmp_path.glob(".texframe*"))) == ("old", [])


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_stops_and_leaves_no_partial_file(cli, folders, tmp_path):
    cli("run", folders, "--operator", "lbp", "--save", "model")
    reader = "import sys, time\nclass Endless(texframe.Reader):\n    def read(self, file):\n"
    reader += "        print('reading', file=sys.stderr, flush=True)\n        time.sleep(600)\n"
    install(tmp_path, "endless", reader + "@texframe.hookimpl\ndef texframe_readers(): return {'.slow': Endless}")
    (tmp_path / "a.slow").write_text("pixels")
    (tmp_path / "out").mkdir()
    command = [*TEXFRAME, "predict", "model", "a.slow", "-o", "out/rows.csv"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert "reading\n" in process.stderr
        assert len(list((tmp_path / "out").iterdir())) == 1
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, "Interrupted.\n")
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.skipif(not shutil.which("prlimit"), reason="needs prlimit")
@pytest.mark.parametrize(
    ("options", "words"),
    [(["huge.png"], "over the limit"), (["textures", "--operator", "lbp:points=28:mapping=raw"], "too large")],
)
def test_limits_refuse_before_allocating(options, words, folders, tmp_path):
    huge_png(tmp_path / "huge.png")
    command = ["prlimit", f"--as={2**30}", *TEXFRAME, "extract", *options, "-o", "f.npz"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert words in done.stderr


@pytest.mark.parametrize("arguments", [None, ["--help"], ["--version"], ["plugins"], ["run", "--help"]])
def test_light_commands_import_nothing_heavy(arguments):
    command = ["-c", "import texframe"] if arguments is None else ["-m", "texframe", *arguments]
    done = subprocess.run([sys.executable, "-X", "importtime", *command], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "texframe" in imported
    assert not imported & {"sklearn", "matplotlib", "scipy", "numpy"}


def test_the_shell_completes_component_names():
    words = {"_TEXFRAME_COMPLETE": "complete_bash", "COMP_WORDS": "texframe run --operator lbp+m", "COMP_CWORD": "3"}
    assert subprocess.check_output(TEXFRAME, env=os.environ | words, text=True).split() == [
        "lbp+mdlbp",
        "lbp+mrelbp",
        "lbp+mrlbp",
    ]


def test_an_output_never_replaces_the_folders_own_list(cli, folders):
    (folders / "labels.csv").write_text("path,label")
    cli("extract", folders, "-o", "textures/labels.csv").refused("overwrite")


def test_a_study_goes_on_without_a_writable_cache(cli, folders, monkeypatch):
    monkeypatch.setenv("TEXFRAME_CACHE", str(folders / "sand/00.png"))
    ran = cli("compare", folders, "--operator", "lbp", "--json")
    assert len(ran.json) == 1
    assert "would not resume" in ran.err


def test_a_terminal_that_takes_only_ascii(folders):
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert b"\\xb1" in subprocess.check_output([*TEXFRAME, "run", folders, "--operator", "lbp"], env=environment)


def test_only_the_command_line_speaks_of_flags(cli, folders):
    with pytest.raises(texframe.InputError, match="`train_per_class=10`"):
        texframe.evaluate(folders, texframe.Recipe("lbp"), texframe.Protocol(train_per_class=10))
    cli("run", folders, "--operator", "lbp", "--train-per-class", 10).refused("for --train-per-class 10: ")


def test_the_options_for_lists_reach_every_command(cli, folders, tmp_path):
    rows = [f"{path.stem},{path.parent.name},{int(path.stem) // 2}" for path in folders.glob("*/*")]
    (tmp_path / "list.csv").write_text("\n".join(["Scan,Finding,Board", *rows]))
    options = ["list.csv", "--path-column", "Scan", "--label-column", "Finding"]
    ran = cli("run", *options, "--group", "Board", "--operator", "lbp", "--save", "model")
    assert ran.status == 0
    assert ran.err.startswith("Images: 40\nClasses: 4 (")
    assert "Groups: 20, from the column Board" in ran.err
    assert cli("compare", *options, "--operator", "lbp").status == 0
    assert len(cli("predict", "model", *options, "--json").json) == 40
    for name in ("f.npz", "f.csv"):
        assert cli("extract", *options, "--group", "Board", "-o", name).status == 0
    boards = [row.rpartition(",")[2] for row in rows]
    assert np.load("f.npz")["groups"].tolist() == [row["group"] for row in read_csv(tmp_path / "f.csv")] == boards


def test_found_masks_apply_only_when_asked_for(cli, folders):
    for path in list(folders.glob("*/*")):
        Image.fromarray(np.indices((80, 80))[0] < 30).save(path.with_stem(f"{path.stem}_mask"))
    for options, pixels in (([], 78 * 78), (["--masks"], 28 * 78)):
        cli("extract", folders, "-o", "f.npz", "--operator", "lbp", "--norm", "none", *options)
        assert np.load("f.npz")["features"].sum(axis=1).tolist() == [pixels] * 40
    assert cli("run", folders, "--operator", "lbp", "--masks", "--save", "model").status == 0
    cli("predict", "model", folders).refused("fitted with masks", "--masks")
    assert len(cli("predict", "model", folders, "--masks", "--json").json) == 40
