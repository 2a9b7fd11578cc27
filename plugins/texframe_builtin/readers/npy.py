"""NumPy's own files."""

import numpy as np

from texframe import Decoded, ImageFile, Reader


class Npy(Reader):
    """NumPy arrays, with their bands last."""

    signatures = (b"\x93NUMPY",)

    def read(self, file: ImageFile) -> Decoded:
        return Decoded(np.asarray(np.load(file.path, mmap_mode="r", allow_pickle=False)), is_array=True)
