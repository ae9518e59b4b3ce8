"""Examples from `SHOWN` edges: what came of each time a reader saw a tweet."""

import numpy as np
import polars as pl

from graph.batch import ACTIONS
from graph.snapshot.files import Snapshot
from ml.examples import Examples, as_examples, between, dated_edges, engagements, wanted

MIN_IMPRESSIONS = 200
# Impressions that account for fewer of the engagements than this say little about them.
MIN_COVERAGE = 0.1
MAX_ROWS = 1_000_000


class Impressions:
    """The impressions whose outcome is settled at `until`.

    That takes an outcome `window` that has closed by then. Where nothing is cut off (`complete`),
    an impression whose source lists its outcome need not wait.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        since: int,
        until: int,
        readers: np.ndarray | None,
        seed: int,
        window: int | None,
        *,
        complete: bool,
    ) -> None:
        shown = wanted(dated_edges(snapshot, "shown", until), since, readers).filter(
            pl.col("flag") >= 0
        )
        acted = engagements(snapshot, until)
        followed = acted.join(shown, on=["user", "tweet"], suffix="_shown")
        self.coverage = followed.height / max(wanted(acted, since, readers).height, 1)
        self.window = _window(shown, followed) if window is None else window
        self.seed = seed

        rows = shown.filter(
            (pl.col("at") + self.window < until) | ((pl.col("flag") > 0) & complete)
        )
        for action in ACTIONS:
            done = acted.filter(action=action).select("user", "tweet", done="at", unsure="undated")
            # What the reader had done before this impression cannot come of it.
            open_to = ~((pl.col("done") < pl.col("at")) & ~pl.col("unsure")).fill_null(False)
            rows = rows.join(done, on=["user", "tweet"], how="left", maintain_order="left")
            rows = rows.with_columns(
                pl.when(open_to).then(pl.col("done").is_not_null()).alias(action)
            )
            rows = rows.drop("done", "unsure")
        self.rows = rows
        self.times = rows["at"].to_numpy()
        self.positives = np.array([rows[action].sum() for action in ACTIONS])

    @property
    def enough(self) -> bool:
        return self.rows.height >= MIN_IMPRESSIONS and self.coverage >= MIN_COVERAGE

    def examples(self, start: int, end: int, *, testing: bool = False) -> Examples:
        rows = between(self.rows, start, end, MAX_ROWS, self.seed)
        return as_examples(rows, np.arange(rows.height))


def _window(shown: pl.DataFrame, followed: pl.DataFrame) -> int:
    """Long enough for 98% of engagements, but leaving most of the impressions to learn from."""
    delays = followed.filter(~pl.col("undated")).select(pl.col("at") - pl.col("at_shown"))["at"]
    delays = delays.filter(delays >= 0)
    if delays.is_empty():
        return 0
    return int(min(np.quantile(delays, 0.98), (shown["at"][-1] - shown["at"][0]) / 4))
