"""The registry, discovery, the conformance checks and new plugins."""

import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest

import texframe
from texframe import InputError, testing
from texframe.cli.scaffold import TEMPLATES
from texframe.core.discovery import discover
from texframe.hookspecs import STEPS

IMAGE = np.random.default_rng(0).integers(0, 256, (30, 30), np.uint8)
BUILT_IN = [
    (entry.kind, entry.name)
    for entry in texframe.get_registry().entries()
    if entry.package.startswith("texframe ") and entry.kind in STEPS and entry.name != "neural"  # has its own tests
]


@pytest.mark.parametrize(
    ("kind", "name"), [*BUILT_IN, ("operator", "ltp:threshold=0.2sd:coding=split+var+clbp:despike=true")]
)
def test_built_ins_conform(kind, name):
    getattr(testing, f"check_{kind}")(name)


@pytest.mark.parametrize(
    ("kind", "typed", "canonical"),
    [
        ("operator", " mdlbp : radii=1, 3 : points=8 + clbp", "mdlbp:radii=1,3+clbp"),
        ("operator", "ltp:threshold=1e+1+lbp:radii=1.5", "ltp:threshold=10.0+lbp:radii=1.5"),
        ("selector", "ga:swaps=False:features=40%", "ga:swaps=false"),
        ("classifier", "trees:max_depth=3:criterion=entropy", "trees:criterion=entropy:max_depth=3"),
        ("splitter", "None", "none"),
    ],
)
def test_specs_have_one_canonical_form(registry, kind, typed, canonical):
    assert registry.spec(kind, typed) == registry.spec(kind, registry.create(kind, typed)) == canonical


def test_registries_are_independent():
    first, second = texframe.Registry(), texframe.Registry()
    first.register("classifier", "forest", RandomForestClassifier)
    assert (first.names("classifier"), second.names("classifier"), first.names("operator")) == (["forest"], [], [])
    assert first.create("classifier", "forest:n_estimators=7").n_estimators == 7
    assert "forest" not in texframe.get_registry().names("classifier")
    with pytest.raises(InputError, match="replace=True"):
        first.register("classifier", "forest", DummyClassifier)
    first.register("classifier", "forest", DummyClassifier, replace=True)
    assert isinstance(first.create("classifier", "forest"), DummyClassifier)


def install(folder, name, source):
    (folder / f"{name}.py").write_text(f"import texframe\n{source}")
    (info := folder / f"{name}-1.0.dist-info").mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[texframe]\n{name} = {name}\n")


def test_broken_plugins_stop_nothing_else(tmp_path, monkeypatch):
    hook = "@texframe.hookimpl\ndef {}({}):\n    return {}\n"
    sources = {
        "crashing": ("import no_such_module", "No module named 'no_such_module'"),
        "quitting": ("raise SystemExit(3)", "SystemExit"),
        "misspelt": (hook.format("texframe_operator", "", "{}"), "Did you mean 'texframe_operators'"),
        "unmarked": ("def texframe_operators(): ...", "@texframe.hookimpl"),
        "arguments": (hook.format("texframe_operators", "config", "{}"), "config"),
        "listing": (hook.format("texframe_splitters", "", "[1]"), "texframe_splitters failed"),
        "rival": (
            hook.format("texframe_operators", "", "{'lbp': 'os:nothing', 'late': 'os:nothing'}"),
            "'lbp' is provided by",
        ),
    }
    for name, (source, _) in sources.items():
        install(tmp_path, name, source)
    monkeypatch.syspath_prepend(tmp_path)
    registry = discover(entry_points(group="texframe"))
    for name, (_, reason) in sources.items():
        assert any(f"{name} 1.0" in problem and reason in problem for problem in registry.load_errors), name
    assert registry.create("operator", "mdlbp").bins == [1000]
    for name, message in (("lbp", "TEXFRAME_BLOCK"), ("late", "importing operator 'late' from rival 1.0")):
        with pytest.raises(InputError, match=message):
            registry.create("operator", name)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "TEXFRAME_BLOCK": "Rival, quitting"}
    done = subprocess.run(
        [sys.executable, "-m", "texframe", "plugins", "lbp"],
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    assert (done.stderr.count("Problem: "), "rival" in done.stderr, "neighbourhood" in done.stdout) == (5, False, True)


def test_plugins_explains_a_component(cli):
    (details,) = cli("plugins", "rings", "--json").json
    assert details["package"].startswith("texframe-example")
    assert details["parameters"] == [
        {"name": "n", "type": "a whole number from 1 up to 100", "default": "3", "help": "The number of rings."}
    ]
    cli("plugins", "ring").refused("Did you mean 'rings'")


@dataclass
class Quarters(texframe.PatternOperator):
    shift: int = 6
    margin, bins, tileable = 0, (4,), True

    def codes(self, image):
        return [image >> self.shift]


@pytest.mark.parametrize("splitter", [None, "local:n=4"])
@pytest.mark.parametrize(
    ("dtype", "code"),
    [("u1", 4), ("u2", 60000), ("u4", 2**32 - 1), ("i8", -1), ("i8", 2**32), ("i1", -128), (">u2", 256)],
)
def test_codes_out_of_range_are_an_error_that_names_the_operator(dtype, code, splitter):
    class Wild(Quarters):
        def codes(self, image):
            codes = np.zeros(image.shape, dtype)
            codes[-1, -1] = code
            return [codes]

    with pytest.raises(InputError, match=r"Wild\(shift=6\) returned codes from .* outside 0 to 3"):
        texframe.extract([IMAGE], Wild(), splitter=splitter)


@pytest.mark.parametrize(
    "arrange", [lambda codes: codes[::-1].copy()[::-1], np.asfortranarray, lambda codes: codes.astype(int)]
)
def test_codes_in_any_layout_are_counted(arrange):
    class Arranged(Quarters):
        def codes(self, image):
            return [arrange(image >> 6)]

    assert texframe.extract([IMAGE], Arranged(), norm="none")[0].tolist() == np.bincount(IMAGE.ravel() >> 6).tolist()


class Misshapen(Quarters):
    margin = 1


class Random(Quarters):
    def codes(self, image):
        return [np.random.default_rng().integers(4, size=image.shape)]


class Unsafe(Quarters):
    def codes(self, image):
        self.scratch = image
        time.sleep(0.002)
        return [np.resize(self.scratch >> 6, image.shape)]


class Writing(Quarters):
    def codes(self, image):
        image >>= 6
        return [image]


class Global(Quarters):
    def codes(self, image):
        return [image > image.mean()]


class Unpicklable(Quarters):
    def validate(self):
        self.helper = lambda: None


class Forgetful(Quarters):
    def __init__(self, shift: int = 6):
        self.shift = shift + 1


class FarSighted(Quarters):
    tileable = False

    def codes(self, image):
        return [np.roll(image, -3, axis=0) >> 6]


class CentreBlind(Quarters):
    takes_centre = True

    def codes(self, image, centre=None):
        return [image >> 6]


class CentreConfused(CentreBlind):
    def codes(self, image, centre=None):
        return [image >> (6 if centre is None else 7)]


class WithoutCentre(Quarters):
    takes_centre = True


class StackMixing(Quarters):
    takes_stacks, tileable = True, False

    def codes(self, image):
        return [image > image.mean()]


class Unsummable(Quarters):
    needs_means = True

    def sums(self, image, counted):
        return [int(image.max())]

    def codes(self, image, means):
        return [image >> 6]


class Homonymous(Quarters):
    def bin_names(self, histogram):
        return ["same"] * 4


class Secretive(Quarters):
    def fit(self, samples, labels, seed):
        self.count_, self.level = len(samples), samples[0].pixels().mean()

    def codes(self, image):
        return [image > self.level]


class Amnesic(Quarters):
    def fit(self, samples, labels, seed):
        self.level = 5


class MaskIgnoring(texframe.Descriptor):
    feature_names = ("mean",)

    def describe(self, image, mask):
        return [image.mean()]


class Peeking(texframe.Operator):
    feature_names = ("mean",)

    def dense_map(self, samples):
        return texframe.VectorMap(samples, samples[0].planes[0].mean().reshape(1, 1, 1, 1))


class Overflowing(texframe.Splitter):
    n_parts = 2

    def assign(self, y, x, shape):
        return y % 3


class TileBound(Overflowing):
    def assign(self, y, x, shape):
        return (y > y.mean()).astype(int)


class Moody(SelectKBest):
    def _get_support_mask(self):
        return np.random.default_rng().random(self.n_features_in_) < 0.5


@pytest.mark.parametrize(
    ("kind", "broken", "reason"),
    [
        ("operator", Misshapen, "shape"),
        ("operator", Random, "not deterministic"),
        ("operator", Unsafe, "not thread-safe"),
        ("operator", Writing, "read-only"),
        ("operator", Global, "not tileable"),
        ("operator", Unpicklable, "cannot be pickled"),
        ("operator", Forgetful, "does not rebuild"),
        ("operator", FarSighted, "zeros outside a mask change its codes"),
        ("operator", CentreBlind, "ignores the centre"),
        ("operator", CentreConfused, "itself as the centre"),
        ("operator", WithoutCentre, "unexpected keyword argument 'centre'"),
        ("operator", StackMixing, "depend on the other images"),
        ("operator", Unsummable, "do not add up"),
        ("operator", Homonymous, "same name"),
        ("operator", Secretive, "learns more than"),
        ("operator", Amnesic, "end in an underscore"),
        ("operator", MaskIgnoring, "zeros outside a mask for texture"),
        ("operator", Peeking, "pixels outside a mask change"),
        ("operator", Overflowing, "is no operator"),
        ("splitter", Overflowing, "from 0 to 1"),
        ("splitter", TileBound, "tile's parts differ"),
        ("selector", Moody, "disagrees"),
        ("classifier", DummyClassifier, "does not learn"),
        ("classifier", SelectKBest, "needs the methods fit and predict"),
    ],
)
def test_the_checks_catch_broken_components(registry, kind, broken, reason):
    registry.register(kind, "broken", broken)
    with pytest.raises(AssertionError, match=reason):
        getattr(testing, f"check_{kind}")("broken", registry=registry)


def test_a_plain_operator_passes_the_checks(registry):
    registry.register("operator", "quarters", Quarters)
    testing.check_operator("quarters:shift=7", registry=registry)


@pytest.mark.parametrize("kind", TEMPLATES)
def test_a_new_plugin_installs_passes_its_test_and_works_by_name(kind, cli, folders, tmp_path):
    assert cli("new-plugin", "my-idea", "--kind", kind).status == 0
    cli("new-plugin", "my-idea").refused("already exists")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}

    def python(*arguments):
        done = subprocess.run([sys.executable, "-m", *arguments], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    python("pip", "install", "--no-deps", "--no-build-isolation", "--no-index", "--target", "site", "./my-idea")
    assert "2 passed" in python("pytest", "my-idea")
    if kind == "reader":
        assert "my-idea" in python("texframe", "plugins", ".myidea")
        return
    recipe = ["--operator", "mdlbp", f"--{TEMPLATES[kind].kind}", "my-idea"]
    assert "my-idea" in python("texframe", "run", "textures", *recipe, "--save", "model", "--report", "r.html")
    assert python("texframe", "predict", "model", "textures/ripples").count("\nripples") >= 9


@pytest.mark.parametrize("arguments", [["../up"], ["2d"], ["lbp"], ["builtin"], ["fine", "--kind", "filter"]])
def test_unusable_plugin_names_write_nothing(cli, tmp_path, arguments):
    cli("new-plugin", *arguments).refused(arguments[-1])
    assert not list(tmp_path.iterdir())


def test_the_core_names_no_built_in():
    """Outside the papers' studies, and examples in messages. import-linter keeps it from importing one."""
    core, names = Path(texframe.__file__).parent, "|".join(name for _, name in BUILT_IN)
    sources = [path for path in core.rglob("*.py") if "papers" not in path.parts]
    assert [
        path.name for path in sources if re.search(rf'(?<!`)"({names})[":+](?!.*``)', path.read_text("utf-8"))
    ] == []


class Heights(texframe.Reader):
    def read(self, file):
        return np.loadtxt(file.path, ndmin=2)


def test_a_plugin_adds_a_format(registry, tmp_path, monkeypatch):
    registry.register("reader", ".heights.txt", Heights)
    monkeypatch.setattr("texframe.data.reading.get_registry", lambda: registry)
    np.savetxt(file := tmp_path / "a.Heights.TXT", IMAGE)
    np.testing.assert_array_equal(texframe.extract(texframe.load_dataset(tmp_path).images), texframe.extract([IMAGE]))
    for pixels, reason in ((IMAGE.T, "other pixels"), (IMAGE, "half a file")):
        with pytest.raises(AssertionError, match=reason):
            testing.check_reader(file, pixels)


def test_named_recipes_give_the_choices_that_are_left_open(registry, textures, cli, folders):
    registry.register("recipe", "quick", texframe.Recipe("ltp", classifier="knn", colour="channels"))
    specs = texframe.evaluate(textures, texframe.Recipe(classifier="lda", base="quick"), registry=registry).specs
    assert [specs[name] for name in ("operator", "classifier", "colour", "copies")] == [
        "ltp",
        "lda",
        "channels",
        "none",
    ]
    rows = cli("compare", folders, "--recipe", "patterns", "--recipe", "classic", "--operator", "lbp", "--json").json
    assert {(row["recipe"], row["operator"], row["classifier"]) for row in rows} == {
        ("patterns", "lbp", "lda"),
        ("classic", "lbp", "knn"),
    }
    cli("run", folders, "--recipe", "pattern").refused("Did you mean 'patterns'")
    assert "mrelbp" in cli("plugins", "patterns").out


def test_importing_and_using_texframe_changes_no_process_wide_state():
    script = """
import warnings, sklearn.svm, sklearn.feature_selection, sklearn.metrics, deap.tools, PIL.Image, tifffile
def state(): return list(warnings.filters), PIL.Image.MAX_IMAGE_PIXELS
warnings.simplefilter("error", UserWarning)
before = state()
import texframe
[entry.load() for entry in texframe.get_registry().entries() if entry.package.startswith("texframe ")]
images = texframe.load_dataset().images[:30]
for classifier in "svm", "linear-svm":
    fitted = texframe.TextureClassifier("mrlbp", classifier=classifier, n_jobs=1).fit(images, range(30))
    assert fitted.score(images, range(30)) == 1
assert state() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@dataclass
class Stored(Quarters):
    place: str = ""
    anything: object = None


@pytest.mark.parametrize(
    "text", [r"C:\nets\a", "host:80", "a:b", "a:b=c", "a+b", 'say "x"', '"', " spaced ", "12", "1,2", "none", "a:"]
)
def test_any_text_can_be_written_in_a_spec(text, registry):
    registry.register("operator", "stored", Stored)
    joined = texframe.Joined([Stored(place=text, anything=text), registry.create("operator", "lbp")])
    assert registry.create("operator", registry.spec("operator", joined, complete=True)) == joined


def test_a_windows_path_needs_no_quotes(registry):
    registry.register("operator", "stored", Stored)
    assert registry.create("operator", r"stored:place=C:\nets\a:shift=5") == Stored(5, r"C:\nets\a")


@pytest.mark.parametrize("value", [np.ones(3), {"a": 1}, len, ("a+b", "c"), ((1, 2), (3, 4))])
def test_a_value_that_no_spec_holds_is_not_saved(value, registry, textures, tmp_path):
    registry.register("operator", "stored", Stored)
    fitted = texframe.TextureClassifier(Stored(anything=value), registry=registry).fit(textures.images, textures.labels)
    with pytest.raises(InputError, match=r"cannot hold the \w+ in its parameter anything"):
        texframe.save_model(fitted, tmp_path / "model")
    assert not list(tmp_path.iterdir())
