"""Load files into the graph. The command, the demo and REST all call `load`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import polars as pl

from graph.core.errors import Problem, TooLarge
from graph.ingest.batch import Batch
from graph.ingest.formats import inputs
from graph.ingest.formats.inputs import DoubtfulFile, Input
from graph.ingest.formats.parse import Part, parts
from graph.ingest.formats.readers.own_tables import LAYOUTS
from graph.ingest.formats.reading import Options, Reading, UnknownFormat
from graph.ingest.formats.text import FAULT, LINE, RECORD
from graph.ingest.load.rejects import Rejects
from graph.ingest.load.stray_times import DailyCounts
from graph.ingest.load.summary import NEEDS_ADMIN, FileSummary, LoadFailed, Summary
lazy from graph.core.db import Database
lazy from graph.ingest.load.backlog import open_backlog
lazy from graph.ingest.load.keeper import open_keeper
lazy from graph.ingest.load.sink import Sink
lazy from graph.ingest.offline import Server
lazy from graph.state import jobs
lazy from graph.state.store import Store

# The Neo4j driver takes a second to import, which a dry run is spared.
__all__ = ["LoadFailed", "Options", "Summary", "load"]


def load(
    db: Database | None,
    paths: Sequence[str | Path | Input],
    *,
    store: Store | None = None,
    report: Callable[[str], None] = lambda step: None,
    options: Options | None = None,
    rejects: Callable[[], Path] | None = None,
    server: Server | None = None,
    may_delete: bool = True,
) -> Summary:
    """Load files, folders and archives; without `db`, only read them.

    Each file's batches are kept in the `store`; without one, it cannot be unloaded.
    `rejects` names the file for broken records, and is called once there is one. If a file fails
    or nothing is read, the other files are still loaded, and then LoadFailed is raised.
    With its `server`, an empty graph may be filled by the offline importer. Unless the load
    `may_delete`, its delete notices are rejected.
    """
    for path in paths:
        if not isinstance(path, Input):
            inputs.require(path)
    summary, options = Summary(dry_run=db is None), options or Options()
    daily_counts = DailyCounts()
    with ExitStack() as stack:
        show = stack.enter_context(_job(db, paths, report, summary))
        rejected, sink = stack.enter_context(Rejects(summary, rejects)), None
        if db and summary.job:
            keeper = stack.enter_context(open_keeper(db, store, show)) if store else None
            backlog = stack.enter_context(open_backlog(db, server, summary.job)) if server else None
            sink = Sink(db, options, rejected, show, keeper, backlog, may_delete)
        sources = (s for p in paths for s in ([p] if isinstance(p, Input) else inputs.find(p)))
        for file, reading, part in _parts(sources, options, summary):
            source = reading.source
            show(f"Reading {source.name!r}: {source.position * 100 // source.size}%")
            if not may_delete:
                part = _without_deletes(part)
            file.count(part)
            daily_counts.add(file, part.batch)
            rejected.add(file, part.rejects)
            if sink:
                sink.add(file, reading, part)
        if sink:
            sink.finish()
            summary.removed = sink.removed
        daily_counts.note_strays(db, is_repeat=not summary.totals()["new"])
        summary.require_success()
    return summary


def _without_deletes(part: Part) -> Part:
    """The part with each of its delete notices turned into a reject."""
    tables = dict(part.batch.tables)
    if (deletes := tables.pop("deletes", None)) is None:
        return part
    reason = pl.lit(f"it is a delete notice, and {NEEDS_ADMIN}").alias(FAULT)
    rejects = pl.concat([part.rejects, deletes.select(LINE, RECORD, reason)]).sort(RECORD)
    return Part(Batch(tables), part.records - deletes.height, rejects)


def _parts(
    sources: Iterable[Input], options: Options, summary: Summary, depth: int = 0
) -> Iterator[tuple[FileSummary, Reading, Part]]:
    """Read one file after another, and note in `summary` how each ended."""
    for source in sources:
        file, reading = FileSummary(source.path), Reading(source, options)
        try:
            if inputs.is_archive(source):
                if depth == inputs.MAX_LAYERS:
                    raise TooLarge(f"Archives nest over {depth} deep in it; unpack it first.")
                yield from _parts(inputs.members(source), options, summary, depth + 1)
                continue
            for part in parts(reading):
                if not summary.dry_run:
                    file.sha256 = source.sha256
                yield file, reading, part
        except Problem as error:
            if isinstance(error, UnknownFormat) and not source.named:
                summary.skipped.append(source.path)
                continue
            is_meant = source.named or source.name.partition(".")[0].lower() in LAYOUTS
            if isinstance(error, DoubtfulFile) and not is_meant:
                summary.skip_doubtful(file, str(error))
                continue
            file.error = str(error)
        file.describe(reading)
        summary.files.append(file)


@contextmanager
def _job(
    db: Database | None,
    paths: Sequence[str | Path | Input],
    report: Callable[[str], None],
    summary: Summary,
) -> Iterator[Callable[[str], None]]:
    """Record the load, and yield a function that reports a step to the job and the caller."""
    if db is None:
        yield report
        return
    names = [(p if isinstance(p, Input) else Path(p)).name for p in paths[:20]]
    with jobs.here(db, "load", {"files": names}) as run:

        def show(step: str) -> None:
            run.report(step)
            report(step)

        summary.job = run.id
        yield show
        run.result = summary.totals()
