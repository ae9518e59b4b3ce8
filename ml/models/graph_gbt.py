"""LightGBM on the point-in-time features: a booster per action."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import Any, TypeVar

import lightgbm as lgb
import numpy as np
from joblib import cpu_count
from pydantic import Field

from graph.batch import ACTIONS
from graph.snapshot.arrays import Arrays
from ml import features
from ml.examples import Examples
from ml.model import EngagementModel, Report, Settings
from ml.pairs import Pairs

T = TypeVar("T")

# (leaves, least rows a leaf), plainest first. The search ends at the first that does no better.
SHAPES = ((4, 50), (15, 200), (47, 100))
TUNING_ROWS = 300_000
# Rows that make one more thread worth its while.
THREAD_ROWS = 100_000
REASONS = 5
# Below this many pairs, waking threads costs more than they save.
THREADED_PAIRS = 5_000
SCORING_ROWS = 200_000


class GbtSettings(Settings):
    leaves: int | None = Field(None, ge=2, le=1024)
    min_leaf_rows: int | None = Field(None, ge=1, le=1_000_000)
    learning_rate: float = Field(0.08, gt=0, le=1)
    rounds: int = Field(400, ge=1, le=10_000)


class Model(EngagementModel):
    Settings = GbtSettings

    def tune(self, arrays: Arrays, train: Examples, valid: Examples, report: Report) -> None:
        train = train.sample(TUNING_ROWS, self.setup.seed)
        valid = valid.sample(TUNING_ROWS // 3, self.setup.seed)
        values = self._training_features(arrays, train, report)
        held_out = self.features(arrays, valid.pairs, self.names)

        def search(action: int, threads: int) -> tuple[lgb.Booster, tuple[int, int, int]]:
            data = self._dataset(values, train, action)
            check = self._dataset(held_out, valid, action, reference=data)
            least_loss = np.inf
            for shape in self._shapes():
                report(f"trying {shape[0]} leaves for {ACTIONS[action]}")
                booster = lgb.train(
                    self._parameters(*shape, threads),
                    data,
                    self.settings.rounds,
                    valid_sets=[check],
                    callbacks=[lgb.early_stopping(25, verbose=False)],
                )
                loss = booster.best_score["valid_0"]["binary_logloss"]
                if loss >= least_loss:
                    break
                least_loss, best = loss, (booster, (*shape, booster.best_iteration))
            return best

        self.boosters, self.choices = zip(*self._each_action(search, len(train)), strict=True)

    def refit(self, arrays: Arrays, examples: Examples, report: Report) -> None:
        values = self._training_features(arrays, examples, report)

        def grow(action: int, threads: int) -> lgb.Booster:
            leaves, least, rounds = self.choices[self.setup.actions.index(action)]
            report(f"growing {rounds} trees for {ACTIONS[action]}")
            data = self._dataset(values, examples, action)
            return lgb.train(self._parameters(leaves, least, threads), data, rounds)

        self.boosters = self._each_action(grow, len(examples))

    def score(self, arrays: Arrays, pairs: Pairs) -> np.ndarray:
        threads = 0 if len(pairs) >= THREADED_PAIRS else 1
        scores = np.empty((len(pairs), len(self.boosters)))
        for first in range(0, len(pairs), SCORING_ROWS):
            rows = slice(first, first + SCORING_ROWS)
            values = self.features(arrays, pairs[rows], self.names)
            for column, booster in enumerate(self.boosters):
                scores[rows, column] = booster.predict(values, num_threads=threads)
        return scores

    def explain(self, arrays: Arrays, pairs: Pairs) -> list[dict[str, Any]]:
        values = self.features(arrays, pairs, self.names)
        reasons: list[dict[str, Any]] = [{} for _ in values]
        for action, booster in zip(self.setup.actions, self.boosters, strict=True):
            effects = np.asarray(booster.predict(values, pred_contrib=True))[:, :-1]
            for found, row, effect in zip(reasons, values.tolist(), effects, strict=True):
                found[ACTIONS[action]] = [
                    {
                        "feature": self.names[column],
                        "value": None if np.isnan(row[column]) else row[column],
                        "log_odds": float(effect[column]),
                    }
                    for column in np.argsort(-np.abs(effect), kind="stable")[:REASONS]
                    if effect[column]
                ]
        return reasons

    def dump(self) -> dict[str, bytes]:
        return {
            "choices.json": json.dumps({"features": self.names, "trees": self.choices}).encode(),
            **{
                f"{ACTIONS[action]}.txt": booster.model_to_string().encode()
                for action, booster in zip(self.setup.actions, self.boosters, strict=True)
            },
        }

    def restore(self, files: dict[str, bytes]) -> None:
        stored = json.loads(files["choices.json"])
        self.names, self.choices = tuple(stored["features"]), stored["trees"]
        self.boosters = tuple(
            lgb.Booster(model_str=files[f"{ACTIONS[action]}.txt"].decode())
            for action in self.setup.actions
        )

    def _training_features(self, arrays: Arrays, examples: Examples, report: Report) -> np.ndarray:
        report(f"computing features for {len(examples):,} rows")
        self.names = self.useful_features(arrays, examples, features.INPUTS)
        return self.features(arrays, examples.pairs, self.names)

    def _each_action(self, fit: Callable[[int, int], T], rows: int) -> tuple[T, ...]:
        """Call `fit(action, threads)` side by side.

        One booster's threads wait for each other at every split, and crawl on a busy machine.
        """
        cores, actions = cpu_count(), self.setup.actions
        threads = max(1, min(cores // len(actions), rows // THREAD_ROWS))
        with ThreadPoolExecutor(cores) as pool:
            return tuple(pool.map(fit, actions, repeat(threads)))

    def _shapes(self) -> list[tuple[int, int]]:
        given = self.settings
        return list(dict.fromkeys((given.leaves or a, given.min_leaf_rows or b) for a, b in SHAPES))

    def _dataset(
        self, values: np.ndarray, examples: Examples, action: int, **options: Any
    ) -> lgb.Dataset:
        rows, labels = examples.answers(action)
        if not len(labels):  # LightGBM needs rows even where this part of the data is silent.
            rows, labels = slice(None), np.zeros(len(examples))
        return lgb.Dataset(values[rows], labels, feature_name=list(self.names), **options)

    def _parameters(self, leaves: int, least: int, threads: int) -> dict[str, Any]:
        return {
            "objective": "binary",
            "num_leaves": leaves,
            "min_data_in_leaf": least,
            "learning_rate": self.settings.learning_rate,
            "lambda_l2": 10,
            "max_delta_step": 4,
            "feature_fraction": 0.4,
            "max_bin": 63,
            "feature_pre_filter": False,
            "num_threads": threads,
            "seed": self.setup.seed,
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
