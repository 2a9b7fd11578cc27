"""The package's compiled parts, in the build that suits this processor."""

from typing import TYPE_CHECKING

from texframe.runtime.kernels import load_kernel

if TYPE_CHECKING:
    from texframe.data.duplicates import _alignment as alignment
    from texframe.data.duplicates import _detail as detail
    from texframe.data.duplicates import _landmarks as landmarks
    from texframe.data.duplicates import _thumbnail as thumbnail
    from texframe.data.duplicates import _voting as voting
else:
    alignment = load_kernel("texframe.data.duplicates._alignment")
    detail = load_kernel("texframe.data.duplicates._detail")
    landmarks = load_kernel("texframe.data.duplicates._landmarks")
    thumbnail = load_kernel("texframe.data.duplicates._thumbnail")
    voting = load_kernel("texframe.data.duplicates._voting")

__all__ = ["alignment", "detail", "landmarks", "thumbnail", "voting"]
