"""Ridge regression on all numeric inputs, and on what that leaves, on words and accounts."""

import numpy as np
import safetensors.numpy
from scipy.sparse import csr_array, diags_array, hstack
from scipy.sparse.linalg import lsqr

from ml.core.candidate import Files
from ml.forecast.inputs import Inputs
from ml.forecast.linear import LinearModel
from ml.forecast.model import Folds, Regressor

# Tried in this order, for as long as the error falls.
PENALTIES = (30, 10, 3, 1, 0.3)


class Model(LinearModel):
    tuning_cost, scoring_cost = 1, 0.5
    tie = "it has weights for hashes of this graph's words and ids"

    def reads(self, action: str, name: str) -> bool:
        return name != "age"

    def fit(self, folds: Folds) -> tuple[Files, np.ndarray]:
        files, linear = super().fit(folds)
        terms = self._terms(folds.action, folds.inputs)
        residuals = folds.growth - super().regressor(folds.action, files)(folds.inputs)
        used = np.unique(terms.indices)
        weights, growth = np.zeros(terms.shape[1], np.float32), linear
        terms = terms[:, used]
        for penalty in PENALTIES:
            # The rows of one post say much the same, so they take a greater penalty.
            damp = np.sqrt(penalty * (2 if self.setup.has_cascades else 1))
            fits = [lsqr(terms[rows], residuals[rows], damp, 1e-3, 1e-3)[0] for rows, _ in folds]
            held_out = [terms[held] @ fit for (_, held), fit in zip(folds, fits, strict=True)]
            if folds.error(trial := linear + np.concatenate(held_out)) >= folds.error(growth):
                break
            weights[used], growth = np.mean(fits, axis=0), trial
        return files | {"terms.safetensors": safetensors.numpy.save({"weights": weights})}, growth

    def regressor(self, action: str, files: Files) -> Regressor:
        linear = super().regressor(action, files)
        weights = safetensors.numpy.load(files["terms.safetensors"])["weights"]
        return lambda rows: linear(rows) + self._terms(action, rows) @ weights

    def _terms(self, action: str, rows: Inputs) -> csr_array:
        return diags_array(self.setup.room(action, rows)) @ hstack(list(rows.terms.values()), "csr")
