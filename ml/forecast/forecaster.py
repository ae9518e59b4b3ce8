"""Forecast posts and drafts with a model. The CLI, REST and workers all come through here."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import polars as pl

from graph.core.clock import iso, now
from graph.core.schema import UNDATED
from graph.ingest.batch import ACTIONS
from graph.query.handles import ids_of_handles
from graph.snapshot.files import Snapshot
from ml.forecast import inputs
from ml.forecast.corrections import corrected
from ml.forecast.counts import engagements, present, public_counts
from ml.forecast.examples import posts_from
from ml.forecast.model import ForecastModel
from ml.forecast.reasons import reasons
from ml.forecast.results import COLUMNS, Forecast

# `at` is in epoch milliseconds, and null for the present. A draft has a text and no known id.
REQUEST = pl.Schema(
    {"tweet_id": pl.String, "at": pl.Int64}
    | dict.fromkeys(("author_id", "text", "lang"), pl.String)
)
# Of more posts within their horizon, only those that draw most at present are forecast.
MAX_LIVE = 2_000
SO_FAR = [f"{action}_so_far" for action in ACTIONS]
_IS_POSTED = pl.col("created_at").is_between(UNDATED + 1, pl.col("at"))


@dataclass(frozen=True)
class Forecaster:
    snapshot: Snapshot
    model: ForecastModel

    def forecast(self, request: pl.DataFrame, *, explain: bool = False) -> pl.DataFrame:
        """For rows of REQUEST, in order: `tweet_id`, `at`, COLUMNS, SO_FAR, `note`, `reasons`."""
        setup, asked = self.model.setup, self._posts(request)
        # A row that can have no forecast goes through as if posted at `at`, and is blanked later.
        posts = asked.with_columns(
            created_at=pl.when(_IS_POSTED).then("created_at").otherwise("at")
        )
        oldest = setup.horizon if setup.has_cascades else 0
        seen = posts.with_columns(pl.min_horizontal("at", pl.col("created_at") + oldest))
        rows = inputs.compute(self.snapshot, seen, setup.horizon, setup.late_profiles)
        known = corrected(self.snapshot, setup, posts, self.model.forecast(rows))

        counts = known.counts.reshape(-1, len(COLUMNS)).round(2)
        counts[~asked.select(_IS_POSTED).to_series().to_numpy()] = np.nan
        result = asked.select(
            "tweet_id",
            "at",
            *pl.DataFrame(counts, COLUMNS, orient="row").fill_nan(None),
            *pl.DataFrame(known.so_far, SO_FAR, orient="row"),
            note=self._note(known.is_final),
        )
        if not explain:
            return result
        explained = zip(reasons(self.model, rows, seen["at"], known), result["note"], strict=True)
        found = [{} if note else by_action for by_action, note in explained]
        return result.with_columns(pl.Series("reasons", found, pl.Object))

    def rising(self, at: int | None = None) -> pl.DataFrame:
        """`forecast` for the posts within their horizon, those with most still to come first."""
        snapshot, arrays = self.snapshot, self.snapshot.arrays
        time = present(snapshot) if at is None else at
        tweets = posts_from(snapshot, time - self.model.setup.horizon + 1, time)
        if len(tweets) > MAX_LIVE:
            times = np.full(len(tweets), time)
            drawn = engagements(arrays, tweets, times).sum(axis=1)
            counted = public_counts(snapshot, tweets).filter(pl.col("counted_at") <= time)
            np.maximum.at(drawn, counted["place"].to_numpy(), counted["count"].to_numpy())
            pace = (drawn + 1) / np.sqrt(time - arrays.content.created_at[tweets])
            tweets = tweets[np.argsort(-pace, kind="stable")[:MAX_LIVE]]
        rows = self.forecast(asking(snapshot.tweet_ids[tweets], at))
        to_come = pl.sum_horizontal(pl.col(a) - pl.col(f"{a}_so_far") for a in ACTIONS)
        return rows.sort(to_come, descending=True, maintain_order=True)

    def _posts(self, request: pl.DataFrame) -> pl.DataFrame:
        """The rows that `inputs.compute` takes, with `tweet_id`. A draft is posted at its `at`."""
        snapshot = self.snapshot
        tweets, default = snapshot.tweets(request["tweet_id"]), present(snapshot)
        is_draft = pl.Series(tweets == len(snapshot.tweet_ids)) & request["text"].is_not_null()
        created = snapshot.arrays.content.created_at[tweets]
        # A stray from the past is newer than the graph's present.
        defaults = np.where((default <= created) & (created <= now()), created + 1, default)
        at = request["at"].fill_null(pl.Series(defaults))
        posts = inputs.stored_posts(snapshot, tweets, at.to_numpy())
        names = request["author_id"].filter(is_draft).drop_nulls().unique()
        authors = request["author_id"].replace(ids_of_handles(snapshot.tables.nodes["User"], names))
        drafted = {
            "author": pl.Series(snapshot.users(authors)),
            "created_at": posts["at"],
            **request["text", "lang"].to_dict(),
        }
        return posts.with_columns(
            request["tweet_id"],
            is_present=request["at"].is_null(),
            **{name: column.zip_with(is_draft, posts[name]) for name, column in drafted.items()},
        )

    def _note(self, is_final: np.ndarray) -> pl.Expr:
        """Why a row has no forecast, or has known counts in its place."""
        created = pl.col("created_at")
        return (
            pl.when(pl.col("text").is_null(), tweet=len(self.snapshot.tweet_ids))
            .then(pl.lit("The post is not in the graph."))
            .when(created == UNDATED)
            .then(pl.lit("The graph does not say when it was posted."))
            .when(~_IS_POSTED)
            .then(pl.lit("There is no forecast for a time before it was posted."))
            .when(pl.Series(is_final))
            .then(
                pl.lit(
                    "Its undated public counts were taken as final; give `at` to leave them out."
                )
            )
            .when(pl.col("at") >= created + self.model.setup.horizon)
            .then(
                pl.lit(
                    "It is past its horizon; what the graph knows of that age is given as it is."
                )
            )
        )


def asking(tweet_ids: pl.Series, at: int | None) -> pl.DataFrame:
    """Rows of REQUEST for stored posts, all at one time."""
    rows = tweet_ids.to_frame("tweet_id").with_columns(at=pl.lit(at, pl.Int64))
    return rows.match_to_schema(REQUEST, missing_columns="insert")


def records(rows: pl.DataFrame) -> list[Forecast]:
    """What `Forecaster.forecast` gave, as it is sent."""
    sent = rows.to_dicts()
    for row in sent:
        row["at"] = iso(row["at"])
        row["so_far"] = {action: row.pop(f"{action}_so_far") for action in ACTIONS}
    return cast(list[Forecast], sent)
