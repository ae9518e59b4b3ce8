"""A slice: the part of the graph that an analysis, an export, a training or a page is about.

A slice selects posts and the events on them, and an event counts at its own time. `Slice` is what
the user asks for, and `Cut` is the same in one snapshot's numbers. A new filter is a field of
`Slice` and a function in `graph.snapshot.filters`.
"""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
lazy import numpy as np
lazy import polars as pl

from graph.core.clock import iso, to_millis
from graph.core.errors import NotFound, Problem
from graph.core.schema import UNDATED
lazy from graph.core.db import Database
lazy from graph.ingest.formats.times import parse_time
lazy from graph.snapshot.files import Snapshot
lazy from graph.snapshot.filters import selected
lazy from graph.state import saved_slices

# Any clear spelling of a time. Once validated it is ISO 8601 in UTC, so equal times compare equal.
Time = Annotated[str, AfterValidator(lambda text: iso(to_millis(parse_time(text))))]
# Row numbers of a snapshot's nodes. As an alias, it lets `Cut` be defined without importing NumPy.
type Numbers = np.ndarray
# The fields of a slice that restrict something, as stored results and saved slices hold them.
type Filters = dict[str, Any]


def _any_of(spelling: Callable[[str], str]) -> AfterValidator:
    """Give a list of alternatives one spelling and one order, so equal slices compare equal."""

    def spell(texts: list[str]) -> list[str]:
        spelt = {spelling(unicodedata.normalize("NFC", text).strip()) for text in texts}
        if "" in spelt:
            raise ValueError("a value is empty")
        return sorted(spelt)

    return AfterValidator(spell)


def _condition(text: str) -> str:
    column, _, value = map(str.strip, text.partition("="))
    if not (column and value):
        raise ValueError(f"write COLUMN=VALUE, not {text[:80]!r}")
    return f"{column}={value}"


def _as_list(value: Any) -> Any:
    if isinstance(value, dict):
        return [f"{column}={wanted}" for column, wanted in value.items()]
    return [value] if isinstance(value, str) else value


Texts = Annotated[list[str], Field(max_length=10_000), BeforeValidator(_as_list)]


class EmptySlice(NotFound):
    """Nothing in the graph passes a slice's filters."""


class Slice(BaseModel):
    """The filters that request models inherit. Without any, it is the whole graph.

    All filters must hold, and a list holds if any of its values does.
    """

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    since: Time | None = Field(None, description="Only from this time on.")
    until: Time | None = Field(None, description="Only before this time.")
    hashtags: Annotated[Texts, _any_of(lambda tag: tag.lstrip("#＃").casefold())] = Field(
        [], description="Only posts with any of these hashtags."
    )
    words: Annotated[Texts, _any_of(lambda word: " ".join(word.lower().split()))] = Field(
        [], max_length=100, description="Only posts with any of these whole words or phrases."
    )
    langs: Annotated[Texts, _any_of(str.lower)] = Field(
        [], description="Only posts in any of these languages, such as en."
    )
    sources: Annotated[Texts, _any_of(str)] = Field(
        [], max_length=1000, description="Only the posts of these sources."
    )
    where: Annotated[Texts, _any_of(_condition)] = Field(
        [], max_length=100, description="Only posts or accounts with this value in a column."
    )
    topic: str | None = Field(None, description="Only the posts of this topic, as RUN:NUMBER.")
    scope: str | None = Field(None, description="Cypher that returns the users to keep.")
    community: str | None = Field(None, description="Only its members; a name, or RUN:NUMBER.")
    slice: str | None = Field(None, description="A saved slice, whose filters are the defaults.")

    @model_validator(mode="after")
    def _since_precedes_until(self) -> Self:
        since, until = self.period()
        if since is not None and until is not None and since >= until:
            raise Problem(
                f"`since` ({self.since}) must be earlier than `until` ({self.until}), "
                "which is not included. For one day, give the next as `until`."
            )
        return self

    def period(self) -> tuple[int | None, int | None]:
        """`since` and `until` in epoch milliseconds, each None if it was not given."""
        since, until = (to_millis(parse_time(t)) if t else None for t in (self.since, self.until))
        return since, until

    def filters(self) -> Filters:
        """The slice's fields that are set, without any that a request adds."""
        return filters_in(vars(self))

    def expanded(self, db: Database | None) -> Self:
        """The same request with the filters of the saved slice that it names, in place of that."""
        if self.slice is None:
            return self
        assert db, "The database holds the saved slices."
        merged = Slice(**saved_slices.find(db, self.slice) | self.filters() | {"slice": None})
        return self.model_copy(update=vars(merged))

    def resolve(self, snapshot: Snapshot, db: Database | None = None) -> Cut:
        """Look up the users and tweets that the filters select, or raise `EmptySlice`.

        Only times, hashtags, words and languages can do without `db`.
        """
        request = self.expanded(db)
        users, tweets = selected(snapshot, db, request.filters())
        if any(numbers is not None and not len(numbers) for numbers in (users, tweets)):
            raise request.emptiness()
        if tweets is None:
            return Cut(*request.period(), users)
        shares = pl.concat(snapshot.tables.edges[name] for name in ("POSTED", "RETWEETED"))
        sharers = shares.filter(_is_in("dst", tweets))["src"].to_numpy()
        return Cut(*request.period(), users, tweets, sharers)

    def emptiness(self) -> EmptySlice:
        return EmptySlice(f"Nothing is in the slice ({described(self.filters())}); loosen it.")


def filters_in(values: Mapping[str, Any]) -> Filters:
    """The slice among a request's values, such as the parameters of a job or a stored run."""
    return {name: values[name] for name in Slice.model_fields if values.get(name) not in (None, [])}


def phrases(filters: Filters) -> dict[str, str]:
    """Each filter in words, such as `#ai or #ml`."""
    forms = {"hashtags": "#{}", "words": "“{}”", "langs": "language {}", "sources": "source {}"}
    phrased = {}
    for name, value in filters.items():
        if name in ("since", "until"):
            value = value.removesuffix("Z").removesuffix(":00").removesuffix("T00:00")
            phrased[name] = f"{name} {value.replace('T', ' ')}"
        elif name in forms:
            phrased[name] = " or ".join(map(forms[name].format, value))
        else:
            phrased[name] = ", ".join(value) if name == "where" else f"{name} {value}"
    return phrased


def described(values: Mapping[str, Any]) -> str:
    """The slice among a request's values, in one line."""
    return ", ".join(phrases(filters_in(values)).values()) or "the whole graph"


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

    @property
    def is_whole(self) -> bool:
        return not self.has_period and self.users is None and self.tweets is None

    def posts(self, snapshot: Snapshot) -> np.ndarray:
        """bool [tweets]: which selected tweets were written in the period, by a user in scope."""
        content, size = snapshot.arrays.content, len(snapshot.tweet_ids)
        rows = pl.DataFrame({"user": content.author[:-1], "at": content.created_at[:-1]})
        inside = self.apply(rows.with_row_index("tweet"), users=["user"], tweets=["tweet"])
        return mask(inside["tweet"].to_numpy(), size)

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


WHOLE = Cut()


def mask(numbers: Numbers, size: int) -> np.ndarray:
    """bool [size]: true at `numbers`."""
    flags = np.zeros(size, bool)
    flags[numbers] = True
    return flags


def _is_in(column: str, numbers: Numbers) -> pl.Expr:
    # Looking up flags is several times as quick as hashing. The last stands for all larger numbers.
    flags = pl.Series(mask(numbers, int(numbers.max(initial=0)) + 2))
    return pl.lit(flags).gather(pl.col(column).clip(upper_bound=len(flags) - 1))
