"""How the operator neural finds its files, and what it says when it cannot. No network is built."""

import hashlib
import json
import os
import socket
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from threading import Thread

import pytest
from conftest import Ran

from texframe import InputError
from texframe_neural.operator import Neural

CONFIG = {"model_type": "dinov2", "hidden_size": 2, "num_hidden_layers": 4, "patch_size": 8}
needs_extra = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("transformers")), reason="the neural extra is not installed"
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    (tmp_path / "model.safetensors").write_bytes(b"weights")
    return tmp_path


@pytest.fixture
def hub(tmp_path):
    """A hub with two models: the environment that points to it, and the requests that it gets."""
    files = {"own/net/config.json": json.dumps(CONFIG).encode(), "own/net/model.safetensors": b"weights"}
    files |= {"own/pickled/config.json": files["own/net/config.json"]}
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            name, _, rest = self.path[1:].partition("/resolve/")
            body = files.get(f"{name}/{rest.partition('/')[2]}", b"")
            self.send_response(200 if body else 404)
            if not body:
                self.send_header("X-Error-Code", "EntryNotFound" if name.startswith("own/") else "RepoNotFound")
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield environment(server.server_port, tmp_path), requests
        server.shutdown()


def environment(port, tmp_path):
    own = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(tmp_path / "hf"), "NO_PROXY": "127.0.0.1"}
    return {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "no_proxy"))} | own


def python(*arguments, env=None):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=env)


def run_with(model, env):
    done = python("-m", "texframe", "run", "--operator", f"neural:model={model}", env=env)
    return Ran(done.returncode, done.stdout, done.stderr)


def test_names_come_from_the_configuration(folder):
    assert Neural(str(folder), layers=(3, 1)).feature_names == [
        f"{block}_{channel}" for block in ("layer1", "layer3", "class") for channel in (0, 1)
    ]


@pytest.mark.parametrize(
    ("file", "contents"),
    [
        ("model.safetensors", "other weights"),
        ("config.json", json.dumps(CONFIG | {"hidden_act": "relu"})),
        ("preprocessor_config.json", '{"image_mean": 0.5}'),
    ],
)
def test_the_fingerprint_follows_every_file(folder, file, contents):
    before = Neural(str(folder)).fingerprint
    (folder / file).write_text(contents)
    assert Neural(str(folder)).fingerprint != before


@pytest.mark.parametrize(
    ("file", "contents", "message"),
    [
        ("config.json", "{", "no usable config.json"),
        ("config.json", "[]", "no usable config.json"),
        ("config.json", '{"model_type": "bert"}', "type bert; neural takes dinov2"),
        ("config.json", json.dumps(CONFIG | {"num_channels": 1}), "takes 1 channels"),
        ("preprocessor_config.json", '{"image_mean": [1, 2]}', "cannot read the files"),
    ],
)
def test_unusable_files_are_named(folder, file, contents, message):
    (folder / file).write_text(contents)
    with pytest.raises(InputError, match=message):
        _ = Neural(str(folder)).weights_hash


def test_pickled_weights_are_refused(folder, cli):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    cli("run", "--operator", "neural:model=.").refused("no model.safetensors", "pickled")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("model=.:layers=5", "layers 1 to 4"),
        ("levels=9,1", "a lower and a higher"),
        ("levels=255", "a lower and a higher"),
        ("model=./gone", "no folder ./gone"),
    ],
)
def test_bad_parameters(folder, cli, spec, message):
    cli("run", "--operator", f"neural:{spec}").refused(message)


@pytest.mark.parametrize("model", ["facebook/dinov2-small", "."])
def test_without_the_extra_one_line_says_what_to_install(model, folder, cli, monkeypatch):
    monkeypatch.setattr("texframe_neural.extra.find_spec", lambda name: None)
    cli("run", "--operator", f"neural:model={model}").refused('pip install ".[neural]"')


@needs_extra
def test_a_model_is_downloaded_once_and_identified_without_pytorch(hub, folder):
    env, requests = hub
    script = """
import sys, texframe
operator = texframe.get_registry().create("operator", "neural:model=own/net")
print(len(operator.feature_names), operator.weights_hash, operator.fingerprint)
assert not {"torch", "transformers"} & set(sys.modules)
"""
    first = python("-c", script, env=env)
    assert (first.returncode, first.stdout.split()[:2]) == (0, ["8", Neural(str(folder)).weights_hash]), first.stderr
    requests.clear()
    second = python("-c", script, env=env)
    assert (second.returncode, second.stdout, requests) == (0, first.stdout, [])


@needs_extra
@pytest.mark.parametrize(("model", "message"), [("own/pickled", "other formats"), ("nets/gone", "neither a folder")])
def test_what_the_hub_lacks_is_named(hub, model, message):
    run_with(model, hub[0]).refused(model, message)


@needs_extra
@pytest.mark.parametrize("setting", [{}, {"HF_HUB_OFFLINE": "1"}])
def test_offline_one_line_says_what_to_do(setting, tmp_path):
    with socket.socket() as deaf:  # it holds a port, and refuses connections
        deaf.bind(("127.0.0.1", 0))
        env = environment(deaf.getsockname()[1], tmp_path) | setting
        run_with(Neural.model, env).refused("once with a connection")
