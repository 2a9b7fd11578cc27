"""The one thing that pooling knows about an operator's output."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from texframe.features.tiles import Tile


class MapTile(ABC):
    """One tile of a dense map, computed and ready to be pooled in any number of ways."""

    @abstractmethod
    def sum_into(self, sums: np.ndarray, regions: np.ndarray | None) -> np.ndarray:
        """Sum the features of each region's pixels, leaving out those that the mask rules out.

        Parameters
        ----------
        sums : ndarray of shape (samples, regions, features)
            Zeros, to be filled.
        regions : ndarray of uint16 or None
            The region of each pixel of the tile; None if they are all of one.

        Returns
        -------
        ndarray of shape (samples, regions)
            Each sum's weight: a whole number, which is 0 where nothing was summed.
        """

    @abstractmethod
    def marks(self, feature: int) -> np.ndarray | None:
        """The pixels of the first sample where a feature shows, for reports; None if it has no place."""


class DenseMap(ABC):
    """What an operator makes of samples of one size. It is computed a tile at a time.

    Attributes
    ----------
    shape : (int, int)
        In pixels: the image's, less the margins.
    margin : int
        The pixels at each edge of the image that it leaves out.
    adds_up : bool
        Whether a region's sums are the total of its pieces' sums. If not, each window is read on its own.
    grid : (int, int) or None
        The rows and columns of its cells, if it is not a map of single pixels.
    """

    shape: tuple[int, int]
    margin = 0
    adds_up = True
    grid: tuple[int, int] | None = None

    def tiles(self) -> list[Tile]:
        return [Tile.whole(self.shape)]

    @abstractmethod
    def read(self, tile: Tile, *, local: bool = False) -> MapTile:
        """Compute any rectangle. With ``local``, statistics of the image are taken over that rectangle alone."""

    def sum_locally(self, tiles: Sequence[Tile], sums: np.ndarray, regions: np.ndarray) -> np.ndarray:
        """`MapTile.sum_into` for the local reads of tiles that have one shape, with a row of ``sums`` for each."""
        return np.concatenate(
            [self.read(tile, local=True).sum_into(own[None], regions) for tile, own in zip(tiles, sums, strict=True)]
        )

    def finish(self, sums: np.ndarray, weights: np.ndarray) -> None:
        """Turn regions' sums into their features, in place: by default, into means."""
        sums /= np.maximum(weights, 1)[..., None]
