"""The studies of the two papers, and the pages that explain results."""

import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import save_folders
from PIL import Image
from test_datasets import write_suite

import texframe
from texframe.evaluation.study import Study
from texframe.models.recipe import resolve_all
from texframe.papers.large_images import study as large_images
from texframe.reports.explanation import telling_patterns


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.sources = set(), "", []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    @property
    def plotted_text(self):
        figures = [base64.b64decode(source.partition(",")[2]) for source in self.sources if "svg" in source[:20]]
        return {element.text for figure in figures for element in ElementTree.fromstring(figure).iter()}


def test_a_report_is_complete_offline_and_keeps_names_as_text(cli, tmp_path, textures):
    names = ["<script>", "[red]", "$x$", "_木\x07"]
    labels = [names[at // 10] for at in range(40)]
    labels[0] = names[1]  # so that there is an error to show
    save_folders(tmp_path / "data", textures.images, labels)
    ran = cli(
        "run", "data", "--operator", "mdlbp:radii=1,3", "--selector", "ga", "--report", "r.html", "--figures", "plots"
    )
    assert (ran.status, [line.partition(":")[0] for line in ran.err.splitlines()]) == (0, ["Images", "Classes"])
    page, shown = Page(tmp_path / "r.html"), {*names[:3], r"_木\x07"}
    assert "script" not in page.tags
    assert all(source.startswith("data:image/") for source in page.sources)
    assert shown <= page.plotted_text
    wanted = [
        "Confusion matrix",
        "Scores by class",
        "00.png",
        "genetic search",
        "telling patterns",
        "texframe run data",
        "scikit-learn 1.",
    ]
    assert [text for text in [*wanted, *shown] if text not in page.text] == []
    assert {path.name for path in (tmp_path / "plots").iterdir()} == {
        f"{name}.{kind}" for name in ("confusion", "search", "patterns") for kind in ("pdf", "png")
    }


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--operator haralick --operator cslbp --splitter rings --strategy concat",
        "--operator ltp --colour opponent --splitter local --strategy is",
    ],
)
def test_comparisons_of_any_operator_have_a_report(cli, folders, tmp_path, options):
    assert cli("compare", folders, *options.split(), "--folds", 2, "--report", "r.html").status == 0
    assert "best" in Page(tmp_path / "r.html").plotted_text


def test_highlights_are_where_the_pattern_is(textures):
    study = Study(textures, resolve_all([texframe.Recipe("lbp:radii=1,2")], textures.images))
    found, names = telling_patterns(study, study.run(texframe.Protocol())[0]), texframe.feature_names("lbp:radii=1,2")
    features = texframe.extract(textures.images, "lbp:radii=1,2").reshape(4, 10, 20).mean(axis=1)
    assert len(found) >= 3
    for label, name, _, sample, hits in found:
        histogram, code = divmod(names.index(name), 10)
        assert textures.labels[10 * features[:, names.index(name)].argmax()] == label
        np.testing.assert_array_equal(
            hits[2:-2, 2:-2], texframe.code_maps(sample, "lbp:radii=1,2")[histogram][2:-2, 2:-2] == code
        )


def test_ga_mdlbp_on_a_stand_in_for_tc12(cli, tmp_path, textures):
    ran = cli(
        "reproduce", "ga-mdlbp", write_suite(tmp_path / "suite", textures), "--quick", "--json", "--report", "r.html"
    )
    rows = ran.json["their_settings"]
    assert [row["n_selected"] for row in rows] == [20, 100, 20, 30, 40, 30, 1000, 200, 300, 400]
    assert all((row["published"], row["norm"], list(row["by_problem"])) == (None, "l2", ["000", "001"]) for row in rows)
    assert (len(ran.json["curve"]), ran.json["our_defaults"][0]["norm"]) == (9, "hellinger")
    assert 0 < len(ran.json["common_bins"]) <= 20
    assert "no published figures" in ran.err
    assert all(text in Page(tmp_path / "r.html").text for text in ("their figure 4", "their figure 6"))


def test_ga_mdlbp_shows_the_published_figures_for_tc10(cli, real_data):
    assert re.search(
        r"mdlbp +1,000 +95\.34 +9", cli("reproduce", "ga-mdlbp", real_data / "Outex_TC_00010", "--quick").out
    )


def test_large_images_on_a_stand_in_for_kylberg(cli, tmp_path, textures, monkeypatch):
    for at, (image, label) in enumerate(zip(textures.images, textures.labels, strict=True)):
        (tmp_path / "data" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(tmp_path / "data" / label / f"{label}1-{'ab'[at % 2]}-p{at:03}.png")
    kept, reproduce = [], large_images.reproduce
    monkeypatch.setattr(
        large_images, "reproduce", lambda *given, **named: kept.append(reproduce(*given, **named)) or kept[0]
    )
    options = "--operator ltp -n 4 --train-per-class 3 --train-per-class 6 --repeats 2 --report r.html --json"
    ran = cli("reproduce", "large-images", "data", *options.split())
    assert len(ran.json) == 2 * (1 + 2 * 5)
    assert {row["classifier"] for row in ran.json} == {"linear-svm", "linear-svm:C=1"}
    assert "Note: 22 configurations" in ran.err
    assert "skipped 6 training images a class" in ran.err
    paths = kept[0].study.dataset.paths
    for draw in next(iter(kept[0].results[3].values())).draws:
        train, test = ({paths[image].rpartition("-")[0] for image in side} for side in draw[:2])
        assert (len(train), len(test), train & test) == (4, 4, set())
    assert "3 images a class, C tuned" in Page(tmp_path / "r.html").plotted_text


@pytest.mark.parametrize("bands", [3, 5])
def test_errors_in_colour_and_multi_band_images_are_shown(cli, tmp_path, textures, bands):
    for at, image in enumerate(textures.images[:20]):
        (tmp_path / f"data/{at % 2}").mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / f"data/{at % 2}/{at}.npy", np.dstack([image] * bands) / 255)
    assert cli("run", "data", "--operator", "lbp", "--colour", "channels", "--report", "r.html").status == 0
    assert any(source.startswith("data:image/jpeg") for source in Page(tmp_path / "r.html").sources)
