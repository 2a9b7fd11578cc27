"""Slow operators' features on disk."""

import os
import signal
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

import texframe
from texframe import Descriptor, InputError, extract
from texframe.runtime.cache import DiskCache

SEEN = []
WRITER = """
import sys
from texframe.runtime.cache import DiskCache
for step in range(int(sys.argv[1])):
    DiskCache().put(f"{step % 40:032}", bytes([step % 40]) * 50_000)
    if step == 60:
        print(flush=True)
"""


@dataclass
class Slow(Descriptor):
    power: int = 1
    is_slow, batch_pixels, feature_names = True, 10_000, ("mean", "area")

    def describe(self, image, mask):
        SEEN.append(image)
        return [np.mean(image.astype(float) ** self.power), image.size]


def computed(*arguments, **options):
    """The features, and how many regions the operator had to describe."""
    SEEN.clear()
    return extract(*arguments, n_jobs=1, **options), len(SEEN)


@pytest.fixture
def images():
    return list(np.random.default_rng(0).integers(0, 256, (6, 12, 12), np.uint8))


def test_only_new_images_are_described_again(images):
    first, count = computed(images[::2], Slow())
    every, more = computed(images, Slow())
    assert (count, more, computed(images, Slow())[1]) == (3, 3, 0)
    assert np.array_equal(every[::2], first)
    assert every[:, 0].tolist() == [image.mean() for image in images]


def test_an_entry_serves_nothing_that_differs(images, monkeypatch):
    image, left = images[0], np.indices((12, 12))[1] < 6
    assert computed([image], Slow())[1] == 1
    assert computed([image], Slow(2))[1] == 1
    assert computed([image.view(np.int8)], Slow())[1] == 1
    assert computed([image.reshape(9, 16)], Slow())[1] == 1
    parts, count = computed([image], Slow(), splitter="local:n=4", masks=[left])
    again, recount = computed([image], Slow(), splitter="local:n=4", masks=[left])
    assert (count, recount, parts[0, :, 1].tolist(), again.tolist()) == (2, 0, [36, 0, 36, 0], parts.tolist())
    assert computed([image], Slow(), splitter="local:n=4", masks=[~left])[1] == 2
    monkeypatch.setattr(Slow, "weights_hash", "other")
    assert computed([image], Slow())[1] == 1


def test_damaged_entries_and_an_unusable_folder_only_cost_time(images, tmp_path, monkeypatch):
    expected = extract(images, Slow())
    for cut, (*_, file) in enumerate(DiskCache().files()):
        file.write_bytes(file.read_bytes()[: 4 * cut] + b"\0" * cut)
    features, count = computed(images, Slow())
    assert (features.tolist(), count, computed(images, Slow())[1]) == (expected.tolist(), 6, 0)
    (tmp_path / "file").touch()
    monkeypatch.setenv("TEXFRAME_CACHE", str(tmp_path / "file"))
    assert extract(images, Slow()).tolist() == expected.tolist()


def test_the_size_is_bounded_and_what_is_used_stays(monkeypatch):
    monkeypatch.setenv("TEXFRAME_CACHE_MB", "1")
    disk = DiskCache()
    for step in range(200):
        disk.put(f"{step:032}", bytes(20_000))
        os.utime(disk.folder / f"{step:032}.bin", (step, step))
        assert disk.get(f"{0:032}")
        assert sum(size for _, size, _ in disk.files()) <= 10**6
    assert (disk.get(f"{1:032}"), len(disk.get(f"{198:032}"))) == (None, 20_000)


def test_it_can_be_shown_cleared_and_switched_off(images, cli, monkeypatch):
    extract(images, Slow())
    (foreign := DiskCache().folder / "notes.bin").touch()
    assert cli("cache").out.split()[2:4] == ["Entries", "6"]
    assert cli("cache", "--clear").out.split()[2:4] == ["Entries", "0"]
    extract(images, Slow())
    texframe.clear_cache()
    monkeypatch.setenv("TEXFRAME_CACHE_MB", "0")
    assert (computed(images, Slow())[1], list(foreign.parent.iterdir())) == (6, [foreign])
    monkeypatch.setenv("TEXFRAME_CACHE_MB", "2GB")
    with pytest.raises(InputError, match="TEXFRAME_CACHE_MB must be a whole number"):
        extract(images, Slow())


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_concurrent_and_killed_writers_leave_only_whole_entries(monkeypatch):
    monkeypatch.setenv("TEXFRAME_CACHE_MB", "1")
    commands = [[sys.executable, "-c", WRITER, steps] for steps in ("99999999", "300", "300")]
    killed, *others = (subprocess.Popen(command, stdout=subprocess.PIPE) for command in commands)
    killed.stdout.readline()
    killed.send_signal(signal.SIGKILL)
    for process in (killed, *others):
        process.communicate()
    assert [process.returncode for process in others] == [0, 0]
    keys = [file.stem for *_, file in DiskCache().files() if file.suffix == ".bin"]
    assert 10 < len(keys) < 30
    assert all(DiskCache().get(key) == bytes([int(key)]) * 50_000 for key in keys)
