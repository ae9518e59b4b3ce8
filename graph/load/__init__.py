"""Load files into the graph. The command, the demo and REST all call `load`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from graph.errors import Problem, TooLarge, Unavailable
from graph.formats import inputs
from graph.formats.inputs import Input
from graph.formats.parse import parts
from graph.formats.reading import Options, Reading, Unknown
from graph.load.rejects import Rejects
from graph.load.summary import FileSummary, LoadFailed, Summary

# The Neo4j driver takes a second to import, which a dry run is spared.
if TYPE_CHECKING:
    from graph.db import Database
    from graph.load.sink import Sink

__all__ = ["LoadFailed", "Options", "Summary", "load"]


def load(
    db: Database | None,
    paths: Sequence[str | Path | Input],
    *,
    report: Callable[[str], None] = lambda step: None,
    options: Options | None = None,
    rejects: Callable[[], Path] | None = None,
) -> Summary:
    """Load files, folders and archives; without `db`, only read them.

    `rejects` names the file for broken records, and is called once there is one. If a file fails
    or nothing is read, the other files are still loaded, and then LoadFailed is raised.
    """
    for path in paths:
        if not isinstance(path, Input):
            inputs.require(path)
    summary, options = Summary(dry_run=db is None), options or Options()
    with _job(db, paths, report, summary) as show, Rejects(summary, rejects) as rejected:
        sink = None
        if db:
            from graph.load.sink import Sink

            sink = Sink(db, options, rejected, show)
        loader = _Loader(summary, options, rejected, sink, show)
        for path in paths:
            loader.take([path] if isinstance(path, Input) else inputs.find(path))
        if sink:
            sink.finish()
        summary.require_success()
    return summary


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
    from graph import jobs

    names = [(p if isinstance(p, Input) else Path(p)).name for p in paths[:20]]
    with jobs.here(db, "load", {"files": names}) as run:

        def show(step: str) -> None:
            run.report(step)
            report(step)

        summary.job = run.id
        yield show
        run.result = summary.totals()


@dataclass
class _Loader:
    summary: Summary
    options: Options
    rejects: Rejects
    sink: Sink | None
    show: Callable[[str], None]

    def take(self, sources: Iterable[Input], depth: int = 0) -> None:
        for source in sources:
            file = FileSummary(source.path)
            try:
                if not inputs.is_archive(source):
                    self._read(source, file)
                elif depth < inputs.MAX_LAYERS:
                    self.take(inputs.members(source), depth + 1)
                    continue
                else:
                    raise TooLarge(f"Archives nest over {depth} deep in it; unpack it first.")
            except Unavailable:
                raise
            except Problem as error:
                if isinstance(error, Unknown) and not source.named:
                    self.summary.skipped.append(source.path)
                    continue
                file.error = str(error)
            self.summary.files.append(file)

    def _read(self, source: Input, file: FileSummary) -> None:
        reading = Reading(source, self.options)
        try:
            for part in parts(reading):
                self.show(f"Reading {source.name}: {source.position * 100 // source.size}%")
                file.count(part)
                self.rejects.add(file, part.rejects)
                if self.sink:
                    self.sink.add(file, reading, part)
        finally:
            file.describe(reading)
