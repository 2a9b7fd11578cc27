"""The rule that a file holds one image."""

from texframe import ImageError


def check_single(pages: int) -> None:
    if pages > 1:
        raise ImageError(f"holds {pages} pages or frames; save each as a file of its own")
