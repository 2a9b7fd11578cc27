"""Copies share a fold wherever folds are made, and the result says so."""

import io

import numpy as np
import pytest
from conftest import save_folders
from PIL import Image
from scipy.ndimage import gaussian_filter

import texframe
from texframe import Dataset, InputError, Protocol, Recipe


def surfaces(count, side=160):
    """Each with a texture of its own, so that a classifier recognises it again."""
    rng = np.random.default_rng(0)
    fields = [gaussian_filter(rng.normal(size=(side, side)), rng.uniform(0.7, 4, 2)) for _ in range(count)]
    fields = [np.abs(each / each.std() - rng.normal()) ** rng.uniform(0.5, 1.5) for each in fields]
    fields = [each / each.std() + rng.normal(0, rng.uniform(0, 0.25), each.shape) for each in fields]
    return [(40 + 35 * each).clip(0, 255).astype(np.uint8) for each in fields]


def as_jpeg(image, side=None):
    Image.fromarray(image).resize((side or len(image),) * 2).save(file := io.BytesIO(), "JPEG", quality=90)
    return np.asarray(Image.open(file))


COPIES = {
    "resaved": lambda wide: as_jpeg(wide[:128, :128], 120),
    "turned": lambda wide: np.rot90(wide[:128, :128][::-1]),
    "overlapping": lambda wide: wide[16:144, 32:],
    "deeper": lambda wide: wide[:128, :128] * np.uint16(100) + 7,
}


def with_copies(kind, count=60):
    wide, labels = surfaces(count), np.random.default_rng(1).permutation(np.arange(count) % 2).tolist()
    return Dataset([each[:128, :128] for each in wide] + list(map(COPIES[kind], wide)), labels * 2)


@pytest.mark.parametrize("kind", COPIES)
def test_meaningless_labels_score_about_chance(kind):
    dataset, recipe = with_copies(kind), Recipe("mdlbp+clbp", classifier="knn")
    honest, flattered = (texframe.evaluate(dataset, recipe, Protocol(duplicates=each)) for each in ("near", "exact"))
    assert (honest.to_dict()["n_groups"], flattered.to_dict()["n_groups"]) == (60, 120)
    assert honest.accuracy < 0.65 < flattered.accuracy
    assert all(set(draw.train % 60).isdisjoint(draw.test % 60) for draw in honest.draws)


def test_tuning_gets_the_copies_groups():
    class Recorder(texframe.get_registry().entry("classifier", "knn").load()):
        def fit(self, X, y, groups=None):
            seen.append(groups)
            return super().fit(X, y, groups)

    seen, dataset = [], with_copies("turned", 10)
    texframe.TextureClassifier("lbp", classifier=Recorder()).fit(dataset.images, dataset.labels)
    assert seen[0][:10].tolist() == seen[0][10:].tolist()
    assert all(set(np.unique(groups, return_counts=True)[1]) == {2} for groups in seen)
    assert texframe.duplicate_groups(dataset.images).tolist() == [*range(10)] * 2


@pytest.mark.parametrize("colour", ["grey", "channels"])
def test_one_file_under_several_masks_is_one_group_and_no_conflict(colour):
    left = np.indices((160, 160))[1] < 80
    dataset = Dataset(surfaces(6) * 2, [0] * 6 + [1] * 6, masks=[left] * 6 + [~left] * 6)
    result = texframe.evaluate(dataset, Recipe("lbp", colour=colour)).to_dict()
    assert (result["n_groups"], result["conflicts"]) == (6, [])


def test_copies_with_different_labels_are_named(cli, tmp_path):
    images = surfaces(8)
    save_folders(tmp_path / "data", [*images, as_jpeg(images[0])], [*"aaaabbbb", "b"])
    ran = cli("run", "data", "--operator", "lbp", "--json", "--report", "r.html")
    assert ran.json["conflicts"] == [["data/a/00.png", "data/b/08.png"]]
    assert "data/a/00.png (a) and data/b/08.png (b)" in ran.err


def test_copies_across_a_given_split_are_counted_and_left_out_of_a_second_accuracy():
    data = with_copies("turned", 40)
    result = texframe.evaluate(
        data.subset(range(20)).tested_on(data.subset(range(50, 80))), Recipe("mdlbp", classifier="knn")
    )
    assert result.to_dict()["duplicates"] == 10
    assert result.hits[0][:10].all()
    assert result.to_dict()["accuracy_without_duplicates"] == result.hits[0][10:].mean() < result.accuracy


def test_too_few_groups_offer_a_way_on(cli, tmp_path):
    images = surfaces(4)
    save_folders(tmp_path / "copied", [images[0], images[0].T, *images[1:3]], "aabb")
    cli("run", "copied", "--operator", "lbp").refused("class 'a' is too small", "--duplicates exact")
    assert cli("run", "copied", "--operator", "lbp", "--duplicates", "exact").status == 0
    with pytest.raises(InputError, match=r"class 0 is too small.*`group=none`"):
        texframe.evaluate(Dataset(images, [0, 0, 1, 1], ["x", "x", "y", "z"]), Recipe("lbp"))
    cli("run", "copied", "--duplicates", "all").refused("duplicates must be one of near, exact")


def test_copies_in_training_do_not_make_familiar_images_unknown():
    data = texframe.load_dataset().subset(range(240))
    images, labels = data.images[::2], data.labels[::2]
    model = texframe.TextureClassifier().fit([*images, *map(as_jpeg, images)], labels * 2).model_
    assert 0.01 < np.mean([each.unknown for each in model.predictions(data.images[1::2], reject=0.05)]) < 0.12
