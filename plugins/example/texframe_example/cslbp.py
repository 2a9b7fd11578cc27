from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from texframe import Between, PatternOperator


@dataclass
class CentreSymmetricLBP(PatternOperator):
    """Centre-symmetric LBP (Heikkilä et al.): compares opposite neighbours, not each with the centre.

    Parameters
    ----------
    radius : int
        The distance to the square of neighbours.
    """

    radius: Annotated[int, Between(1, 100)] = 1
    bins = (16,)
    tileable = True

    @property
    def margin(self) -> int:
        return self.radius

    def codes(self, image: np.ndarray, means: Any = None, centre: Any = None) -> list[np.ndarray]:
        r, (height, width) = self.radius, image.shape

        def shifted(down: int, across: int) -> np.ndarray:
            return image[r + down : height - r + down, r + across : width - r + across]

        codes = np.zeros((height - 2 * r, width - 2 * r), np.uint8)
        for bit, (down, across) in enumerate([(0, r), (-r, r), (-r, 0), (-r, -r)]):
            codes += (shifted(down, across) > shifted(-down, -across)) * np.uint8(2**bit)
        return [codes]
