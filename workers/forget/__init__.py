"""Remove users and tweets from the graph, and from all that was derived from it.

Derived data is checked against the graph's tombstones and notices, not against the request. So a
repeat finishes an interrupted run, and also clears what a stream or a load has deleted.
"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

from graph import forgetting
from graph.core.db import Database
from graph.core.lookups import social_counts
from graph.core.schema import COUNTED_EDGES
from graph.forgetting import Erased, ForgetCounts, ForgetResult, Ids, handles
from graph.ingest.batch import Batch
from graph.ingest.sources import catalogue, scrubbing
from graph.ingest.writer import write
from graph.results import communities, summary
from graph.snapshot.cache import SnapshotCache
from graph.state import changelog, jobs
from graph.state.store import Store
from ml.text.cache import keep_embeddings_of
from workers.forget.cleaning import clean_logs, clean_models, clean_nodes, clean_store, drop_reports
from workers.forget.masking import Masker
from workers.learning.batch import fetch, stash
from workers.runtime import host

TASK = "forget"
OUTSIDE = (
    "This Neo4j is not the study's own, so its transaction logs, log files and the unused parts of "
    "its store and indexes keep the removed data. To be rid of those, back the study up, have the "
    "database made anew, and restore it."
)


def prepare(store: Store, barred: Ids, hidden: Ids) -> dict[str, Any]:
    """Put the ids in the store and return a job's parameters, which must not show them."""
    rows = pl.concat(
        [
            pl.Series(name, ids, pl.String).to_frame().with_columns(hidden=is_hidden)
            for is_hidden, (users, tweets) in ((False, barred), (True, hidden))
            for name, ids in (("user_id", users), ("tweet_id", tweets))
        ],
        how="diagonal",
    )
    counts = {"users": rows["user_id"].count(), "tweets": rows["tweet_id"].count()}
    return counts | {"batch": stash(store, rows)}


def run(db: Database, job: jobs.Run) -> ForgetResult:
    """Erase the ids that `prepare` stored, and then rebuild Neo4j's files without them."""
    ids = fetch(Store(), job.parameters["batch"])
    is_hidden = ids.get_column("hidden", default=pl.repeat(False, ids.height, eager=True))
    barred, hidden = (
        Ids(rows["user_id"].drop_nulls().to_list(), rows["tweet_id"].drop_nulls().to_list())
        for rows in (ids.filter(~is_hidden), ids.filter(is_hidden))
    )
    remember = partial(jobs.remember, db, job)
    erased = erase(db, barred, hidden, job.report, remember)
    erased["files"] += remember("reports", drop_reports())
    running = [
        other["id"]
        for other in jobs.latest(db, 100)
        if other["state"] == "running"
        and other["id"] != job.id
        and not other["task"].startswith(jobs.RESUMABLE)
    ]
    job.report("Rebuilding Neo4j's files")
    return {**erased, "running": running, "remains": None if host.rebuild_neo4j() else OUTSIDE}


def erase(
    db: Database,
    barred: Ids = forgetting.NOBODY,
    hidden: Ids = forgetting.NOBODY,
    report: Callable[[str], None] = lambda step: None,
    remember: Callable[[str, Any], Any] = lambda name, value: value,
) -> Erased:
    """Remove these ids, then clear every trace of them and of anything deleted earlier.

    The `barred` go for good, and the `hidden` may be loaded again. A retry finds nothing left to
    count, so each count passes through `remember`, as in `jobs.remember`.
    """
    report("Deleting from the graph")
    removal = forgetting.plan_removal(db, barred, hidden)
    names = handles.handles_of(db, [*barred.users, *hidden.users])
    counts: ForgetCounts = remember("counts", removal.counts)
    before = remember("before", social_counts(db))
    # The copies go first, since a repeat could not find them without their originals.
    write(db, _deletes("record", removal.barred_copies, removal.hidden_copies))
    handles.drop(db, removal.handles)
    write(db, _deletes("record", removal.barred_tweets, removal.hidden_tweets))
    write(db, _deletes("user", barred.users, hidden.users))
    forgetting.pin(db, Ids(barred.users, removal.barred_tweets + removal.barred_copies))
    after = social_counts(db)
    gone = Counter(before) - Counter(after)
    edges = remember("edges", sum(gone[name] for name in COUNTED_EDGES))
    changelog.erase(db)

    report("Clearing stored files, jobs and logs")
    store, masker = Store(), Masker(partial(forgetting.deleted, db), names)
    records = remember("records", clean_nodes(db, masker))
    with catalogue.locked(db):
        files = scrubbing.scrub(db, store, everything=True)
    files += clean_store(store, masker) + clean_models(store, masker) + clean_logs(masker)
    files = remember("files", files)
    if db.settings.snapshot_dir.exists():
        # A cache that has no snapshot open leaves none of the older ones behind.
        snapshot = SnapshotCache(db).refresh(report)
        keep_embeddings_of(db.settings.snapshot_dir, snapshot.tables.nodes["Tweet"]["text"])
    summary.clear(store)  # They also list hashtags and links.
    communities.clear_words(db)
    return {**counts, "edges": edges, "records": records, "files": files}


def _deletes(kind: str, barred: list[str], hidden: list[str]) -> Batch:
    reversible = pl.Series([False] * len(barred) + [True] * len(hidden), dtype=pl.Boolean)
    rows = pl.Series("id", barred + hidden, pl.String).to_frame()
    return Batch({"deletes": rows.with_columns(kind=pl.lit(kind), reversible=reversible)})
