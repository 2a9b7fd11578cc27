"""Starts the command line."""

import gc
import io
import os
import signal
import sys
from threading import Thread


def main() -> None:
    """Run the command in a thread, so that this one can answer Ctrl-C even while a compiled solver is busy."""
    # texframe shares work among the cores itself, and BLAS's idle threads would spin on them.
    for variable in ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):  # the second is for Apple's Accelerate
        os.environ.setdefault(variable, "1")
    # Imports make many objects and no garbage; collecting as often as usual costs a tenth of a short run.
    gc.set_threshold(200_000)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # it was closed, but the command's files are still wanted
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal or pipe takes every script
        sys.stdout.reconfigure(errors="backslashreplace")
    status: list[object] = [1]

    def command() -> None:
        from texframe.cli.app import execute

        status[0] = execute()

    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, _abandon)
    worker = Thread(target=command, daemon=True)
    worker.start()
    while worker.is_alive():
        worker.join(0.1)  # on Windows, an endless wait would not see the signal
    gc.freeze()
    sys.exit(status[0])  # type: ignore[arg-type]


def _abandon(number: int, frame: object) -> None:
    from texframe.runtime.files import remove_unfinished

    remove_unfinished()
    show_cursor = "\x1b[?25h\n" if os.isatty(2) else ""
    os.write(2, f"{show_cursor}Interrupted.\n".encode())
    os._exit(128 + number)


if __name__ == "__main__":
    main()
