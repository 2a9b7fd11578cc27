"""Keeps a library's complaints about the files that we read out of the user's log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock, get_ident

# Removing one thread's filter while another thread logs could make logging skip that thread's own.
_one_filter_at_a_time = Lock()


@contextmanager
def silenced(library: str) -> Iterator[None]:
    """Drops what the library logs meanwhile in this thread. Other threads log as usual."""
    logger, thread = logging.getLogger(library), get_ident()

    def is_anothers(record: logging.LogRecord) -> bool:
        return get_ident() != thread

    with _one_filter_at_a_time:
        logger.addFilter(is_anothers)
        try:
            yield
        finally:
            logger.removeFilter(is_anothers)
