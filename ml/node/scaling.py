"""Put inputs on one scale, for the models that weigh them against each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.core.inputs import signed_log


class Scaling(NamedTuple):
    """The mean and deviation of the logarithms of `columns`, and those of them that had gaps."""

    columns: list[int]
    mean: list[float]
    scale: list[float]
    gaps: list[int]

    @classmethod
    def fitted(cls, values: np.ndarray, columns: Sequence[int]) -> Scaling:
        logs = signed_log(values[:, columns]).astype(np.float64)
        return cls(
            list(columns),
            np.nanmean(logs, axis=0).tolist(),
            np.nanstd(logs, axis=0).clip(1e-3).tolist(),
            [column for column in columns if np.isnan(values[:, column]).any()],
        )

    @property
    def width(self) -> int:
        return len(self.columns) + len(self.gaps)

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Standardised logarithms, 0 where unknown, and a flag for each input that can be so."""
        scaled = (signed_log(values[:, self.columns]) - self.mean) / self.scale
        gaps = np.isnan(values[:, self.gaps])
        # Picking columns leaves them in column order, which every sparse product would copy.
        return np.hstack([np.nan_to_num(scaled.clip(-6, 6)), gaps]).astype(np.float32, order="C")
