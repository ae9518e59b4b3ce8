"""Take a source back: leave the graph as the other sources would have made it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypedDict

import polars as pl
from pydantic import Field

from graph.core.db import Database
from graph.core.errors import NotReady
from graph.core.lookups import collect
from graph.core.schema import COUNTED_EDGES, ENDS
from graph.ingest.labels import PREFIX
from graph.ingest.sources import batches, catalogue, difference, earlier, reverting, scrubbing
from graph.ingest.sources.catalogue import Source
from graph.ingest.sources.difference import Difference
from graph.results import stale_runs, summary
from graph.state import changelog
from graph.state.jobs import GRACE_SECONDS
from graph.state.store import Store

Report = Callable[[str], None]
_BARS = """
    UNWIND $keys AS hash
    CALL (hash) {
        MATCH (n:Tombstone {hash: hash}) WHERE n.forgotten IS NULL RETURN n
        UNION MATCH (n:Notice {hash: hash}) RETURN n
    }
"""


class Unloaded(TypedDict):
    """What goes with a source."""

    id: str
    name: str
    users: int
    tweets: int
    edges: int
    changed: Annotated[int, Field(description="Users and tweets that stay with other values.")]
    labels: Annotated[int, Field(description="Labels that go, or return to an earlier one.")]
    deletes: Annotated[int, Field(description="Deletes that no longer bar their id.")]
    analyses: Annotated[int, Field(description="Coordination and anomaly runs that are outdated.")]
    kept: Annotated[
        int | None,
        Field(description="Of these nodes, those that stay for an edit. Null in a dry run."),
    ]


@dataclass
class _Plan:
    source: Source
    differences: dict[str, Difference]
    # The hashes of the tombstones and notices that only this source asks for.
    bars: list[str]


def choose(db: Database, store: Store, name: str, report: Report) -> Source:
    """The source with this name or id. Raises if nothing can be unloaded just now."""
    _require_no_writer(db)
    if earlier.is_due(db):
        with catalogue.locked(db):
            earlier.keep(db, store, report)
    return catalogue.find(db, name)


def preview(db: Database, store: Store, id: str, report: Report) -> Unloaded:
    """Count what `unload` would take back."""
    with catalogue.locked(db):
        plan = _plan(db, store, catalogue.find(db, id), report)
    return _count(plan, stale_runs.about(db, _affected_users(plan)))


def unload(db: Database, store: Store, id: str, report: Report) -> Unloaded:
    """Take back the source with this id. A repeat finishes an interrupted call."""
    with catalogue.locked(db):
        _require_no_writer(db)
        source = catalogue.find(db, id)
        _finish_others(db, store, source, report)
        plan = _plan(db, store, source, report)
        runs = stale_runs.about(db, _affected_users(plan))
        stale_runs.remove(db, runs)
        return _count(plan, runs) | {"kept": _carry_out(db, store, plan, report)}


def roll_back(db: Database, store: Store, folders: list[str], report: Report) -> None:
    """Take back the sources that the running load has added, which no result rests on yet."""
    with catalogue.locked(db):
        for source in reversed(catalogue.every(db)):
            if source.folder in folders:
                _finish_others(db, store, source, report)
                _carry_out(db, store, _plan(db, store, source, report), report)


def _require_no_writer(db: Database) -> None:
    """What a writer adds between the plan and its execution could be taken back with the source."""
    query = f"""
        MATCH (j:Job {{state: 'running'}}) WHERE (j.task = 'load' OR j.task STARTS WITH 'collect')
            AND j.seen_at > datetime() - duration({{seconds: {GRACE_SECONDS}}})
        RETURN j.id AS id, j.task AS task LIMIT 1
    """
    for job in db.read(query):
        cure = "wait for it" if job["task"] == "load" else "`flockgraph collect stop` ends it"
        raise NotReady(
            f"Job {job['id']} is writing to the graph, so nothing can be unloaded; {cure}."
        )


def _finish_others(db: Database, store: Store, source: Source, report: Report) -> None:
    """Finish interrupted unloads, since a plan takes the graph to hold all other sources whole."""
    for other in catalogue.every(db):
        if other.state == "unloading" and other.folder != source.folder:
            _carry_out(db, store, _plan(db, store, other, report), report)


def _plan(db: Database, store: Store, source: Source, report: Report) -> _Plan:
    scrubbing.scrub(db, store)
    files = scrubbing.live_files(db, store)
    bars = [file for file in files if file.table == batches.BARS]
    hashes = {hash for file in bars if file.folder == source.folder for hash in file.read()["hash"]}
    for file in bars:
        if hashes and file.folder != source.folder:
            hashes.difference_update(file.read()["hash"])
    marked = collect(db, f"{_BARS} RETURN collect(hash)", sorted(hashes))
    return _Plan(source, difference.without(source.folder, files, report), marked)


def _carry_out(db: Database, store: Store, plan: _Plan, report: Report) -> int:
    """Return how many nodes stay for an edit. The batches go last, for a repeat to plan by."""
    catalogue.mark_unloading(db, plan.source)
    kept = reverting.apply(db, plan.differences, report, spare_edits=not plan.source.is_partial)
    for first in range(0, len(plan.bars), reverting.ROWS):
        hashes = plan.bars[first : first + reverting.ROWS]
        changelog.locked(db, f"{_BARS} DELETE n RETURN count(*)", keys=hashes)
    summary.clear(store)
    catalogue.remove(db, plan.source)
    store.remove_folder(f"{batches.ROOT}/{plan.source.folder}")
    return kept


def _affected_users(plan: _Plan) -> list[str]:
    """The users who go, or who lose an edge of their own."""
    ids = [plan.differences["User"].gone()["id"], plan.differences["TIED"].old["src"]]
    ids += [plan.differences[name].old["src"] for name in ENDS if ENDS[name][0] == "User"]
    return pl.concat(ids).unique().sort().to_list()


def _count(plan: _Plan, runs: list[str]) -> Unloaded:
    users, tweets = plan.differences["User"], plan.differences["Tweet"]
    labels = sum(
        nodes.old.drop_nulls(name).join(nodes.new, on=["id", name], how="anti").height
        for nodes in (users, tweets)
        for name in nodes.old.columns
        if name == "label" or name.startswith(PREFIX)
    )
    return {
        "id": plan.source.id,
        "name": plan.source.name,
        "users": users.gone().height,
        "tweets": tweets.gone().height,
        "edges": sum(plan.differences[name].gone().height for name in COUNTED_EDGES),
        "changed": users.changed().height + tweets.changed().height,
        "labels": labels,
        "deletes": len(plan.bars),
        "analyses": len(runs),
        "kept": None,
    }
