"""The interface of a model of your own in scikit-learn's manner, and how a fitted one is stored."""

import sys
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
lazy import skops.io

# skops cannot vouch for the indices in these, which hold no code. Nearly every forest has them.
_TREES = (
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
)


class Classifier(Protocol):
    """For engagement and labels. `x` is float32 [rows, inputs], standardised and without NaN."""

    def fit(self, x: np.ndarray, y: np.ndarray) -> Any:
        """`y` [rows] numbers the classes from 0."""

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        """Probabilities [rows, classes]. No row may depend on another."""


class Regressor(Protocol):
    """For popularity. `x` is as for a `Classifier`."""

    def fit(self, x: np.ndarray, y: np.ndarray) -> Any:
        """`y` [rows] is how much the logarithm of a post's count is still to grow."""

    def predict(self, x: np.ndarray) -> np.ndarray:
        """That growth [rows]. No row may depend on another."""


def dumps(estimator: Any) -> bytes:
    """A fitted estimator's attributes in skops's format, which unlike pickle holds no code."""
    return skops.io.dumps(estimator)


def loads(data: bytes, model: Callable[..., Any]) -> Any:
    """The estimator that `dumps` stored, where `model` is the plug-in that made it.

    Only the plug-in says which types may be rebuilt: scikit-learn's, those defined in its own
    module, and those that it names in `trusted`.
    """
    module = model.__module__
    own = [
        f"{module}.{name}"
        for name, value in vars(sys.modules[module]).items()
        if getattr(value, "__module__", None) == module
    ]
    trusted = [*_TREES, *own, *getattr(model, "trusted", ())]
    if others := [name for name in skops.io.get_untrusted_types(data=data) if name not in trusted]:
        raise TypeError(f"to be stored it needs `trusted = {others}`")
    return skops.io.loads(data, trusted)
