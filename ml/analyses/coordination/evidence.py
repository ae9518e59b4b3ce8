"""The posts behind an edge. They are looked up when asked for, so a deleted one is never shown."""

from typing import Any

import numpy as np
import polars as pl

from graph.core.clock import iso
from graph.core.db import Database
from graph.core.errors import NotFound
from graph.query.handles import id_of
from graph.results import coordination
from graph.results.coordination import EdgeEvidence, Evidence, Match, MatchedPost, MatchingPosts
from graph.snapshot.arrays import expanded
from graph.snapshot.files import Snapshot
from ml.analyses.coordination.actions import actions_of
from ml.analyses.coordination.matches import spans
from ml.analyses.coordination.search import Search

# Texts tried to either side of each, which bounds the work for accounts that flood a window.
REACH = 20


def evidence(
    db: Database, snapshot: Snapshot, run_id: str, source: str, target: str, limit: int = 100
) -> Evidence:
    """Each edge of a run between two users, with up to `limit` of the matches behind it."""
    run = coordination.get_run(db, run_id)
    source, target = id_of(db, source), id_of(db, target)
    # Both users are among the slice's, so those need not be looked up again.
    search = Search(**run["parameters"]).model_copy(update={"scope": None, "community": None})
    edges: list[EdgeEvidence] = [
        {**edge, **matching_posts(snapshot, edge["kind"], search, source, target, limit, db)}
        for edge in coordination.between(db, run["id"], source, target)
    ]
    if not edges:
        raise NotFound(
            f"Run {run['id']} has no edge between {source[:80]!r} and {target[:80]!r}; "
            "name two users that it links."
        )
    return {"run": run["id"], "source": source, "target": target, "edges": edges}


def matching_posts(
    snapshot: Snapshot,
    kind: str,
    search: Search,
    source: str,
    target: str,
    limit: int,
    db: Database | None = None,
) -> MatchingPosts:
    """The first `limit` of the source's posts that have a match, each with its closest one."""
    users = snapshot.users(pl.Series([source, target]))
    actions = actions_of(snapshot, kind, search.resolve(snapshot, db), users)
    pairs = _pairs_in_window(actions, users[0], search.window_millis, same_item=kind != "text")
    if kind == "text":
        # Two texts that are both like one original are at least this like each other.
        ours, theirs = (pl.col(name).str.split(" ") for name in ("item", "item_b"))
        common, either = ours.list.set_intersection(theirs), ours.list.set_union(theirs)
        alike = common.list.len() / either.list.len()
        pairs = pairs.filter(alike >= 2 * search.similarity - 1 - 1e-9)
    pairs = (
        pairs.with_columns(apart=(pl.col("at") - pl.col("at_b")).abs())
        .sort("at", "post", "apart", "post_b", "item")
        .unique("post", keep="first", maintain_order=True)
    )
    matches: list[Match] = [
        {
            "item": _item_name(snapshot, kind, row["item"]),
            "seconds_apart": row["apart"] / 1000,
            "source": _post(snapshot, kind, row["user"], row["post"], row["at"]),
            "target": _post(snapshot, kind, row["user_b"], row["post_b"], row["at_b"]),
        }
        for row in pairs.head(limit).iter_rows(named=True)
    ]
    return {"total": pairs.height, "matches": matches}


def _pairs_in_window(
    actions: pl.DataFrame, source: int, window: int, *, same_item: bool
) -> pl.DataFrame:
    """Join each of the source's actions to the other account's nearest ones within `window` ms.

    The other account's columns end in `_b`.
    """
    key = pl.col("item").rank("dense").cast(pl.Int64) if same_item else pl.lit(0)
    actions = actions.with_columns(key=key).sort("key", "at")
    near = spans(actions["key"].to_numpy(), actions["at"].to_numpy(), window)
    is_source = actions["user"].to_numpy() == source
    ours, theirs = np.flatnonzero(is_source), np.flatnonzero(~is_source)
    low, middle, high = (
        np.searchsorted(theirs, rows) for rows in (near.low[ours], ours, near.high[ours])
    )
    reach = 1 if same_item else REACH
    places, others = expanded(np.maximum(low, middle - reach), np.minimum(high, middle + reach))
    return actions[ours[places]].hstack(actions[theirs[others]].select(pl.all().name.suffix("_b")))


def _item_name(snapshot: Snapshot, kind: str, item: Any) -> str | None:
    if kind in ("hashtags", "text"):
        return item if kind == "hashtags" else None
    return snapshot.tables.nodes["Link" if kind == "link" else "Tweet"]["key"][item]


def _post(snapshot: Snapshot, kind: str, user: int, post: int, at: int) -> MatchedPost:
    if kind == "reply":
        post = _reply(snapshot, user, post, at)
    tweets = snapshot.tables.nodes["Tweet"]
    return {"tweet_id": tweets["key"][post], "at": iso(at), "text": tweets["text"][post]}


def _reply(snapshot: Snapshot, user: int, parent: int, at: int) -> int:
    """The reply itself where the graph has it, else the tweet replied to."""
    events, content = snapshot.arrays.events, snapshot.arrays.content
    tweets = events.tweet[np.searchsorted(events.at, at) : np.searchsorted(events.at, at, "right")]
    written = (content.author[tweets] == user) & (content.created_at[tweets] == at)
    replies = tweets[written & (content.parent_author[tweets] == content.author[parent])]
    return int(replies[0]) if len(replies) else parent
