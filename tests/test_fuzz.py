"""Whatever the readers are fed, they give a result or a clear error."""

import json
import random
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from test_datasets import write_suite
from test_images import WRITERS

import texframe
from texframe import InputError

PIECES = [
    *(bytes([byte]) for byte in b',;:=+%"\n\r\t\0\\/ .-019e\xff'),
    b"nan",
    b"inf",
    b"1e999",
    b"9" * 30,
    b"none",
    b"true",
    b"\xc2\xb2",
    b"path",
]
SPECS = {
    "operator": ["mdlbp:radii=1,3:points=8", "ltp:threshold=0.5sd:coding=split+clbp", "mrelbp:radii=2,4+var:levels=9"],
    "splitter": ["local:n=9"],
    "selector": ["ga:features=40%:preset=paper:swaps=true", "mrmr:features=3"],
    "classifier": ["svm:C=1e+3:kernel=rbf", "knn:k=3"],
}
IMAGE = np.random.default_rng(0).integers(0, 256, (40, 40), np.uint8)


def mutants(data, count):
    rng = random.Random(len(data))
    for _ in range(count):
        mutant = bytearray(data)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(mutant) + 1)
            mutant[at : at + rng.choice([0, 1, 1, 4])] = rng.choice([b"", *PIECES])
        yield bytes(mutant)


def refusals(attempt, inputs):
    """How many inputs got a clear error. Any other exception fails the test."""
    accepted, inputs = 0, list(inputs)
    for each in inputs:
        with suppress(InputError):
            attempt(each)
            accepted += 1
    return len(inputs) - accepted


@pytest.mark.parametrize(("kind", "spec"), [(kind, spec) for kind in SPECS for spec in SPECS[kind]])
def test_specs(kind, spec):
    registry = texframe.get_registry()

    def use(mutant):
        text = mutant.decode("latin-1")
        canonical = registry.spec(kind, registry.create(kind, text))
        assert registry.spec(kind, canonical) == canonical
        if kind in ("operator", "splitter"):
            texframe.extract([IMAGE], **{kind: text})

    assert refusals(use, mutants(spec.encode(), 1000)) > 500


@pytest.mark.parametrize("name", ["list.csv", "problems.txt", "000/classes.txt", "000/train.txt"])
def test_lists(name, tmp_path, textures):
    write_suite(tmp_path, textures)
    (tmp_path / "list.csv").write_text(
        'path,label,split,mask\nimages/000000.bmp,"a",train,\nimages/000001.bmp,b,test,\n'
    )

    def use(mutant):
        (tmp_path / name).write_bytes(mutant)
        dataset = texframe.load_dataset(tmp_path / name if name == "list.csv" else tmp_path)
        texframe.extract(dataset.images[:2], "lbp")

    assert refusals(use, mutants((tmp_path / name).read_bytes(), 400)) > 100


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", ["grey.png", "grey.bmp", "grey.gif", "lzw.tif", "48-bit.png", "twelve.pgm", "sun.ras", "array.npy"]
)
def test_image_headers(name, tmp_path):
    WRITERS[name](tmp_path / name)
    data = (tmp_path / name).read_bytes()

    def use(head):
        (tmp_path / name).write_bytes(head + data[40:])
        texframe.extract([tmp_path / name], "lbp")

    assert refusals(use, mutants(data[:40], 100)) > 10


def use_model(path):
    assert len(list(texframe.load_model(path).predictions([IMAGE], reject=0.1))) == 1


@pytest.mark.parametrize("name", ["svm", "lda"])
def test_model_files(name, tmp_path):
    source, path = Path(__file__).with_name("data") / f"format-1-{name}.tfm", tmp_path / "model"
    with zipfile.ZipFile(source) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}

    def use_bytes(data):
        path.write_bytes(data)
        use_model(path)

    def use_member(change):
        with zipfile.ZipFile(path, "w") as archive:
            for member, data in (members | change).items():
                archive.writestr(member, data)
        use_model(path)

    manifest, values = json.loads(members["model.json"]), [None, -1, 0, 1e308, 10**30, "", "x", [], [[]], [1, 2], {}]
    edited = [manifest | {key: value} for key in manifest for value in values]
    edited += [
        manifest | {part: manifest[part] | {key: value}}
        for part in ("rule", "recipe")
        for key in manifest[part]
        for value in values
    ]
    swapped = [{member: members[other]} for member in members for other in members]
    assert refusals(use_bytes, mutants(source.read_bytes(), 200)) > 150
    assert refusals(use_member, [*({"model.json": json.dumps(each)} for each in edited), *swapped]) > 150
