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

from ml.core.blending import log_loss
from ml.core.catalogue import Files, Settings
from ml.node.model import BotModel, Folds
from ml.node.neighbourhood import Area
from ml.node.scaling import Scaling

# The costs of an account on the wrong side of the margin that are tried.
COSTS = (0.1, 1, 10)
# The most bots in a fit, and the most humans. liblinear copies them, at 16 bytes a wave.
FITTED_ROWS = 5000


class SvmSettings(Settings):
    waves: int = Field(512, ge=8, le=4096)


class Model(BotModel):
    Settings = SvmSettings
    tuning_cost, scoring_cost = 1, 1.5
    wants = ("profiles",)

    def fit(self, folds: Folds) -> np.ndarray:
        own, random = folds.area.seeds.own, np.random.default_rng(self.setup.seed)
        self.scaling = Scaling.fitted(own, range(own.shape[1]))
        values, shape = self.scaling.standard(own), (folds.count, self.settings.waves)
        # The kernel falls to 1/e² at the typical distance between two accounts.
        spread = np.sqrt(2 / values.var(axis=0).sum().clip(1))
        self.arrays = {
            "directions": random.normal(0, spread, (shape[0], self.scaling.width, shape[1])),
            "phases": random.uniform(0, 2 * np.pi, shape),
        }
        kinds = [random.permutation(np.flatnonzero(folds.labels == kind)) for kind in (0, 1)]

        def fits(fold: int) -> list[LinearSVC]:
            rows = np.hstack([kind[folds.fold[kind] != fold][:FITTED_ROWS] for kind in kinds])
            waves, labels = self._waves(values[rows], fold), folds.labels[rows]
            return [LinearSVC(C=cost, dual=False, tol=0.001).fit(waves, labels) for cost in COSTS]

        with threadpool_limits(1):
            by_cost = list(zip(*folds.each(fits), strict=True))
        tried = []
        for machines in by_cost:
            self.arrays = self.arrays | {
                "weights": np.vstack([machine.coef_ for machine in machines]),
                "offsets": np.hstack([machine.intercept_ for machine in machines]),
            }
            parts = [self._margins(values[folds.fold == k], k) for k in range(folds.count)]
            self.calibrate(margins := folds.joined(parts), folds.labels)
            tried.append((log_loss(folds.labels, self.held_out).mean(), margins, self.arrays))
        _, margins, self.arrays = min(tried, key=lambda fit: fit[0])
        return margins

    def raw(self, area: Area) -> np.ndarray:
        parts = (self.scaling.standard(part.own) for part in area.seeds.parts())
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
        waves: np.ndarray = np.cos(angles, dtype=np.float32) * (2 / self.settings.waves) ** 0.5
        return waves

    def _margins(self, values: np.ndarray, fold: int) -> np.ndarray:
        margins: np.ndarray = self._waves(values, fold) @ self.arrays["weights"][fold]
        return margins + float(self.arrays["offsets"][fold])
