"""The rule that a file holds one image."""

from texframe import ImageError


def check_single(count: int, what: str = "pages or frames") -> None:
    if count > 1:
        raise ImageError(f"holds {count} {what}; save each as a file of its own")
