"""How much the graph holds and from when, with hits and context counted apart."""

from typing import cast

import polars as pl

from graph.core.clock import iso
from ml.analyses.summary.frames import ENGAGEMENT_EDGES, KNOWN_TIME, Frames
from ml.analyses.summary.results import ActionTotal, DateRange, TieTotal, Totals


def totals(frames: Frames) -> Totals:
    tweets, shown = frames.tweets, frames.edges("SHOWN")
    hits, context = (tweets["created_at"].filter(tweets[kind]) for kind in ("hit", "context"))
    actions = {action: frames.edges(name) for action, name in ENGAGEMENT_EDGES.items()}
    engagements, outcomes = pl.concat(actions.values()), int((shown["flag"] >= 0).sum())
    return {
        "counts": frames.tables.counts(),
        "tweets": {
            "hits": len(hits),
            "context": len(context),
            "stubs": tweets.height - len(hits) - len(context),
        },
        "users": _users(frames.users),
        "dates": {
            "hits": _date_range(hits),
            "context": _date_range(context),
            "engagements": _date_range(engagements.select(KNOWN_TIME).to_series()),
            "follows": _date_range(frames.edges("FOLLOWS").select(KNOWN_TIME).to_series()),
        },
        "actions": [
            _action(name, edges["dst"], tweets["hit"], engagements.height)
            for name, edges in actions.items()
        ],
        "ties": _ties(frames.tables.ties),
        "impressions": {
            "total": shown.height,
            "engaged": len(frames.engaged),
            "rate": len(frames.engaged) / outcomes if outcomes else None,
        },
    }


def _users(users: pl.DataFrame) -> dict[str, int]:
    active = (pl.col("hits") > 0) | pl.col("has_events")
    facts = pl.col("screen_name", "name", "created_at", "followers_count", "following_count")
    known = (pl.col("context") > 0) | pl.any_horizontal(facts.is_not_null())
    kinds = {"active": active, "context": ~active & known, "stubs": ~active & ~known}
    return users.select(**{name: kind.sum() for name, kind in kinds.items()}).row(0, named=True)


def _ties(ties: pl.DataFrame) -> list[TieTotal]:
    pairs = pl.struct("src", "dst").n_unique()
    by_kind = ties.group_by("kind").agg(pairs=pairs, weight=pl.col("weight").sum())
    return cast(list[TieTotal], by_kind.sort("kind").to_dicts())


def _date_range(times: pl.Series) -> DateRange:
    first, last = (iso(at) if isinstance(at, int) else None for at in (times.min(), times.max()))
    return {"first": first, "last": last, "undated": times.null_count()}


def _action(name: str, targets: pl.Series, is_hit: pl.Series, all_actions: int) -> ActionTotal:
    on_hits = int(is_hit.gather(targets).sum())
    return {
        "action": name,
        "total": len(targets),
        "share": len(targets) / all_actions if all_actions else None,
        "on_hits": on_hits,
        "on_context": len(targets) - on_hits,
    }
