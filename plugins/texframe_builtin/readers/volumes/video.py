"""Video, through PyAV. Frames are decoded as they are needed."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from texframe import Decoded, ImageError, ImageFile, Reader, Volume
from texframe_builtin.readers.refusals import LOSSY_MASK
from texframe_builtin.readers.volumes.extra import library

# FFmpeg's name for each container. It is told which to expect, as it would otherwise follow playlists too.
CONTAINERS = {
    "mov": rb".{4}(ftyp(?!avi[fs]|hei|hev|m[is]f1|crx |M4A )|moov|mdat|wide|free)",
    "avi": rb"RIFF.{4}AVI ",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "mpeg": rb"\0\0\x01\xba",
}
LOSSLESS_CODECS = ("ffv1", "rawvideo", "png", "huffyuv", "ffvhuff", "utvideo", "qtrle")
LEAST_DURATION = 0.9  # of what the header promises; the packets' times may fall a little short in a whole file


class Video(Reader):
    """The first video stream of MP4, QuickTime, AVI, Matroska, WebM or MPEG, upright."""

    signatures = (b"RIFF", b"\x1a\x45\xdf\xa3")

    def recognises(self, head: bytes) -> bool:
        return _container_of(head) is not None

    def read(self, file: ImageFile) -> Decoded | Volume:
        with _opened(file) as stream:
            if file.as_mask and stream.codec_context.name not in LOSSLESS_CODECS:
                raise ImageError(LOSSY_MASK)
            count = _count_frames(stream)
        with closing(_frames(file)) as frames:
            first = next(frames, None)
        if first is None:
            raise ImageError("damaged or truncated: no frame can be decoded")
        return Decoded(first) if count == 1 else Volume(_Frames(file, (count, *first.shape)))


@dataclass(frozen=True)
class _Frames:
    file: ImageFile
    shape: tuple[int, ...]

    def __iter__(self) -> Iterator[np.ndarray]:
        return _frames(self.file)


def _container_of(head: bytes) -> str | None:
    return next((name for name, start in CONTAINERS.items() if re.match(start, head, re.DOTALL)), None)


@contextmanager
def _opened(file: ImageFile) -> Iterator[Any]:
    av = library("av", "video")
    with file.open() as data:
        try:
            with av.open(data, format=_container_of(file.head)) as container:
                if not container.streams.video:
                    raise ImageError("holds no video")
                yield container.streams.video[0]
        except av.FFmpegError as error:
            if isinstance(error, MemoryError):
                raise
            raise ImageError(f"damaged or truncated ({error.strerror})") from error


def _count_frames(stream: Any) -> int:
    """Without decoding any. FFmpeg takes a truncated file for a short one, so the header's promise is checked here."""
    container, packets, frames, end = stream.container, 0, 0, 0.0
    for packet in container.demux():
        if packet.is_corrupt:
            raise ImageError("damaged or truncated: a frame is incomplete")
        if packet.size and packet.stream is stream:
            packets, frames = packets + 1, frames + (not packet.is_discard)
        if (time := packet.dts if packet.pts is None else packet.pts) is not None:
            end = max(end, float((time + (packet.duration or 1)) * packet.time_base))
    promised = (container.duration or 0) / 1e6
    if container.format.name == "avi":  # its duration is worked out from what is left
        promised = float(stream.frames * stream.time_base)
    if packets != stream.frames and end < LEAST_DURATION * promised:
        raise ImageError(f"truncated: it ends after {end:.3g} of {promised:.3g} seconds")
    return frames


def _frames(file: ImageFile) -> Generator[np.ndarray, None, None]:
    with _opened(file) as stream:
        for frame in stream.container.decode(stream):
            yield np.rot90(_pixels(frame, file.as_grey), round(frame.rotation / 90))


def _pixels(frame: Any, as_grey: bool) -> np.ndarray:
    is_deep = frame.format.components[0].bits > 8
    if frame.format.name.startswith("gray"):
        return frame.to_ndarray(format="gray16le" if is_deep else "gray")
    if is_deep:
        return frame.to_ndarray(format="rgb48le")
    pixels = frame.to_ndarray(format="rgb24")
    # Not the stored luma, whose range and weights vary: grey must be the same whether or not colour is read too.
    return np.asarray(Image.fromarray(pixels).convert("L")) if as_grey else pixels
