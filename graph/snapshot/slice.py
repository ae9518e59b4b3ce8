"""A slice: the part of the graph that an analysis, an export or a training is about.

A slice selects posts and the events on them, and an event counts at its own time. `Slice` is what
the user asks for, and `Cut` is the same in one snapshot's numbers. A new filter on posts is a field
of `Slice` and a function in `_POST_FILTERS`.
"""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
lazy import numpy as np
lazy import polars as pl

from graph.core.clock import iso, to_millis
from graph.core.errors import NotFound, Problem
from graph.core.schema import UNDATED
lazy from graph.core.db import Database
lazy from graph.ingest.formats.times import parse_time
lazy from graph.ingest.sources.posts import posts_of
lazy from graph.query.guard import scope_ids
lazy from graph.snapshot.files import Snapshot
lazy from graph.snapshot.tables import locate
lazy from graph.state.store import Store

# Any clear spelling of a time. Once validated it is ISO 8601 in UTC, so equal times compare equal.
Time = Annotated[str, AfterValidator(lambda text: iso(to_millis(parse_time(text))))]
# Row numbers of a snapshot's nodes. As an alias, it lets `Cut` be defined without importing NumPy.
type Numbers = np.ndarray


class Slice(BaseModel):
    """The filters that request models inherit. Without any, it is the whole graph.

    A request that cannot honour a filter redeclares it as a `ClassVar`, which makes it no field.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    since: Time | None = Field(None, description="Only from this time on.")
    until: Time | None = Field(None, description="Only before this time.")
    hashtags: list[str] = Field([], max_length=10_000, description="Only around any of these.")
    sources: list[str] = Field([], max_length=1000, description="Only the posts of these sources.")
    scope: str | None = Field(None, description="Cypher that returns the users to keep.")

    @model_validator(mode="after")
    def _since_precedes_until(self) -> Self:
        since, until = self.period()
        if since is not None and until is not None and since >= until:
            raise Problem(f"`since` ({self.since}) must be earlier than `until` ({self.until}).")
        return self

    def period(self) -> tuple[int | None, int | None]:
        """`since` and `until` in epoch milliseconds, each None if it was not given."""
        since, until = (to_millis(parse_time(t)) if t else None for t in (self.since, self.until))
        return since, until

    def resolve(self, snapshot: Snapshot, db: Database | None = None) -> Cut:
        """Look up the users and tweets that the filters select. `scope` and `sources` need `db`."""
        since, until = self.period()
        users = None
        if self.scope is not None:
            assert db, "A scope is a query, and so needs the database."
            users = _users_in_scope(db, snapshot, self.scope)
        matches = [
            select(snapshot, value)
            for name, select in _POST_FILTERS.items()
            if (value := getattr(self, name))
        ]
        if self.sources:
            assert db, "The database lists the sources."
            matches.append(_from_sources(db, snapshot, self.sources))
        if not matches:
            return Cut(since, until, users)
        tweets = reduce(np.intersect1d, matches)
        shares = pl.concat(snapshot.tables.edges[name] for name in ("POSTED", "RETWEETED"))
        sharers = shares.filter(_is_in("dst", tweets))["src"].to_numpy()
        return Cut(since, until, users, tweets, sharers)


@dataclass(frozen=True, eq=False)
class Cut:
    """A slice in one snapshot's numbers. None restricts nothing.

    The period is `since <= time < until`, in epoch milliseconds. `users` are those of the scope.
    `tweets` pass every filter on posts, and `sharers` posted or retweeted one of those.
    """

    since: int | None = None
    until: int | None = None
    users: Numbers | None = None
    tweets: Numbers | None = None
    sharers: Numbers | None = None

    @property
    def has_period(self) -> bool:
        return self.since is not None or self.until is not None

    def apply(
        self,
        rows: pl.DataFrame,
        *,
        users: Sequence[str] = (),
        tweets: Sequence[str] = (),
        keep_undated: bool = False,
        follows: bool = False,
    ) -> pl.DataFrame:
        """The events or edges among `rows` that lie in the slice, in their order.

        `users` and `tweets` name the columns that number those. All of a row's users must be in
        scope, and any one of its tweets selected; if rows have no tweet, their users must be
        sharers instead. A period reads the column `at`, and drops UNDATED rows unless
        `keep_undated`. With `follows`, undated rows have always existed, and one whose `flag` says
        that it was seen in place at `until` was made before then.
        """
        tests = []
        if self.has_period:
            at = pl.col("at")
            inside = at >= (UNDATED + 1 if self.since is None else max(self.since, UNDATED + 1))
            if self.until is not None:
                inside &= (at - pl.col("flag") if follows else at) < self.until
            tests.append(inside | (at == UNDATED) if keep_undated or follows else inside)
        if self.users is not None:
            tests += [_is_in(column, self.users) for column in users]
        if self.tweets is not None and tweets:
            tests.append(pl.any_horizontal(_is_in(column, self.tweets) for column in tweets))
        elif self.sharers is not None:
            tests += [_is_in(column, self.sharers) for column in users]
        return rows.filter(tests) if tests else rows


def _is_in(column: str, numbers: Numbers) -> pl.Expr:
    return pl.col(column).is_in(pl.Series(numbers).implode())


def _users_in_scope(db: Database, snapshot: Snapshot, cypher: str) -> Numbers:
    users = snapshot.users(pl.Series(scope_ids(db, cypher), dtype=pl.String))
    users = users[users < len(snapshot.user_ids)]
    if not len(users):
        raise Problem("The scope returns no user of this graph; try it with `flockgraph query`.")
    return users


def _from_sources(db: Database, snapshot: Snapshot, names: list[str]) -> Numbers:
    tweets = np.unique(snapshot.tweets(posts_of(db, Store(), names)))
    tweets = tweets[tweets < len(snapshot.tweet_ids)]
    if not len(tweets):
        raise Problem(f"A slice selects posts, and {' and '.join(names)[:200]} gave none.")
    return tweets


def _tagged(snapshot: Snapshot, hashtags: Sequence[str]) -> Numbers:
    """The tweets with any of `hashtags`, in whatever case, with or without the #."""
    known = snapshot.tables.nodes["Hashtag"]["key"]
    folded = [
        unicodedata.normalize("NFC", tag).strip().lstrip("#＃").casefold() for tag in hashtags
    ]
    tags = locate(known, pl.Series(folded))
    if (tags == len(known)).all():
        raise NotFound(
            f"No tweet has the hashtag {' or '.join(map(repr, folded))[:200]}; "
            "`flockgraph analyze summary` lists the most used."
        )
    return snapshot.tables.edges["TAGGED"].filter(_is_in("dst", tags))["src"].to_numpy()


# For each field of `Slice` that filters posts, what gives the numbers of the matching tweets.
_POST_FILTERS: dict[str, Callable[[Snapshot, Any], Numbers]] = {"hashtags": _tagged}
