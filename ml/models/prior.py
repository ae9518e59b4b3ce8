import json

import numpy as np

from graph.snapshot.arrays import Arrays
from ml.examples import Examples
from ml.model import EngagementModel, Report
from ml.pairs import Pairs


class Model(EngagementModel):
    """Each action's base rate."""

    def refit(self, arrays: Arrays, examples: Examples, report: Report) -> None:
        self.rates = examples.base_rates()[list(self.setup.actions)]

    def score(self, arrays: Arrays, pairs: Pairs) -> np.ndarray:
        return np.tile(self.rates, (len(pairs), 1))

    def dump(self) -> dict[str, bytes]:
        return {"rates.json": json.dumps(self.rates.tolist()).encode()}

    def restore(self, files: dict[str, bytes]) -> None:
        self.rates = np.array(json.loads(files["rates.json"]))
