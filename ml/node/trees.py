"""What the LightGBM bot models share: a booster a fold, on an account's aggregates."""

import json
from abc import abstractmethod
from itertools import compress

import lightgbm as lgb
import numpy as np

from ml.core.boosting import importance
from ml.core.catalogue import Files
from ml.core.tree_scorer import Forest
from ml.link.encodings import varying
from ml.node.aggregates import Aggregates
from ml.node.model import BotModel, Folds
from ml.node.neighbourhood import Area

FIXED = {"deterministic": True, "force_col_wise": True, "verbosity": -1, "num_threads": 1}
BINS = {"max_bin": 127, "min_data_in_bin": 1, "feature_pre_filter": False, "verbosity": -1}
# A fold's rows are cut into this many parts, each of which sees only the others' labels. A row's
# own label would come back to it by two hops, and trees find it even in the gap that it leaves.
PARTS = 10


class BotTrees(BotModel):
    wants = ("edges",)

    @abstractmethod
    def grow(self, folds: Folds, data: list[lgb.Dataset], held_out: list[np.ndarray]) -> list[str]:
        """Each fold's booster as text, from its training rows and the inputs of its own."""

    def odds(self, sums: np.ndarray) -> np.ndarray:
        """Log-odds from the summed leaves [fits, rows]."""
        mean: np.ndarray = sums.mean(axis=0)
        return mean

    def fit(self, folds: Folds) -> np.ndarray:
        area, source = folds.area, Aggregates(self.setup, folds.area.around)
        plain = source.plain(area.seeds)
        part = np.random.default_rng(self.setup.seed).permutation(len(plain)) % PARTS
        whole = np.hstack([plain, source.labelled(area.around.labels)(area.seeds)])
        kept = varying(whole)
        self.names = list(compress(source.names(), kept))
        # LightGBM would take a gap for a zero where training had none.
        self.fill = np.median(whole[:, kept], axis=0)

        def prepared(fold: int) -> tuple[lgb.Dataset, np.ndarray]:
            fitted, values = folds.fold != fold, whole.copy()
            groups = [
                (~fitted, fitted),
                *((fitted & (part == p), fitted & (part != p)) for p in range(PARTS)),
            ]
            for rows, known in groups if self.setup.relations else ():
                shares = source.labelled(folds.labels_of(known))(area.seeds[np.flatnonzero(rows)])
                values[rows, plain.shape[1] :] = shares
            values = self._filled(values[:, kept])
            return lgb.Dataset(values[fitted], folds.labels[fitted], params=BINS), values[~fitted]

        data, held_out = zip(*folds.each(prepared), strict=True)
        self._keep(self.grow(folds, list(data), list(held_out)))
        parts = zip(self.forests, held_out, strict=True)
        return folds.joined([self.odds(forest.log_odds(rows)[None]) for forest, rows in parts])

    def raw(self, area: Area) -> np.ndarray:
        source, found = Aggregates(self.setup, area.around), []
        columns = list(map(source.names().index, self.names))
        labelled = source.labelled(area.around.labels)
        for part in area.seeds.parts():
            values = np.hstack([source.plain(part), labelled(part)])
            values = self._filled(values[:, columns])
            found.append(self.odds(np.array([f.log_odds(values) for f in self.forests])))
        return np.concatenate(found)

    def importance(self) -> dict[str, dict[str, tuple[int, float]]]:
        return {"bot": importance(self.texts, self.names)}

    def dump_fits(self) -> Files:
        fill = [None if np.isnan(value) else value for value in self.fill.tolist()]
        state = json.dumps({"names": self.names, "fill": fill}).encode()
        return {"inputs.json": state} | {f"{n}.txt": t.encode() for n, t in enumerate(self.texts)}

    def restore_fits(self, files: Files) -> None:
        state = json.loads(files["inputs.json"])
        self.names, self.fill = state["names"], np.array(state["fill"], np.float32)
        self._keep([files[f"{fold}.txt"].decode() for fold in range(len(files) - 1)])

    def _filled(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(values), self.fill, values)

    def _keep(self, texts: list[str]) -> None:
        self.texts, self.forests = texts, [Forest.parse(text) for text in texts]
