"""Keeps slow results on disk, a file for each. Any number of processes may share them, and be killed at any time."""

import os
import zlib
from contextlib import suppress
from pathlib import Path
from threading import Lock

from texframe.core.errors import InputError
from texframe.runtime.files import whole_file

DEFAULT_MEGABYTES = 2000
SLACK = 0.1  # the share of the limit that a process writes before it looks at the folder's size again
BLOCK = 4096  # what the smallest file takes on most disks

_lock, _room = Lock(), dict[tuple[Path, int], float]()


def cache_root() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("TEXFRAME_CACHE") or user_cache_path("texframe"))


class DiskCache:
    """When it is full, what was used longest ago goes. If it cannot be read or written, it just misses."""

    def __init__(self) -> None:
        self.folder = cache_root() / "features"
        megabytes = os.environ.get("TEXFRAME_CACHE_MB") or str(DEFAULT_MEGABYTES)
        if not megabytes.isdecimal():
            raise InputError(f"TEXFRAME_CACHE_MB must be a whole number, or 0 for no cache, not {megabytes!r}")
        self.limit = int(megabytes) * 10**6

    def get(self, key: str) -> bytes | None:
        with suppress(OSError):
            stored = (file := self.folder / f"{key}.bin").read_bytes() if self.limit else b""
            if len(stored) > 4 and stored[:4] == _checksum(key, stored[4:]):  # a power cut can leave any bytes
                with suppress(OSError):
                    os.utime(file)
                return stored[4:]
        return None

    def put(self, key: str, value: bytes) -> None:
        size, place = len(value) + BLOCK, (self.folder, self.limit)
        if size > SLACK * self.limit:
            return
        with suppress(OSError, InputError):
            self.folder.mkdir(parents=True, exist_ok=True)
            with _lock:
                if _room.get(place, 0) < size:
                    self.shrink_to((1 - SLACK) * self.limit)
                    _room[place] = SLACK * self.limit
                _room[place] -= size
            with whole_file(self.folder / f"{key}.bin") as file:
                file.write(_checksum(key, value) + value)

    def files(self) -> list[tuple[float, int, Path]]:
        """Each one's last use, size and path, the oldest first. What a killed process left counts too."""
        found = []
        for file in (*self.folder.glob("?" * 32 + ".bin"), *self.folder.glob(".texframe-*.part")):
            with suppress(OSError):  # another process removed it
                status = file.stat()
                found.append((status.st_mtime, -(-status.st_size // BLOCK) * BLOCK, file))
        return sorted(found)

    def shrink_to(self, size: float) -> None:
        files = self.files()
        total = sum(length for _, length, _ in files)
        for _, length, file in files:
            if total <= size:
                break
            file.unlink(missing_ok=True)
            total -= length


def clear_cache() -> None:
    """Remove the features of slow operators that are kept on disk."""
    DiskCache().shrink_to(-1)


def _checksum(key: str, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(key.encode())).to_bytes(4)
