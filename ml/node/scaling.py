"""Put inputs on one scale, for the models that weigh them against each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.node.inputs import squashed


class Scaling(NamedTuple):
    """`mean` and `scale` are those of the logarithms of `columns`. `gaps` can be unknown."""

    columns: list[int]
    mean: list[float]
    scale: list[float]
    gaps: list[int]

    @classmethod
    def fitted(cls, values: np.ndarray, columns: Sequence[int]) -> Scaling:
        logs = squashed(values[:, columns]).astype(np.float64)
        return cls(
            list(columns),
            np.nanmean(logs, axis=0).tolist(),
            np.nanstd(logs, axis=0).clip(1e-3).tolist(),
            [column for column in columns if np.isnan(values[:, column]).any()],
        )

    @property
    def width(self) -> int:
        return len(self.columns) + len(self.gaps)

    def standard(self, values: np.ndarray) -> np.ndarray:
        """Standardised logarithms, 0 where unknown, and a flag for each input that can be so."""
        scaled = (squashed(values[:, self.columns]) - self.mean) / self.scale
        gaps = np.isnan(values[:, self.gaps])
        # Picking columns leaves them in column order, which every sparse product would copy.
        return np.hstack([np.nan_to_num(scaled.clip(-6, 6)), gaps]).astype(np.float32, order="C")
