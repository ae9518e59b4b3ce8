"""Remove users and tweets from the graph, and from all that was derived from it.

Derived data is checked against the graph's tombstones, not against the request. So a repeat
finishes an interrupted run, and also clears what a stream or a load has deleted.
"""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from graph import changelog, forgetting, jobs
from graph.batch import Batch
from graph.counts import social_counts
from graph.db import Database
from graph.schema import SOCIAL_EDGES
from graph.snapshot.cache import SnapshotCache
from graph.writer import write
from ml.store import Store
from ml.text.pruning import keep_embeddings_of
from workers import kept_summary
from workers.batch import fetch, stash
from workers.forget.masking import Masker
from workers.forget.places import clean_logs, clean_models, clean_notes, clean_store

TASK = "forget"


def prepare(store: Store, users: Sequence[str], tweets: Sequence[str]) -> dict[str, Any]:
    """A job's parameters. Every analyst can read those, so the ids wait in the store."""
    ids = [pl.Series("user_id", users, pl.String), pl.Series("tweet_id", tweets, pl.String)]
    rows = pl.concat([column.to_frame() for column in ids], how="diagonal")
    return {"users": len(users), "tweets": len(tweets), "batch": stash(store, rows)}


def run(db: Database, job: jobs.Run) -> dict[str, Any]:
    asked = fetch(Store(), job.parameters["batch"])
    users, tweets = (column.drop_nulls().to_list() for column in asked)
    result = erase(db, users, tweets, job.report)
    others = (other for other in jobs.latest(db, 100) if other["id"] != job.id)
    return result | {
        "running": [
            other["id"]
            for other in others
            if other["state"] == "running" and not other["task"].startswith(jobs.RESUMABLE)
        ]
    }


def reach(db: Database, users: list[str], tweets: list[str]) -> dict[str, Any]:
    """How many users and tweets would go, and how many of the ids name neither."""
    found_users = forgetting.stored(db, "User", users)
    found_tweets = forgetting.stored(db, "Tweet", tweets)
    return {
        "users": len(found_users),
        "tweets": len({*found_tweets, *forgetting.posts_of(db, users)}),
        "unknown": len(users) + len(tweets) - len(found_users) - len(found_tweets),
    }


def erase(
    db: Database,
    users: Sequence[str] = (),
    tweets: Sequence[str] = (),
    report: Callable[[str], None] = lambda step: None,
) -> dict[str, Any]:
    """Delete these for good, then clear every trace of anything that was ever deleted."""
    users, tweets = list(dict.fromkeys(users)), list(dict.fromkeys(tweets))
    report("Deleting from the graph")
    result, handles = reach(db, users, tweets), forgetting.handles_of(db, users)
    records = [*tweets, *forgetting.posts_of(db, users)]
    deletes = pl.DataFrame(
        {"kind": ["record"] * len(records) + ["user"] * len(users), "id": records + users},
        {"kind": pl.String, "id": pl.String},
    )
    before = social_counts(db)
    write(db, Batch({"deletes": deletes}))
    after = social_counts(db)
    result["edges"] = sum(max(before[name] - after[name], 0) for name in SOCIAL_EDGES)
    changelog.erase(db)

    report("Clearing stored files, jobs and logs")
    store, masker = Store(), Masker(lambda kind, ids: forgetting.deleted(db, kind, ids), handles)
    result["records"] = clean_notes(db, masker)
    result["files"] = clean_store(store, masker) + clean_models(store, masker) + clean_logs(masker)
    if db.settings.snapshot_dir.exists():
        # A cache that has no snapshot open leaves none of the older ones behind.
        snapshot = SnapshotCache(db).refresh(report)
        keep_embeddings_of(db.settings.snapshot_dir, snapshot.tables.nodes["Tweet"]["text"])
    kept_summary.keep(store, [], {})  # It also lists hashtags and links.
    return result
