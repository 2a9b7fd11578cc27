"""The refusals that several formats share."""

from texframe import ImageError

TRUNCATED = "truncated: the file ends before its pixels do"
LOSSY_MASK = "lossy compression has blurred it; save it as a TIFF stack without loss"


def check_single(count: int, what: str = "pages or frames") -> None:
    if count > 1:
        raise ImageError(f"holds {count} {what}; save each as a file of its own")
