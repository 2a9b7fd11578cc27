"""The check of a reader."""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from texframe.core.errors import ImageError
from texframe.data.pixels import load_pixels
from texframe.runtime.files import FilePath
from texframe.testing.common import check_repeatable, checking, require


def check_reader(file: FilePath, pixels: np.ndarray) -> None:
    """Check the installed reader of a file: its pixels, determinism, thread safety, and a file that is cut short.

    Parameters
    ----------
    file : path
        A sound file of the reader's format.
    pixels : ndarray
        What it holds, with the bands last.
    """

    def holds_pixels(path: FilePath) -> bool:
        return np.array_equal(load_pixels(path).pixels, np.squeeze(pixels), equal_nan=True)

    with checking(f"the reader of {file}"), tempfile.TemporaryDirectory() as folder:
        content, cut = Path(file).read_bytes(), Path(folder, Path(file).name)
        require(holds_pixels(file), "it returns other pixels than the file holds")
        check_repeatable(lambda _: holds_pixels(file), 1)
        require(Path(file).read_bytes() == content, "it changes the file")
        # Text formats are cut between lines too, where the rest still parses.
        for length in (len(content) // 2, content.rfind(b"\n", 0, len(content) // 2) + 1):
            cut.write_bytes(content[:length])
            with suppress(ImageError):
                require(holds_pixels(cut), "it takes half a file for a whole one; raise ImageError")
