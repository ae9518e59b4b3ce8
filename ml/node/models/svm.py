"""A support vector machine with a Gaussian kernel, on the account's own inputs.

The kernel is approximated by random waves (Rahimi and Recht 2007). Unlike support vectors, they
keep no account's values in the model, and the time to score does not grow with the labels.
"""

import json

import numpy as np
import safetensors.numpy
from pydantic import Field
from threadpoolctl import threadpool_limits
lazy from sklearn.svm import LinearSVC

from ml.core.candidate import Files, ModelSettings
from ml.core.metrics import log_loss
from ml.node.model import Folds, NodeModel
from ml.node.neighbourhood import Neighbourhood
from ml.node.scaling import Scaling

# The costs of an account on the wrong side of the margin that are tried.
COSTS = (0.1, 1, 10)
# The most accounts of each class in a fit. liblinear copies them, at 16 bytes a wave.
FITTED_ROWS = 5000


class Model(NodeModel):
    class Settings(ModelSettings):
        waves: int = Field(512, ge=8, le=4096)

    tuning_cost, scoring_cost = 1, 1.5
    expected_inputs = ("profiles",)

    def fit(self, folds: Folds) -> np.ndarray:
        inputs, random = folds.neighbourhood.seeds.inputs, np.random.default_rng(self.setup.seed)
        self.scaling = Scaling.fitted(inputs, range(inputs.shape[1]))
        values, shape = self.scaling.transform(inputs), (folds.count, self.settings.waves)
        # The kernel falls to 1/e² at the typical distance between two accounts.
        spread = np.sqrt(2 / values.var(axis=0).sum().clip(1))
        self.arrays = {
            "directions": random.normal(0, spread, (shape[0], self.scaling.width, shape[1])),
            "phases": random.uniform(0, 2 * np.pi, shape),
        }
        classes = [random.permutation(np.flatnonzero(folds.labels == label)) for label in (0, 1)]

        def fits(fold: int) -> list[LinearSVC]:
            rows = np.hstack([c[folds.fold[c] != fold][:FITTED_ROWS] for c in classes])
            waves, labels = self._waves(values[rows], fold), folds.labels[rows]
            return [LinearSVC(C=cost, dual=False, tol=0.001).fit(waves, labels) for cost in COSTS]

        with threadpool_limits(1):
            by_cost = list(zip(*folds.map(fits), strict=True))
        fits_by_cost = []
        for machines in by_cost:
            self.arrays = self.arrays | {
                "weights": np.vstack([machine.coef_ for machine in machines]),
                "offsets": np.hstack([machine.intercept_ for machine in machines]),
            }
            parts = [self._margins(values[folds.fold == k], k) for k in range(folds.count)]
            self.calibrate(margins := folds.joined(parts), folds.labels)
            loss = log_loss(folds.labels, self.out_of_fold @ [-1, 1]).mean()
            fits_by_cost.append((loss, margins, self.arrays))
        _, margins, self.arrays = min(fits_by_cost, key=lambda fit: fit[0])
        return margins

    def raw_logits(self, neighbourhood: Neighbourhood) -> np.ndarray:
        parts = (self.scaling.transform(part.inputs) for part in neighbourhood.seeds.batches())
        fits = range(len(self.arrays["offsets"]))
        return np.hstack([np.mean([self._margins(p, k) for k in fits], axis=0) for p in parts])

    def dump_fits(self) -> Files:
        return {
            "scaling.json": json.dumps(self.scaling._asdict()).encode(),
            "waves.safetensors": safetensors.numpy.save(self.arrays),
        }

    def restore_fits(self, files: Files) -> None:
        self.scaling = Scaling(**json.loads(files["scaling.json"]))
        self.arrays = safetensors.numpy.load(files["waves.safetensors"])

    def _waves(self, values: np.ndarray, fold: int) -> np.ndarray:
        # Sums in double precision do not depend on the batch; cosines in single are far quicker.
        angles = values @ self.arrays["directions"][fold] + self.arrays["phases"][fold]
        return np.cos(angles, dtype=np.float32) * (2 / self.settings.waves) ** 0.5

    def _margins(self, values: np.ndarray, fold: int) -> np.ndarray:
        margins: np.ndarray = self._waves(values, fold) @ self.arrays["weights"][fold]
        return margins + float(self.arrays["offsets"][fold])
