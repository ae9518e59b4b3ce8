"""How much the graph holds and from when, with hits and context counted apart."""

from typing import Any

import polars as pl

from graph.core.clock import iso
from graph.ingest.batch import ACTIONS
from graph.snapshot.arrays import SHOWN
from ml.analyses.summary.frames import IS_ENGAGEMENT, Frames, dated, share


def totals(frames: Frames) -> dict[str, Any]:
    tweets, acts = frames.tweets, frames.acts
    hits, context = tweets.filter("hit")["created_at"], tweets.filter("context")["created_at"]
    engagements, shown = acts.filter(IS_ENGAGEMENT), acts.filter(kind=SHOWN)["engaged"]
    return {
        "counts": frames.snapshot.tables.counts(),
        "tweets": {
            "hits": len(hits),
            "context": len(context),
            "stubs": tweets.height - len(hits) - len(context),
        },
        "users": _users(frames.users),
        "dates": {
            "hits": _span(hits),
            "context": _span(context),
            "engagements": _span(engagements["at"]),
            "follows": _span(frames.edges("FOLLOWS").select(dated("at")).to_series()),
        },
        "actions": [
            _action(name, engagements.filter(kind=kind)["tweet"], tweets["hit"], engagements.height)
            for kind, name in enumerate(ACTIONS)
        ],
        "impressions": {
            "total": len(shown),
            "engaged": shown.sum(),
            "rate": share(float(shown.sum()), shown.count()),
        },
    }


def _users(users: pl.DataFrame) -> dict[str, int]:
    active = pl.col("hits") + pl.col("acts") > 0
    facts = pl.col("screen_name", "name", "created_at", "followers_count", "following_count")
    known = (pl.col("context") > 0) | pl.any_horizontal(facts.is_not_null())
    kinds = {"active": active, "context": ~active & known, "stubs": ~active & ~known}
    return users.select(**{name: kind.sum() for name, kind in kinds.items()}).row(0, named=True)


def _span(times: pl.Series) -> dict[str, Any]:
    ends = {"first": times.min(), "last": times.max()}
    spelled = {name: iso(at) if isinstance(at, int) else None for name, at in ends.items()}
    return spelled | {"undated": times.null_count()}


def _action(name: str, targets: pl.Series, is_hit: pl.Series, everything: int) -> dict[str, Any]:
    on_hits = int(is_hit.gather(targets).sum())
    return {
        "action": name,
        "total": len(targets),
        "share": share(len(targets), everything),
        "on_hits": on_hits,
        "on_context": len(targets) - on_hits,
    }
