"""One engagement model a file; see `ml.model`. Listing them imports none."""

import pkgutil

from graph.errors import Problem

BASELINES = ("prior", "recent-popularity", "item-knn")
# The likeliest winners go first, so that a short time budget reaches them.
_FIRST = (*BASELINES, "graph-gbt", "temporal-gnn", "stack")


def model_names() -> list[str]:
    """Every model, in the order that a selection tries them."""
    found = (module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))
    return [*_FIRST, *sorted(set(found) - set(_FIRST))]


def check_model_name(name: str) -> None:
    if name not in model_names():
        raise Problem(f"There is no model kind {name!r}; choose from {', '.join(model_names())}.")
