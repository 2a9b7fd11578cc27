"""``texframe cache``."""

from typing import Annotated

import typer

from texframe.cli.terminal import show
from texframe.reports.text import TextTable
from texframe.runtime.cache import DiskCache, clear_cache


def cache(clear: Annotated[bool, typer.Option("--clear", help="Remove them all.")] = False) -> None:
    """Show the features of slow operators that are kept on disk."""
    if clear:
        clear_cache()
    disk = DiskCache()
    files = disk.files()
    size = f"{sum(size for _, size, _ in files) / 1e6:,.1f} MB of at most {disk.limit // 10**6:,}"
    show(TextTable("", [], [["Folder", str(disk.folder)], ["Entries", f"{len(files):,}"], ["Size", size]]))
