"""Make a user's network or estimator a model like ours. `flockgraph` has the interfaces."""

import math
from collections.abc import Callable
from functools import cache
from importlib import import_module
from inspect import signature
from typing import Annotated, Any

from pydantic import ConfigDict, Field, create_model

from graph.core.plugins import Plugin
lazy from flockgraph.networks import Network

# A default such as None or "auto" does not tell its setting's type.
_ANY_SCALAR: Any = Annotated[int | float | str | None, Field(union_mode="left_to_right")]


@cache
def adapted(plugin: Plugin, task: str) -> Any:
    """The plug-in as a `Candidate` for engagement, labels or popularity; None if it is not one."""
    model = plugin.load()
    with plugin.blamed("to be a model"):
        if task not in tasks_of(model):
            return None
        is_network = hasattr(model, "forward")
        module = import_module(f"{__name__}.{'networks' if is_network else 'estimators'}")
        adapter = module.ADAPTERS[task]
        fields = {k: v for k, v in _settings_of(model).items() if not hasattr(adapter.Settings, k)}
        portable = getattr(model, "portable", is_network)
        # A stored model may have a setting that the plug-in has dropped since.
        config = ConfigDict(extra="ignore")
        attributes = {
            "plugin": plugin,
            "create": staticmethod(model),
            "own_settings": tuple(fields),
            "Settings": create_model(
                "Settings", __base__=adapter.Settings, __config__=config, **fields
            ),
            "tie": None
            if portable
            else "its plug-in may keep training rows, and is not `portable`",
        }
        return type(adapter.__name__, (adapter,), attributes)


def tasks_of(model: Any) -> list[str]:
    """Those of engagement, labels and popularity that a plug-in can do, and does not rule out."""
    if hasattr(model, "forward"):
        if not issubclass(model, Network):
            raise TypeError("a PyTorch module must extend flockgraph.Network")
        possible = ["engagement", "labels"]
    else:
        estimator = model()
        if not hasattr(estimator, "fit"):
            raise TypeError("it is no flockgraph.Network, and has no `fit`")
        classifies = hasattr(estimator, "predict_proba")
        if not classifies and hasattr(estimator, "decision_function"):
            raise TypeError("a classifier needs `predict_proba`")
        possible = ["engagement", "labels"] if classifies else ["popularity"]
    return [task for task in possible if task in getattr(model, "tasks", possible)]


def _settings_of(model: Callable[..., Any]) -> dict[str, Any]:
    """The type and default of each parameter whose default JSON can hold in one value."""
    settings = {}
    for name, parameter in signature(model).parameters.items():
        default = parameter.default
        if name == "random_state" or name.startswith("_"):
            continue
        if default is None or type(default) is str:
            settings[name] = (_ANY_SCALAR, default)
        elif type(default) in (bool, int, float) and math.isfinite(default):
            settings[name] = (type(default), default)
    return settings
