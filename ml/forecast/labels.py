"""A post's counts at the horizon, from dated engagements or from public counts."""

from typing import NamedTuple

import numpy as np
import polars as pl
lazy from scipy.optimize import least_squares

from graph.core.clock import now
from graph.core.schema import DAY, HOUR, MINUTE, UNDATED
from graph.core.strays import newest_before, strays_from
from graph.ingest.batch import ACTIONS
from graph.snapshot.files import Snapshot
from ml.forecast.counts import engagements, public_counts

# An action is learned only if this many posts got it.
MIN_POSTS = 20
# Dated engagements that explain a smaller share of the public counts are only a sample.
COMPLETE = 0.8


class Target(NamedTuple):
    """Where an action's labels come from, and the log-logistic curve along which it accrues.

    The defaults stand where no post was counted young enough to show the curve.
    """

    from_counts: bool
    half_life: float = 2 * HOUR
    steepness: float = 1

    def share(self, age: np.ndarray | float) -> np.ndarray:
        """The part of its final count that a post has at `age`, in milliseconds."""
        return 1 / (1 + (self.half_life / np.maximum(age, 1)) ** self.steepness)


class Outcomes:
    """The counts of `tweets` at the age `horizon`, as far as they were known before `until`."""

    def __init__(
        self, snapshot: Snapshot, tweets: np.ndarray, horizon: int, until: int | None
    ) -> None:
        self.arrays, self.tweets, self.horizon = snapshot.arrays, tweets, horizon
        self.created, self.end = self.arrays.content.created_at[tweets], until or now()
        counts = public_counts(snapshot, tweets).filter(pl.col("counted_at") < self.end)
        created, is_dated = self.created[counts["place"].to_numpy()], pl.col("counted_at") > UNDATED
        self.counts = counts.with_columns(
            age=pl.when(is_dated).then(pl.col("counted_at") - created)
        )
        if until is None and len(tweets):
            # Undated counts pass for final ones, but the newest posts' may have been still rising.
            settled = max(snapshot.present() - horizon, np.quantile(self.created, 0.9))
            self.counts = self.counts.filter(is_dated | pl.Series(created <= settled))

    def targets(self) -> dict[str, Target]:
        """The actions that can be learned. Dated engagements are preferred if they are complete."""
        targets = {}
        for action in ACTIONS:
            options = [self._by_engagements(action), self._by_counts(action)]
            usable = [t for t in options if (self.labels(action, t) > 0).sum() >= MIN_POSTS]
            if usable:
                is_sample = len(usable) > 1 and self._completeness(action) < COMPLETE
                targets[action] = usable[is_sample]
        return targets

    def labels(self, action: str, target: Target) -> np.ndarray:
        """float [tweets], NaN where the count at the horizon is unknown."""
        closes = self.created + self.horizon
        if target.from_counts:
            return np.where(closes <= self.end, self._scaled_counts(action, target), np.nan)
        # Only what fell within the time in which engagements were collected is known.
        times = self.arrays.events.at[self.arrays.events.kind < len(ACTIONS)]
        last = newest_before(times, until=min(strays_from(times, until=self.end), self.end))
        if last is None:
            return np.full(len(closes), np.nan)
        counts = self._engagements(action, self.tweets, closes)
        return np.where((times[0] < closes) & (closes <= last), counts, np.nan)

    def _scaled_counts(self, action: str, target: Target) -> np.ndarray:
        """Each post's count from nearest the horizon, moved to it along the target's curve."""
        nearest = (
            self.counts.filter(pl.col("age").fill_null(self.horizon) >= self.horizon / 2)
            .filter(action=action)
            .sort((pl.col("age") / self.horizon).log().abs(), "age", nulls_last=True)
            .unique("place", keep="first")
        )
        shares = target.share(nearest["age"].fill_null(self.horizon).to_numpy())
        scaled = nearest["count"].to_numpy() * target.share(self.horizon) / shares
        labels = np.full(len(self.tweets), np.nan)
        labels[nearest["place"].to_numpy()] = scaled.round()
        return labels

    def _engagements(self, action: str, tweets: np.ndarray, at: np.ndarray) -> np.ndarray:
        counts = engagements(self.arrays, tweets, at)
        return counts[:, ACTIONS.index(action)]

    def _by_engagements(self, action: str) -> Target:
        events = self.arrays.events
        rows = (events.kind == ACTIONS.index(action)) & (events.at < self.end)
        delays = events.at[rows] - self.arrays.content.created_at[events.tweet[rows]]
        delays = delays[(delays > 0) & (delays < self.horizon)]
        return Target(False, float(np.median(delays))) if len(delays) else Target(False)

    def _by_counts(self, action: str) -> Target:
        """Fit the curve to posts of different ages. Past a week, they would only show trends."""
        recent = pl.col("age").is_between(0, max(7 * DAY, 2 * self.horizon))
        ages, counts = self.counts.filter(recent, action=action)["age", "count"].to_numpy().T
        if ((ages < 6 * HOUR) & (counts > 0)).sum() < MIN_POSTS / 2:
            return Target(True)

        def misfit(logs: np.ndarray) -> np.ndarray:
            final, *curve = np.exp(logs)
            return np.log1p(final * Target(True, *curve).share(ages)) - np.log1p(counts)

        start = np.log([counts.mean(), *Target(True)[1:]])
        bounds = np.log([(1e-9, 5 * MINUTE, 0.5), (1e12, DAY, 2.5)])
        return Target(True, *np.exp(least_squares(misfit, start, bounds=bounds).x[1:]).tolist())

    def _completeness(self, action: str) -> float:
        """The mean share of a public count that the graph holds as dated engagements."""
        counts = self.counts.filter(pl.col("count") > 0, action=action)
        place, at, count = counts["place", "counted_at", "count"].to_numpy().T
        held = self._engagements(
            action, self.tweets[place], np.where(at > UNDATED, at + 1, self.end)
        )
        return float(np.minimum(held / count, 1).mean())
