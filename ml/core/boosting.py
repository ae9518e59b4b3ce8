"""The calls to LightGBM that models share. LightGBM is slow to import, so import this lazily."""

from collections.abc import Callable, Sequence
from typing import Any

import lightgbm as lgb
import numpy as np

from ml.link.examples import Examples


def grow(
    parameters: dict[str, Any], data: lgb.Dataset, rounds: int, check: lgb.Dataset | None = None
) -> tuple[lgb.Booster, list[float]]:
    """A booster, and with `check` its loss after each round, stopping once that no longer falls."""
    fixed = {"objective": "binary", "deterministic": True, "force_col_wise": True, "verbosity": -1}
    if check is None:
        return lgb.train(fixed | parameters, data, rounds), []
    log: dict[str, Any] = {}
    callbacks: list[Callable] = [lgb.early_stopping(25, verbose=False), lgb.record_evaluation(log)]
    booster = lgb.train(fixed | parameters, data, rounds, [check], callbacks=callbacks)
    return booster, log["valid_0"]["binary_logloss"]


def dataset(values: np.ndarray, examples: Examples, action: int, **options: Any) -> lgb.Dataset:
    rows, labels = examples.answers(action)
    if not len(labels):  # LightGBM needs rows even where this part of the data is silent.
        rows, labels = slice(None), np.zeros(len(examples))
    if options.get("init_score") is not None:
        options["init_score"] = options["init_score"][rows].copy()
    params = {"max_bin": 63, "feature_pre_filter": False, "verbosity": -1}
    return lgb.Dataset(values[rows], labels, params=params, **options)


def parsed(texts: list[str]) -> list[lgb.Booster]:
    return [lgb.Booster(model_str=text) for text in texts]


def importance(texts: list[str], names: Sequence[str]) -> dict[str, tuple[int, float]]:
    """How often each input splits, and the loss that this saves."""
    boosters = parsed(texts)
    splits, gains = (
        np.sum([booster.feature_importance(kind) for booster in boosters], axis=0).tolist()
        for kind in ("split", "gain")
    )
    return dict(zip(names, zip(splits, gains, strict=True), strict=True))
