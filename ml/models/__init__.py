"""One engagement model a file; see `ml.model`. Listing them imports none."""

import pkgutil

from graph.errors import Problem

BASELINES = ("prior", "recent-popularity", "item-knn")


def model_names() -> list[str]:
    """Every model, baselines first."""
    found = (module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))
    return [*BASELINES, *sorted(set(found) - set(BASELINES))]


def check_model_name(name: str) -> None:
    if name not in model_names():
        raise Problem(f"There is no model kind {name!r}; choose from {', '.join(model_names())}.")
