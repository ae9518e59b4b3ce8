"""Examples from `SHOWN` edges: what came of each time a reader saw a tweet."""

import numpy as np
import polars as pl

from graph.ingest.batch import ACTIONS
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Cut
from ml.link.examples import Examples, as_examples, between, dated_edges, engagements, in_slice

MIN_IMPRESSIONS = 200
# Impressions that account for fewer of the engagements than this say little about them.
MIN_COVERAGE = 0.1
MAX_ROWS = 1_000_000
# The share of engagements that must have had time to come, where a listed outcome is cut off.
MIN_ARRIVED = 0.75


class Impressions:
    """The impressions whose outcome is settled at `until`.

    That takes an outcome `window` that has closed by then. An impression whose source lists its
    outcome need not wait: not at all where nothing is cut off (`complete`), else only until most
    engagements have had time to come.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        since: int,
        until: int,
        within: Cut,
        seed: int,
        window: int | None,
        *,
        complete: bool,
    ) -> None:
        shown = in_slice(dated_edges(snapshot, "shown", until), since, within)
        shown = shown.filter(pl.col("flag") >= 0)
        acted = engagements(snapshot, until)
        followed = acted.join(shown, on=["user", "tweet"], suffix="_shown")
        self.coverage = followed.height / max(in_slice(acted, since, within).height, 1)
        delays = _delays(followed)
        self.window = _window(shown, delays) if window is None else window
        self.seed = seed

        listed, closed = pl.col("flag") > 0, pl.col("at") + self.window < until
        arrived = pl.lit(1.0)
        if not complete and len(delays):
            waited = np.searchsorted(delays, until - shown["at"].to_numpy()) / len(delays)
            arrived = pl.when(listed & ~closed).then(pl.Series(waited)).otherwise(1.0)
        settled = closed | (listed & (pl.col("arrived") >= MIN_ARRIVED))
        rows = shown.with_columns(arrived=arrived).filter(settled)
        for action in ACTIONS:
            done = acted.filter(action=action).select("user", "tweet", done="at", unsure="undated")
            # What the reader had done before this impression cannot come of it.
            open_to = ~((pl.col("done") < pl.col("at")) & ~pl.col("unsure")).fill_null(False)
            rows = rows.join(done, on=["user", "tweet"], how="left", maintain_order="left")
            label = pl.when(open_to).then(pl.col("done").is_not_null()).alias(action)
            rows = rows.with_columns(label).drop("done", "unsure")
        self.rows = _thinned(rows, seed)
        self.times = rows["at"].to_numpy()
        self.positives = np.array([rows[action].sum() for action in ACTIONS])

    @property
    def enough(self) -> bool:
        return self.rows.height >= MIN_IMPRESSIONS and self.coverage >= MIN_COVERAGE

    def examples(self, start: int, end: int, *, testing: bool = False) -> Examples:
        rows = between(self.rows, start, end, MAX_ROWS, self.seed)
        return as_examples(rows, np.arange(rows.height))


def _delays(followed: pl.DataFrame) -> np.ndarray:
    """From each impression to its engagements, ascending."""
    delays = followed.filter(~pl.col("undated")).select(pl.col("at") - pl.col("at_shown"))["at"]
    return delays.filter(delays >= 0).sort().to_numpy()


def _window(shown: pl.DataFrame, delays: np.ndarray) -> int:
    """Long enough for 98% of engagements, but leaving most of the impressions to learn from."""
    if not len(delays):
        return 0
    return int(min(np.quantile(delays, 0.98), (shown["at"][-1] - shown["at"][0]) / 4))


def _thinned(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Where only a share of the engagements has `arrived`, drop as many of the noes at random.

    The rates among the rest are then those that the rows will end with.
    """
    chance, arrived = pl.Series(np.random.default_rng(seed).random(rows.height)), pl.col("arrived")

    def kept(action: str) -> pl.Expr:
        rate = (pl.col(action).sum() / arrived.sum()).clip(0, 0.999)
        return pl.col(action) | (arrived * (1 - rate) / (1 - rate * arrived) > chance)

    return rows.with_columns(pl.when(kept(action)).then(action) for action in ACTIONS)
