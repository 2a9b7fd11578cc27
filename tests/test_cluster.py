"""A real Dask scheduler and two worker processes, on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
import pytest
from distributed import Client
from test_plugins import install

import texframe


@contextmanager
def cluster(folder, workers):
    file, processes = folder / "scheduler.json", []
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * workers]
    try:
        for command in commands:
            processes.append(
                subprocess.Popen(
                    [sys.executable, "-m", "dask", *command, *common], cwd=folder, stderr=subprocess.DEVNULL
                )
            )
        with Client(scheduler_file=str(file), timeout=60, set_as_default=False) as client:
            if workers:
                client.wait_for_workers(workers, timeout=60)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("cluster"), 2) as (address, _):
        yield address


def test_every_command_gives_the_local_result(address, cli, folders):
    def outputs(*remote):
        recipes = "--operator lbp --operator textons:words=4+clbp --selector none --selector ga"
        recipes += " --splitter local:n=4 --strategy isr"
        rows = cli("compare", "textures", *recipes.split(), "--json", *remote).json
        rows.append(cli("run", "textures", "--save", "model", "--json", *remote).json)
        assert cli("extract", "textures", "-o", "f.npz", *remote).status == 0
        predicted = cli("predict", "model", "textures", "--json", *remote).json
        return (
            [row | {"seconds": 0} for row in rows],
            np.load("f.npz")["features"].tolist(),
            [(row["path"], row["label"], round(row["score"], 9)) for row in predicted],
        )

    assert outputs("--scheduler", address) == outputs()


def test_a_worker_killed_midway_loses_nothing(tmp_path, textures):
    @dataclass
    class Fatal(texframe.PatternOperator):
        """Kills the first worker that reaches the twentieth image."""

        margin, bins = 0, (4,)

        def codes(self, image):
            if os.getpid() != parent and np.array_equal(image, trigger) and not Path(flag).exists():
                Path(flag).touch()
                os.kill(os.getpid(), 9)
            return [image >> 6]

    parent, trigger, flag = os.getpid(), textures.images[20], str(tmp_path / "killed")
    with cluster(tmp_path, 2) as (address, workers), Client(address), joblib.parallel_config(backend="dask"):
        remote = texframe.extract(textures.images, Fatal())
        assert sum(worker.poll() is not None for worker in workers) == 1
    np.testing.assert_array_equal(remote, texframe.extract(textures.images, Fatal()))


def test_an_unreachable_or_idle_scheduler(cli, folders, tmp_path, monkeypatch):
    monkeypatch.setattr("texframe.runtime.cluster.WAIT_SECONDS", 1)
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unlistening.getsockname()[1]}"
        cli("run", folders, "--scheduler", address).refused("cannot reach", address)
    with cluster(tmp_path, 0) as (address, _):
        cli("run", folders, "--scheduler", address).refused("has no workers")


def test_a_worker_without_the_plugin(address, folders, tmp_path):
    hook = "class Here(texframe.PatternOperator):\n    margin, bins = 0, (1,)\n"
    hook += "@texframe.hookimpl\ndef texframe_operators(): return {'here': Here}"
    install(tmp_path, "only_here", hook)
    command = [sys.executable, "-m", "texframe", "run", folders, "--operator", "here", "--scheduler", address]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 2
    assert "Error: a worker lacks a plugin that this job uses (No module named 'only_here')" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc for a path that differs between processes")
def test_a_worker_without_the_file(address, cli, folders):
    cli("extract", "/proc/self/cwd/textures", "-o", "f.npz", "--skip-bad", "--scheduler", address).refused(
        "a worker cannot find", ".png"
    )
