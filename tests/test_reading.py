"""How a file finds its reader, and what is said of one that finds none."""

import errno
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from test_images import GREY, WRITERS, assert_reads

from texframe import ImageError, Reader
from texframe.data import reading, unreadable
from texframe.data.reading import image_suffixes, read_file

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")
HEADS = {
    "HEIC": b"\0\0\0\x18ftypheic\0\0\0\0mif1heic",
    "camera raw": b"\0\0\0\x18ftypcrx \0\0\0\1crx isom",
    "PSD": b"8BPS\0\1",
    "EXR": b"v/1\x01\x02",
    "JPEG XL": b"\xff\x0a\xfa",
}


@pytest.mark.parametrize("name", HEADS)
def test_an_unreadable_format_is_named_by_its_content(name, tmp_path):
    (tmp_path / "a.jpg").write_bytes(HEADS[name])
    with pytest.raises(ImageError, match=f"does not read .*{name}.*; .*(PNG|TIFF)"):
        read_file(tmp_path / "a.jpg")


@pytest.mark.parametrize(("file", "name"), [("a.HEIC", "HEIC"), ("a.mha", "MetaImage"), ("a.b.tga", "Targa")])
def test_an_unreadable_format_is_named_by_its_suffix(file, name, tmp_path):
    (tmp_path / file).write_bytes(b"something")
    assert file.lower().endswith(unreadable.SUFFIXES)
    with pytest.raises(ImageError, match=f"does not read {name}"):
        read_file(tmp_path / file)


def test_no_suffix_is_both_read_and_unreadable():
    assert not set(unreadable.SUFFIXES) & set(image_suffixes())


def test_camera_raw_is_not_read_as_the_tiff_that_it_is(tmp_path):
    WRITERS["signed.tif"](tmp_path / "a.nef")
    with pytest.raises(ImageError, match="does not read camera raw"):
        read_file(tmp_path / "a.nef")


@pytest.mark.parametrize("true_name", ["grey.png", "grey.Tif", "grey.jp2", "grey.avif", "grey.bmp"])
@pytest.mark.parametrize("name", ["a.heic", "a.webp", "a"])
def test_a_misnamed_file_is_read_by_its_content(name, true_name, tmp_path):
    WRITERS[true_name](tmp_path / true_name)
    assert_reads((tmp_path / true_name).rename(tmp_path / name), GREY)


@pytest.fixture
def add_reader(registry, monkeypatch):
    monkeypatch.setattr(reading, "get_registry", lambda: registry)
    return lambda suffix, read: registry.register("reader", suffix, type("Own", (Reader,), {"read": read}))


@pytest.mark.parametrize(("suffix", "head"), [(".heic", HEADS["HEIC"]), (".nef", b"II*\0"), (".fits.gz", b"\x1f\x8b")])
def test_a_plugins_reader_wins(suffix, head, add_reader, tmp_path):
    add_reader(suffix, lambda self, file: GREY)
    (tmp_path / f"a{suffix}").write_bytes(head)
    assert_reads(tmp_path / f"a{suffix}", GREY)


@pytest.mark.parametrize(
    "error",
    [
        *(OSError(code, "refused") for code in (errno.EMFILE, errno.ENFILE, errno.ENOMEM)),
        ImportError(f"libpng.so: cannot open shared object file: {os.strerror(errno.EMFILE)}"),
    ],
    ids=repr,
)
def test_an_exhausted_resource_stops_a_job_that_skips_bad_images(error, add_reader, cli, folders):
    def fail(self, file):
        raise error

    add_reader(".own", fail)
    (folders / "a.own").write_bytes(b"fine")
    (folders / "list.csv").write_text("path\nsand/00.png\na.own\n")
    cli("extract", folders / "list.csv", "--skip-bad", "-o", "out.csv").refused("a.own, which is not at fault")


@posix_only
def test_small_arrays_hold_no_descriptors(tmp_path):
    np.save(tmp_path / "a.npy", GREY)
    program = (
        "import resource, sys, texframe; resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64));"
        "print(len(texframe.extract([sys.argv[1]] * 600, 'lbp', n_jobs=2)))"
    )
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "a.npy"], capture_output=True, text=True)
    assert done.stdout == "600\n", done.stderr


def bind_socket(name):
    with socket.socket(socket.AF_UNIX) as unix_socket:
        unix_socket.bind(name)


@posix_only
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda name: os.mkfifo(name), "is a named pipe"),
        (bind_socket, "is a socket"),
        (lambda name: os.symlink(os.devnull, name), "is a device"),  # noqa: PTH211
        (lambda name: os.symlink(name, name), "symbolic links"),  # noqa: PTH211
        (os.mkdir, "is a folder"),
    ],
)
def test_what_is_no_regular_file_is_a_bad_image(make, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make("p.png")
    with pytest.raises(ImageError, match=cause):
        read_file("p.png")
