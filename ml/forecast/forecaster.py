"""Forecast posts and drafts with a model. The CLI, REST and workers all come through here."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import polars as pl

from graph.core.clock import iso, now
from graph.core.errors import NotReady
from graph.core.schema import UNDATED
from graph.ingest.batch import ACTIONS
from graph.query.browse.cards import row_of
from graph.query.handles import ids_of_handles
from graph.snapshot.files import Snapshot
from ml.forecast import inputs
from ml.forecast.counts import engagements, present, public_counts
from ml.forecast.examples import posts_from
from ml.forecast.labels import Target
from ml.forecast.model import ForecastModel, Forecasts
from ml.forecast.reasons import reasons
from ml.forecast.results import COLUMNS, Forecast

# `at` is in epoch milliseconds, and null for the present. A draft has a text and no known id.
REQUEST = pl.Schema(
    {"tweet_id": pl.String, "at": pl.Int64}
    | dict.fromkeys(("author_id", "text", "lang"), pl.String)
)
# Of more posts within their horizon, only those that draw most at present are forecast.
MAX_LIVE = 2_000
COURSE_STEPS = 96
SO_FAR = [f"{action}_so_far" for action in ACTIONS]


@dataclass(frozen=True)
class Forecaster:
    snapshot: Snapshot
    model: ForecastModel

    def forecast(self, request: pl.DataFrame, *, explain: bool = False) -> pl.DataFrame:
        """For rows of REQUEST, in order: `tweet_id`, `at`, COLUMNS, SO_FAR, `note`, `reasons`."""
        snapshot, setup = self.snapshot, self.model.setup
        posts = self._posts(request)
        tweet, created, at = posts["tweet", "created_at", "at"].to_numpy().T.copy()
        has_none = (created == UNDATED) | (at < created)
        created = np.where(has_none, at, created)
        closes = created + setup.horizon
        seen_at = np.minimum(at, closes) if setup.has_cascades else created
        seen = posts.with_columns(created_at=created, at=seen_at)
        rows = inputs.compute(snapshot, seen, setup.horizon, setup.late_profiles)

        counts = self.model.forecast(rows)
        so_far = engagements(
            snapshot.arrays, snapshot.arrays.tallies.tweet, tweet, np.minimum(at, closes)
        )
        is_final = self._use_public_counts(counts, so_far, seen.with_columns(at=at), request["at"])
        counts = np.maximum(counts, so_far[..., None])
        counts[has_none] = np.nan

        created_at = pl.col("created_at")
        note = (
            pl.when(pl.col("text").is_null(), tweet=len(snapshot.tweet_ids))
            .then(pl.lit("The post is not in the graph."))
            .when(created_at == UNDATED)
            .then(pl.lit("The graph does not say when it was posted."))
            .when(pl.col("at") < created_at)
            .then(pl.lit("There is no forecast for a time before it was posted."))
            .when(pl.Series(is_final))
            .then(pl.lit("Its undated public counts were taken as final; `at` asks about earlier."))
            .when(pl.col("at") >= created_at + setup.horizon)
            .then(pl.lit("It is past its horizon, so these are its counts at that age."))
        )
        result = pl.concat(
            [
                posts.select("tweet_id", "at"),
                pl.DataFrame(counts.reshape(-1, len(COLUMNS)).round(2), COLUMNS, orient="row"),
                pl.DataFrame(so_far, SO_FAR, orient="row"),
                posts.select(note=note),
            ],
            how="horizontal",
        ).fill_nan(None)
        if not explain:
            return result
        explained = zip(reasons(self.model, rows, seen_at), result["note"], strict=True)
        found = [{} if note else by_action for by_action, note in explained]
        return result.with_columns(pl.Series("reasons", found, pl.Object))

    def rising(self, at: int | None = None) -> pl.DataFrame:
        """`forecast` for the posts within their horizon, those with most still to come first."""
        snapshot, arrays = self.snapshot, self.snapshot.arrays
        time = present(snapshot) if at is None else at
        tweets = posts_from(snapshot, time - self.model.setup.horizon + 1, time)
        if len(tweets) > MAX_LIVE:
            times = np.full(len(tweets), time)
            drawn = engagements(arrays, arrays.tallies.tweet, tweets, times).sum(axis=1)
            counted = public_counts(snapshot, tweets).filter(pl.col("counted_at") <= time)
            np.maximum.at(drawn, counted["place"].to_numpy(), counted["count"].to_numpy())
            pace = (drawn + 1) / np.sqrt(time - arrays.content.created_at[tweets])
            tweets = tweets[np.argsort(-pace, kind="stable")[:MAX_LIVE]]
        rows = self.forecast(asking(snapshot.tweet_ids[tweets], at))
        to_come = pl.sum_horizontal(pl.col(a) - pl.col(f"{a}_so_far") for a in ACTIONS)
        return rows.sort(to_come, descending=True, maintain_order=True)

    def course(self, tweet_id: str, at: int | None) -> dict[str, Any]:
        """The fields of a `Course`. Past its horizon, a post is by default shown in hindsight."""
        snapshot, setup = self.snapshot, self.model.setup
        tweet, end = row_of(snapshot, "Tweet", tweet_id), present(snapshot)
        if (created := int(snapshot.arrays.content.created_at[tweet])) == UNDATED:
            raise NotReady("The graph does not say when this was posted, so there is no forecast.")
        closes = created + setup.horizon
        if at is None and end >= closes:
            at = created + setup.horizon // 24 * setup.has_cascades
        rows = self.forecast(asking(pl.Series([tweet_id]), at), explain=True)
        (forecast,), start = records(rows), min(max(rows["at"][0], created), closes)
        times = np.union1d(np.linspace(created, closes, COURSE_STEPS + 1).astype(np.int64), [start])
        held = engagements(
            snapshot.arrays, snapshot.arrays.tallies.tweet, np.full(len(times), tweet), times
        )
        counted, fan = {}, {}
        for action, target in setup.targets.items():
            if not target.from_counts:
                counted[action] = np.where(
                    times <= end, held[:, ACTIONS.index(action)], None
                ).tolist()
            shares = target.share(times - created) - target.share(start - created)
            so_far = forecast["so_far"][action]
            for column in (action, f"{action}_low", f"{action}_high"):
                path = so_far + ((rows[column][0] or 0) - so_far) * shares / (shares[-1] or 1)
                fan[column] = np.where(times >= start, path.round(2), None).tolist()
        course = {"times": list(map(iso, times.tolist())), "counted": counted, "fan": fan}
        return course | {"forecasts": [forecast], "is_past": end >= closes}

    def _posts(self, request: pl.DataFrame) -> pl.DataFrame:
        """The rows that `inputs.compute` takes, with `tweet_id`. A draft is posted at its `at`."""
        snapshot = self.snapshot
        tweets, default = snapshot.tweets(request["tweet_id"]), present(snapshot)
        is_draft = pl.Series(tweets == len(snapshot.tweet_ids)) & request["text"].is_not_null()
        created = snapshot.arrays.content.created_at[tweets]
        defaults = pl.Series(
            np.where((default <= created) & (created <= now()), created + 1, default)
        )
        posts = inputs.stored_posts(snapshot, tweets, request["at"].fill_null(defaults).to_numpy())
        names = request["author_id"].filter(is_draft).drop_nulls().unique()
        authors = request["author_id"].replace(ids_of_handles(snapshot.tables.nodes["User"], names))
        drafted = {
            "author": pl.Series(snapshot.users(authors)),
            "created_at": posts["at"],
            **request["text", "lang"].to_dict(),
        }
        return posts.with_columns(
            request["tweet_id"],
            **{name: column.zip_with(is_draft, posts[name]) for name, column in drafted.items()},
        )

    def _use_public_counts(
        self, counts: Forecasts, so_far: np.ndarray, posts: pl.DataFrame, asked_at: pl.Series
    ) -> np.ndarray:
        """Correct `counts` and `so_far` by each post's latest public counts at its `at`.

        An undated one may be from any time, so only a forecast for the present sees it. Returns a
        mask of the posts for which that happened.
        """
        horizon, is_final = self.model.setup.horizon, np.zeros(posts.height, bool)
        asked = posts.select("created_at", "at", is_present=asked_at.is_null())
        public = public_counts(self.snapshot, posts["tweet"].to_numpy())
        is_dated = pl.col("counted_at") > UNDATED
        public = (
            public.hstack(asked[public["place"]])
            .filter(pl.col("counted_at") <= pl.col("at"), is_dated | pl.col("is_present"))
            .with_columns(age=pl.when(is_dated).then(pl.col("counted_at") - pl.col("created_at")))
        )
        for action, target in self.model.setup.targets.items():
            usable = public.filter(action=action).sort("counted_at")
            if not target.from_counts:
                usable = usable.filter(pl.col("age") <= horizon)
            usable = usable.unique("place", keep="last")
            is_final[usable.filter(~is_dated)["place"].to_numpy()] = True
            place, count, age = usable.fill_null(horizon)["place", "count", "age"].to_numpy().T
            cells = place, ACTIONS.index(action)
            if target.from_counts:
                counts[cells] = _updated(counts[cells], count, age, target, horizon)
            reached = count * np.minimum(target.share(horizon) / target.share(age), 1)
            so_far[cells] = np.maximum(so_far[cells], reached.round())
        return is_final


def _updated(
    prior: np.ndarray, count: np.ndarray, age: np.ndarray, target: Target, horizon: int
) -> np.ndarray:
    """Forecasts [posts, 3] once each post was seen to have `count` at `age`.

    What remains is the mean of a gamma-Poisson posterior. Its interval starts as wide as the
    prior's on a log scale, and narrows to half that.
    """
    share = target.share(age) / target.share(horizon)
    expected = prior[:, 0] + 0.1
    remains = (1 - share).clip(0) * expected * (1 + count) / (1 + expected * share)
    spread = ((1 + prior) / (1 + prior[:, :1])) ** (1 - share.clip(0, 1)[:, None] / 2)
    reached = (count / share.clip(1)).round()
    return reached[:, None] + ((1 + remains[:, None]) * spread - 1).clip(0) * (share < 1)[:, None]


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
