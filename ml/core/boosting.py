"""The calls to LightGBM that models share. LightGBM is slow to import, so import this lazily."""

from collections.abc import Callable, Sequence
from typing import Any

import lightgbm as lgb
import numpy as np

from ml.core.candidate import Importance
from ml.core.tree_scorer import CompiledTrees

# With these, a seed repeats a fit exactly.
FIXED = {"objective": "binary", "deterministic": True, "force_col_wise": True, "verbosity": -1}
PATIENCE = 25


def dataset(inputs: np.ndarray, labels: np.ndarray, bins: dict, **options: Any) -> lgb.Dataset:
    """Rows that may be fitted with any leaf size. `bins` has LightGBM's parameters for binning."""
    parameters = bins | {"feature_pre_filter": False, "verbosity": -1}
    return lgb.Dataset(inputs, labels, params=parameters, **options)


def grow(
    parameters: dict[str, Any], train: lgb.Dataset, rounds: int, valid: lgb.Dataset | None = None
) -> tuple[lgb.Booster, list[float]]:
    """A booster. With `valid` it stops early, and comes with its log loss after each round."""
    if valid is None:
        return lgb.train(FIXED | parameters, train, rounds), []
    history: dict[str, Any] = {}
    callbacks: list[Callable] = [
        lgb.early_stopping(PATIENCE, verbose=False),
        lgb.record_evaluation(history),
    ]
    booster = lgb.train(FIXED | parameters, train, rounds, [valid], callbacks=callbacks)
    return booster, history["valid_0"]["binary_logloss"]


def compiled(booster: lgb.Booster, rounds: int | None = None) -> CompiledTrees:
    """The booster's first `rounds` trees, or by default those up to its best round."""
    return CompiledTrees.parse(booster.model_to_string(rounds))


def boosters_of(fits: Sequence[CompiledTrees]) -> list[lgb.Booster]:
    return [lgb.Booster(model_str=trees.text) for trees in fits]


def importance(fits: Sequence[CompiledTrees], names: Sequence[str]) -> Importance:
    """Summed over `fits`, whose input columns are `names`."""
    boosters = boosters_of(fits)
    splits, gains = (
        np.sum([booster.feature_importance(kind) for booster in boosters], axis=0).tolist()
        for kind in ("split", "gain")
    )
    return dict(zip(names, zip(splits, gains, strict=True), strict=True))
