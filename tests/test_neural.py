"""The operator neural: with its real default weights, and with tiny networks of the other kinds."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from test_cluster import address  # noqa: F401 (a fixture)

import texframe
from texframe import InputError, Protocol, Sample
from texframe.testing import check_operator
from texframe_neural.operator import Neural

REASON = "the neural extra is not installed"
torch, transformers = (pytest.importorskip(name, reason=REASON) for name in ("torch", "transformers"))

TRANSFORMER = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2, "patch_size": 8, "image_size": 32}
STAGES = {"hidden_sizes": [8, 16, 24, 32], "depths": [1, 1, 1, 1]}
TINY = {
    "dinov2": TRANSFORMER,
    "dinov2_with_registers": TRANSFORMER,
    "vit": TRANSFORMER | {"intermediate_size": 32},
    "convnext": STAGES,
    "convnextv2": STAGES,
    "regnet": STAGES | {"groups_width": 8},
    "resnet": STAGES,
}
SMALL = Neural(size=84)


def save_tiny(folder, kind="dinov2", seed=0):
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(kind, **TINY[kind])
    model = transformers.AutoModel.from_config(config)
    for parameter in model.parameters():  # fresh norms all do the same, and would hide a mix-up
        parameter.data += 0.02 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def passes(monkeypatch):
    """The shape of each picture that any network is shown."""
    from texframe_neural.network import Network

    shapes, run = [], Network.cell_vectors

    def recorded(network, pictures):
        shapes.extend(picture.planes.shape[1:] for picture in pictures)
        return run(network, pictures)

    monkeypatch.setattr(Network, "cell_vectors", recorded)
    return shapes


def photo(height=84, width=84, seed=0):
    field = gaussian_filter(np.random.default_rng(seed).standard_normal((height, width, 3)), (1.5, 1.5, 0.8))
    return (125 + 40 * field / field.std()).clip(5, 245).astype(np.uint8)


def stripes(side, axis):
    """One pixel wide, so that any shrinking leaves a flat grey."""
    return (np.indices((side, side))[axis] % 2 * 120 + 60).astype(np.uint8)


def features(image, operator=SMALL, mask=None):
    return texframe.extract([image], operator, masks=[mask])[0]


def difference(first, second):
    return np.linalg.norm(first - second) / np.linalg.norm(second)


def rgb(image, mask=None):
    return Sample(list(np.moveaxis(image, 2, 0)), mask)


def test_the_default_network_conforms():
    check_operator("neural:size=56")


@pytest.mark.parametrize("kind", TINY)
def test_every_kind_of_network_conforms(kind, tmp_path):
    check_operator(Neural(save_tiny(tmp_path, kind), size=64))


@pytest.mark.parametrize("name", ["facebook/dinov2-small", "microsoft/resnet-18"])
def test_features_are_those_of_a_plain_forward_pass(name):
    operator, image = Neural(name, size=224, precision="float32", device="cpu"), photo(224, 224)
    pixels = ((image / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).astype(np.float32)
    model = transformers.AutoModel.from_pretrained(operator._checkpoint().folder)
    with torch.inference_mode():
        last = model(torch.from_numpy(pixels).permute(2, 0, 1)[None]).last_hidden_state[0].numpy()
    expected = last.mean(axis=(1, 2)) if "resnet" in name else np.concatenate([last[1:].mean(axis=0), last[0]])
    assert difference(features(image, operator)[-len(expected) :], expected) < 1e-4


def test_bfloat16_changes_little():
    half, full = (features(photo(), Neural(size=84, precision=each)) for each in ("bfloat16", "float32"))
    assert 0 < difference(half, full) < 0.05


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@pytest.mark.parametrize("mask", [None, np.tri(84, dtype=bool)], ids=["whole", "masked"])
def test_cuda_agrees_with_the_cpu(mask):
    on_gpu, on_cpu = (features(photo(), Neural(device=each, precision="float32"), mask) for each in ("cuda", "cpu"))
    assert difference(on_gpu, on_cpu) < 0.005


@pytest.mark.parametrize("kind", ["dinov2_with_registers", "vit", "resnet"])
def test_a_layer_is_the_same_whichever_others_are_read(kind, tmp_path):
    model = save_tiny(tmp_path, kind)
    alone, every = Neural(model, layers=2, class_token=False), Neural(model, layers=(4, 2, 1))
    columns = [every.feature_names.index(name) for name in alone.feature_names]
    assert np.allclose(features(photo(), alone), features(photo(), every)[columns], atol=1e-6)


def test_only_the_class_token_is_the_same_in_every_cell():
    cells = SMALL.dense_map([rgb(photo(60, 120))]).vectors[0]
    assert cells.shape == (4, 8, 4 * 384)
    assert (np.ptp(cells, axis=(0, 1)) == 0).tolist() == [name.startswith("class") for name in SMALL.feature_names]


def test_four_turns_make_the_map_turn_with_the_image(tiny):
    operator, image = Neural(tiny, size=48, turns=4, precision="float32"), photo(32, 72)
    upright, turned = (operator.dense_map([rgb(each)]).vectors[0] for each in (image, np.rot90(image)))
    assert np.allclose(np.rot90(upright), turned, atol=1e-4)


DEPTHS = {
    "16 bits": lambda image: image * np.uint16(257),
    "12 bits in 16": lambda image: image * np.uint16(16),
    "10 bits in 16": lambda image: image * np.uint16(4),
    "8 bits in 64": lambda image: image.astype(np.int64),
    "32 bits": lambda image: image * np.uint32(0x01010101),
    "signed 8 bits": lambda image: (image - np.int16(128)).astype(np.int8),
    "signed 16 bits": lambda image: (image * np.int32(257) - 32768).astype(np.int16),
    "0 to 1": lambda image: image / 255,
    "halves": lambda image: (image / 255).astype(np.float16),
    "-1 to 1": lambda image: image / np.float32(127.5) - 1,
    "floats to 255": lambda image: image.astype(np.float32),
}


@pytest.mark.parametrize("depth", DEPTHS)
def test_the_depth_of_pixel_hardly_matters(depth):
    assert difference(features(DEPTHS[depth](photo())), features(photo())) < 0.04


@pytest.mark.parametrize(("offset", "gain"), [(1000, 1e-3), (0, 1e-9), (-8e307, 6e305)])
def test_texture_shows_in_any_units(offset, gain):
    images = photo(seed=0), photo(seed=1), stripes(84, 0)
    one, alike, other = (features(image * gain + offset) for image in images)
    assert difference(other, one) > 2 * difference(alike, one) > 0


def test_levels_replace_the_guess():
    dark = photo() // 8
    assert np.array_equal(features(dark * np.uint16(16), Neural(size=84, levels=(0, 4080))), features(dark))


@pytest.mark.parametrize("side", [84, 500])
@pytest.mark.parametrize("outside", [1e6, np.nan])
def test_nothing_outside_a_mask_changes_a_feature(side, outside):
    image, mask = photo(side, side) / 255, np.tri(side, k=-side // 3, dtype=bool)
    changed = np.where(mask[..., None], image, outside)
    assert np.array_equal(features(image, mask=mask), features(changed, mask=mask))


def test_a_transformer_sees_a_masked_region_much_as_it_sees_a_crop():
    image, mask = photo(168, 168), np.zeros((168, 168), bool)
    mask[42:126, 42:126] = True
    crop, operator = features(image[42:126, 42:126]), Neural(size=168)
    on_grey = np.where(mask[..., None], image, np.uint8(125))
    assert difference(features(image, operator, mask), crop) < 0.7 * difference(features(on_grey, operator), crop)


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (3000, 2), (900, 900)])
def test_odd_shapes_and_a_mask_of_one_pixel(shape, tiny, passes):
    image, mask = np.full(shape, 90, np.uint8), np.zeros(shape, bool)
    mask[-1, -1] = True
    assert np.isfinite([features(image, Neural(tiny, size=64), each) for each in (None, mask)]).all()
    assert max(height * width for height, width in passes) <= 1.5 * 64**2


@pytest.mark.parametrize("corner", [None, 150])
def test_shrinking_does_not_erase_a_fine_texture(corner):
    mask = corner and np.pad(np.ones((corner, corner), bool), (0, 2000 - corner))
    shading = [photo(50, 50, seed)[..., 0].repeat(40, axis=0).repeat(40, axis=1) // 4 for seed in (0, 1)]
    images = [each + stripes(2000, axis) for axis in (0, 1) for each in shading]

    def nearest(crops):
        vectors = texframe.extract(images, Neural(size=84, crops=crops), masks=[mask] * 4)
        return [np.argsort([difference(other, one) for other in vectors])[1] for one in vectors]

    assert nearest(crops=3) == [1, 0, 3, 2]  # the same stripes
    assert nearest(crops=0) == [2, 3, 0, 1]  # the same shading


def test_parts_come_from_one_pass(tiny, passes):
    parts = texframe.extract([photo()], Neural(tiny, size=84), splitter="local:n=16")
    assert len(passes) == 1
    assert len(np.unique(parts.reshape(16, -1), axis=0)) == 16


def test_a_scene_is_computed_lazily_and_each_tile_once(tiny, passes):
    cells = Neural(tiny, size=64).scene_map(rgb(photo(256, 400)), (64, 64)).vectors
    assert (cells.shape, passes) == ((1, 32, 50, 128), [])
    corner = cells[:, :3, :3]
    assert len(passes) == 1
    with ThreadPoolExecutor(4) as pool:
        rows = [list(pool.map(lambda x, y=y: cells[:, y : y + 4, x : x + 5], range(0, 50, 5))) for y in range(0, 32, 4)]
    assert len(passes) == 5 * 8
    whole = np.concatenate([np.concatenate(row, axis=2) for row in rows], axis=1)
    assert np.array_equal(whole, cells[:, :, :])
    assert np.array_equal(whole[:, :3, :3], corner)


def test_a_scene_has_its_cells_in_place_and_at_the_training_scale(tiny):
    operator, scene = Neural(tiny, size=64, layers=1, class_token=False), np.full((48, 600, 3), 100, np.uint8)
    plain = operator.scene_map(rgb(scene.copy()), (128, 128)).vectors[:, :, :]
    scene[18:30, 403:413] = 255
    change = np.linalg.norm(operator.scene_map(rgb(scene), (128, 128)).vectors[:, :, :] - plain, axis=3)[0]
    assert change.shape == (3, 38)
    assert np.unravel_index(change.argmax(), change.shape) == (1, 25)


def test_a_saved_model_predicts_and_segments(textures, tmp_path):
    fitted = texframe.TextureClassifier("neural:size=112", classifier="lda").fit(textures.images, textures.labels)
    texframe.save_model(fitted, tmp_path / "model.tfm")
    model, side = texframe.load_model(tmp_path / "model.tfm"), len(textures.images[0])
    assert model.predict(textures.images[::10]).tolist() == list(textures.labels[::10])
    mosaic = np.hstack([np.tile(textures.images[at], (2, 2)) for at in (0, 10)])
    mask = np.indices(mosaic.shape)[0] < side * 0.7
    found = texframe.segment(model, mosaic, mask=mask)
    truth = np.repeat([found.classes.index(textures.labels[at]) for at in (0, 10)], 2 * side)
    assert (found.labels == truth)[mask].mean() > 0.9


def test_the_hybrid_works_in_every_command_and_runs_the_network_once(cli, folders, textures, passes):
    Image.fromarray(np.hstack(textures.images[::10])).save("large.png")
    rows = cli("compare", folders, "--recipe", "patterns", "--recipe", "neural", "--recipe", "hybrid", "--json").json
    assert {row["recipe"]: row["n_features"] for row in rows} == {"patterns": 1300, "neural": 1536, "hybrid": 2836}
    assert (min(row["accuracy"] for row in rows) > 0.95, len(passes)) == (True, 40)
    assert cli("run", folders, "--recipe", "hybrid", "--json").json["accuracy"] > 0.95
    assert len(passes) == 40
    assert cli("run", folders, "--recipe", "hybrid", "--save", "m", "--report", "r.html").status == 0
    assert all(row["label"] == row["true_label"] for row in cli("predict", "m", folders, "--json").json)
    assert min(cli("segment", "m", "large.png", "-o", "map.png", "--json").json["shares"]) > 0.15


def test_the_hybrid_on_a_cluster(address, cli, folders, monkeypatch):  # noqa: F811
    monkeypatch.setenv("TEXFRAME_CACHE_MB", "0")
    command = "run", folders, "--recipe", "hybrid", "--train-per-class", "3", "--json"
    local, remote = cli(*command).json, cli(*command, "--scheduler", address).json
    assert (remote["confusion"], remote["fitted"]) == (local["confusion"], local["fitted"])


def test_a_model_refuses_weights_that_changed_or_moved(cli, folders, tmp_path, capsys):
    folder, image = save_tiny(tmp_path / "net"), next(folders.rglob("*.png"))
    assert cli("run", folders, "--recipe", "neural", "--operator", "neural:model=net", "--save", "m.tfm").status == 0
    assert cli("predict", "m.tfm", image).status == 0
    save_tiny(folder, seed=1)
    capsys.readouterr()
    cli("predict", "m.tfm", image).refused("other weights", "net")
    shutil.move(folder, "elsewhere")
    cli("predict", "m.tfm", image).refused("no folder net")


def test_the_hash_is_the_same_for_a_copy_of_the_hub_files(tmp_path):
    shutil.copytree(Neural()._checkpoint().folder, tmp_path / "copy")
    assert Neural(str(tmp_path / "copy")).weights_hash == Neural().weights_hash


def test_weights_that_change_under_a_loaded_network_are_noticed(tmp_path):
    operator = Neural(save_tiny(tmp_path))
    features(photo(), operator)
    save_tiny(tmp_path, seed=1)
    with pytest.raises(InputError, match="have changed since"):
        features(photo(seed=1), operator)


def test_damaged_and_incomplete_weights_are_refused(tmp_path):
    config, weights = tmp_path / "config.json", tmp_path / "model.safetensors"
    save_tiny(tmp_path)
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 5}))
    with pytest.raises(InputError, match="is missing"):
        features(photo(), Neural(str(tmp_path)))
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(InputError, match="cannot load the network"):
        features(photo(), Neural(str(tmp_path)))


def test_other_files_that_the_configuration_names_are_not_used(tmp_path):
    config, marker = tmp_path / "config.json", tmp_path / "ran"
    save_tiny(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(marker)!r}, 'w').close()")
    own = {
        "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"},
        "transformers_weights": "own.safetensors",
    }
    config.write_text(json.dumps(json.loads(config.read_text()) | own))
    assert len(features(photo(), Neural(str(tmp_path)))) == 128
    assert not marker.exists()


def test_a_missing_device_is_named(tiny):
    device = "mps" if torch.cuda.is_available() else "cuda"
    with pytest.raises(InputError, match=f"no {device} device"):
        features(photo(), Neural(tiny, device=device))


def test_a_pass_takes_one_thread_and_leaves_the_settings_alone(tmp_path, capfd):
    def settings():
        with ThreadPoolExecutor(1) as pool:
            in_new_thread = pool.submit(torch.get_num_threads).result()
        return torch.get_num_threads(), in_new_thread, torch.is_grad_enabled(), transformers.logging.get_verbosity()

    operator, before, threads = Neural(save_tiny(tmp_path), layers=1), settings(), set()
    capfd.readouterr()
    operator.loaded().model.register_forward_hook(lambda *_: threads.add(torch.get_num_threads()))
    texframe.extract([photo(seed=seed) for seed in range(4)], operator, n_jobs=2)
    features(photo(), operator)
    assert (threads, settings(), capfd.readouterr().err) == ({1}, before, "")


def test_few_photographs_of_materials(real_data):
    protocol = Protocol(train_per_class=5, repeats=10, duplicates="exact")
    assert texframe.evaluate(real_data / "KTH-TIPS", "hybrid", protocol).accuracy > 0.965
