"""What a training or an evaluation was asked for, in the snapshot's numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graph.core.clock import parse_span


@dataclass(frozen=True)
class Plan:
    """Times and spans are in milliseconds."""

    model: str | None = None
    since: int | None = None
    until: int | None = None
    seed: int = 0
    # The numbers of the users to learn from, or None for all.
    scope: np.ndarray | None = None
    # The same for the tweets that the slice selects, and for those who posted or retweeted one.
    tweets: np.ndarray | None = None
    sharers: np.ndarray | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    late_profiles: bool = False
    budget: int | None = None
    device: str = "auto"
    # The request's fields as they were given, for those that only one task has.
    options: Mapping[str, Any] = field(default_factory=dict)

    def has_users(self, users: np.ndarray) -> np.ndarray:
        """bool [users]: which are in the slice, whatever its period."""
        return _among(users, self.scope) & _among(users, self.sharers)

    def has_tweets(self, tweets: np.ndarray, authors: np.ndarray) -> np.ndarray:
        """bool [tweets]: as `has_users`. `authors` has the author of each tweet of the graph."""
        return _among(tweets, self.tweets) & _among(authors[tweets], self.scope)

    def span(self, option: str) -> int | None:
        """The milliseconds of an option such as `12h`, if it was given."""
        return parse_span(text) if (text := self.options.get(option)) else None

    def deadline(self, started: float, runs: int = 1) -> float | None:
        """The monotonic time at which the first of `runs` has spent its share of the budget."""
        return None if self.budget is None else started + self.budget / runs / 1000


def _among(numbers: np.ndarray, kept: np.ndarray | None) -> np.ndarray:
    return np.ones(len(numbers), bool) if kept is None else np.isin(numbers, kept)
