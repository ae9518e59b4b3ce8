"""What a training or an evaluation was asked for, in the snapshot's numbers."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Plan:
    """Times and spans are in milliseconds. `readers` numbers the users in scope."""

    model: str | None = None
    since: int | None = None
    until: int | None = None
    seed: int = 0
    readers: np.ndarray | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    late_profiles: bool = False
    live_window: int | None = None
    outcome_window: int | None = None
    budget: int | None = None
    device: str = "auto"

    def deadline(self, share: float = 1) -> float | None:
        """The monotonic time at which a `share` of the budget, from now, is spent."""
        return None if self.budget is None else time.monotonic() + self.budget * share / 1000
