"""What all adapters of plug-ins share."""

from collections.abc import Callable
from inspect import signature
from typing import Any, ClassVar

import numpy as np

from graph.core.plugins import Plugin
from ml.core.candidate import Candidate


class Adapter(Candidate):
    """`ml.plugins.adapted` sets the class variables for each plug-in."""

    plugin: ClassVar[Plugin]
    # The plug-in's class or function, and those of its parameters that are among the settings.
    create: ClassVar[Callable[..., Any]]
    own_settings: ClassVar[tuple[str, ...]]
    # Unknown, so a tie goes to one of our own models.
    tuning_cost, scoring_cost = 2, 10

    def created(self, *arguments: Any) -> Any:
        """A new object of the plug-in's, with the user's settings and the training's seed."""
        create = type(self).create
        options = {name: getattr(self.settings, name) for name in self.own_settings}
        if "random_state" in signature(create).parameters:
            options["random_state"] = self.setup.seed
        return create(*arguments, **options)


def require_numbers(values: np.ndarray, shape: tuple[int, ...]) -> None:
    if values.shape != shape:
        raise ValueError(f"its result has the shape {list(values.shape)}, not {list(shape)}")
    if not np.isfinite(values).all():
        raise ValueError("its result holds NaN or infinity")
