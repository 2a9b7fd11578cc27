"""NumPy's own files."""

import numpy as np

from texframe import Decoded, ImageFile, Reader

MAX_COPIED_BYTES = 2**26


class Npy(Reader):
    """NumPy arrays: images with their bands last, or volumes."""

    signatures = (b"\x93NUMPY",)

    def read(self, file: ImageFile) -> Decoded:
        # Mapping checks the header against the file's size before anything is allocated.
        mapped = np.load(file.path, mmap_mode="r", allow_pickle=False)
        # A map keeps its file open, and a batch holds hundreds of small images.
        return Decoded(np.array(mapped) if mapped.nbytes <= MAX_COPIED_BYTES else np.asarray(mapped), is_array=True)
