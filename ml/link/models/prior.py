import json

import numpy as np

from graph.snapshot.files import Snapshot
from ml.core.candidate import Files
from ml.link.examples import Examples
from ml.link.model import Fitting, PairModel
from ml.link.pairs import Pairs


class Model(PairModel):
    """Each action's base rate."""

    tuning_cost = scoring_cost = 0
    reads_segments = True

    def refit(self, fitting: Fitting, examples: Examples) -> None:
        self.rates = examples.base_rates()[list(self.setup.actions)]

    def score(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        return np.tile(self.rates, (len(pairs), 1))

    def dump(self) -> Files:
        return {"rates.json": json.dumps(self.rates.tolist()).encode()}

    def restore(self, files: Files) -> None:
        self.rates = np.array(json.loads(files["rates.json"]))
