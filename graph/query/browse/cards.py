"""Users and tweets in brief, as lists show them. `rows` are their numbers in the snapshot."""

from collections.abc import Sequence
from typing import Annotated, TypedDict, cast

import numpy as np
import polars as pl
from pydantic import Field

from graph.core.clock import iso
from graph.core.errors import NotFound
from graph.core.schema import ACTION_EDGES, UNDATED
from graph.ingest.batch import ACTIONS
from graph.ingest.fields import HISTORY, MISSING
from graph.query.handles import id_of
from graph.snapshot.arrays import Index
from graph.snapshot.files import Snapshot
from graph.snapshot.tables import locate

Rows = Sequence[int] | np.ndarray | pl.Series


class UserCard(TypedDict):
    id: str
    screen_name: str | None
    name: str | None
    description: str | None
    label: str | None
    followers: Annotated[int, Field(description="Those in the graph.")]
    followers_count: Annotated[int | None, Field(description="The platform's own count.")]


class TweetCard(TypedDict):
    id: str
    text: str | None
    lang: str | None
    type: str | None
    created_at: str | None
    author: UserCard | None
    observed: Annotated[dict[str, int], Field(description="Engagements in the graph, by action.")]
    public: Annotated[dict[str, int | None], Field(description="The platform's own counts.")]


class DatedAction(TypedDict):
    action: str
    at: str | None


type Card = UserCard | TweetCard


def row_of(snapshot: Snapshot, label: str, node_id: str) -> int:
    """The snapshot's number for a tweet's id, or for a user's id or handle."""
    keys = snapshot.tables.nodes[label]["key"]
    if label == "User":
        node_id = id_of(snapshot.tables.nodes[label], node_id)
    row = int(locate(keys, pl.Series([node_id]))[0])
    if row == len(keys):
        raise NotFound(
            f"There is no {label.lower()} with the id {node_id[:200]!r}; "
            "if it was loaded just now, ask again in a few seconds."
        )
    return row


def degrees(index: Index, rows: Rows) -> np.ndarray:
    """The number of items [rows] that `index` lists for each of `rows`."""
    places = np.asarray(rows, np.int64)
    return index.start[places + 1] - index.start[places]


def public_count(label: str, name: str) -> pl.Expr:
    """For a table of nodes, the platform's newest count of this name, or null."""
    seen = pl.col("history").list.gather_every(
        len(HISTORY[label]) + 1, HISTORY[label].index(name) + 1
    )
    return seen.list.filter(pl.element() != MISSING).list.last().alias(name)


def reach(snapshot: Snapshot, label: str, rows: Rows) -> np.ndarray:
    """[rows]: users' followers or tweets' engagements, as the platform or the graph has more."""
    if label == "User":
        names, index = ["followers_count"], snapshot.arrays.follows.of_dst
    else:
        names, index = [f"{action}_count" for action in ACTIONS], snapshot.arrays.events.of_tweet
    nodes = snapshot.tables.nodes[label].select("history")[np.asarray(rows, np.int64)]
    public = nodes.select(pl.sum_horizontal(public_count(label, name) for name in names))
    return np.maximum(public.to_series().to_numpy(), degrees(index, rows))


def author_count(snapshot: Snapshot, rows: np.ndarray) -> int:
    """How many known users wrote these tweets."""
    authors = snapshot.arrays.content.author[rows]
    return len(np.unique(authors[authors < len(snapshot.user_ids)]))


def engagements(snapshot: Snapshot, condition: pl.Expr) -> pl.DataFrame:
    """The engagement edges that meet `condition`, undated too: `src`, `dst`, `at`, `action`."""
    return pl.concat(
        snapshot.tables.edges[ACTION_EDGES[action]]
        .filter(condition)
        .select("src", "dst", "at", action=pl.lit(action))
        for action in ACTIONS
    )


def dated_actions(edges: pl.DataFrame) -> list[DatedAction]:
    """The action and the time of each row of `engagements`."""
    rows = edges.select("action", "at").rows()
    return [{"action": action, "at": _iso_or_none(at)} for action, at in rows]


def users(snapshot: Snapshot, rows: Rows) -> list[UserCard]:
    columns = ("screen_name", "name", "description", "label")
    cards = (
        snapshot.tables.nodes["User"][np.asarray(rows, np.int64)]
        .select(pl.col("key").alias("id"), *columns, public_count("User", "followers_count"))
        .with_columns(followers=degrees(snapshot.arrays.follows.of_dst, rows))
    )
    return cast(list[UserCard], cards.to_dicts())


def tweets(snapshot: Snapshot, rows: Rows) -> list[TweetCard]:
    places = np.asarray(rows, np.int64)
    authors = snapshot.arrays.content.author[places]
    known = authors[authors < len(snapshot.user_ids)]
    author_cards = dict(zip(known, users(snapshot, known), strict=True))
    edges = engagements(snapshot, pl.col("dst").is_in(places.tolist()))
    counts = {(row, action): n for row, action, n in edges.group_by("dst", "action").len().rows()}
    public = pl.struct(public_count("Tweet", f"{a}_count").alias(a) for a in ACTIONS)
    columns = ("text", "lang", "type", "created_at")
    table = snapshot.tables.nodes["Tweet"].select("key", *columns, "history")[places]
    cards = table.select(pl.col("key").alias("id"), *columns, public=public).to_dicts()
    for card, row, author in zip(cards, places, authors, strict=True):
        card["created_at"] = _iso_or_none(card["created_at"])
        card["author"] = author_cards.get(author)
        card["observed"] = {action: counts.get((row, action), 0) for action in ACTIONS}
    return cast(list[TweetCard], cards)


def by_id(snapshot: Snapshot, label: str, ids: Sequence[str]) -> dict[str, Card]:
    """The cards of those of `ids` that exist."""
    keys = snapshot.tables.nodes[label]["key"]
    rows = locate(keys, pl.Series(ids, dtype=pl.String))
    cards = (users if label == "User" else tweets)(snapshot, rows[rows < len(keys)])
    return {card["id"]: card for card in cards}


def _iso_or_none(millis: int | None) -> str | None:
    return None if millis is None or millis == UNDATED else iso(millis)
