"""Run an operation from the command line, and wait for its job."""

import shlex
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import typer
from pydantic import BaseModel, ValidationError
lazy from tenacity import Retrying, retry_if_exception_type, wait_fixed

from app.cli.common import note, progress
from graph.core import plugins
from graph.core.errors import Problem, Unavailable
from graph.snapshot.slice import filters_in
from workers.operations.core import Context, Operation, Queued
from workers.operations.core.requests import Input, explained, inputs
lazy from app.stack import environment, rebuild, servers
lazy from app.stack.home import Home
lazy from graph.core.db import WRITE_PATIENCE, Database
lazy from graph.snapshot.files import Snapshot
lazy from graph.state import jobs
lazy from graph.state.store import Store

plugins.home = lambda: Home.find().path

# What these fields hold, wherever they occur.
_METAVARS = {
    **dict.fromkeys(("since", "until", "at"), "TIME"),
    **dict.fromkeys(("budget", "horizon", "live", "outcome_window", "window", "interval"), "SPAN"),
    **dict.fromkeys(("model", "saved", "slice"), "NAME"),
    **dict.fromkeys(("scope", "query"), "CYPHER"),
    **dict.fromkeys(("title", "description"), "TEXT"),
    "hashtags": "TAG,...",
    "words": "WORD",
    "langs": "CODE,...",
    "sources": "SOURCE",
    "topic": "RUN:NUMBER",
    "where": "COLUMN=VALUE",
    "community": "NAME",
    "coverage": "PERCENT",
    "encoding": "NAME",
    "max_spend": "DOLLARS",
    "run": "ID",
}


class TerminalContext(Context):
    """Starts the study's servers when they are first needed, and shows progress."""

    def __init__(self, **ready: Any) -> None:
        super().__init__(**ready)
        environment.fill_in(Home.find())
        self.display = ExitStack()
        self._show: Any = None
        self._snapshot: Snapshot | None = None

    @cached_property
    def db(self) -> Database:
        return servers.connect()

    @cached_property
    def store(self) -> Store:
        self.configure()
        return Store()

    def configure(self) -> None:
        servers.configure()

    def snapshot(self, *, latest: bool = False) -> Snapshot:
        self._snapshot = self._snapshot or super().snapshot()
        return self._snapshot

    def report(self, step: str) -> None:
        super().report(step)
        if not self._show:
            self._show = self.display.enter_context(progress(step))
            self.display.callback(setattr, self, "_show", None)
        self._show(step)

    def note(self, message: str) -> None:
        note(message)

    def submit(self, task: str, parameters: dict[str, Any]) -> Queued:
        process = "collector" if task.startswith(jobs.RESUMABLE) else "worker"
        self.db = servers.connect("redis", process)
        return super().submit(task, parameters)


@dataclass
class Call[Result = Any]:
    """An operation, with the `values` that the command line gave for its request's fields."""

    operation: Operation[Result]
    values: dict[str, Any]
    context: TerminalContext
    as_json: bool = False

    def request(self) -> Any:
        """Validate `values`. An error names the option rather than the field."""
        fields = inputs(self.operation.request)
        flags = {field.name: option_of(self.operation, field).partition(" ")[0] for field in fields}
        with explained(flags.get):
            try:
                return self.operation.local_request(self.values)
            except ValidationError as error:
                first = error.errors()[0]
                # A number out of range is a usage error, as for the options of a view.
                if first["type"] in ("greater_than_equal", "less_than_equal", "less_than"):
                    hint = flags.get(str(first["loc"][0]))
                    raise typer.BadParameter(f"{first['msg']}.", param_hint=hint) from error
                raise

    def start(self, request: BaseModel | None = None, **local: Any) -> Result | Queued:
        with self.context.display:
            return self.operation.start(self.context, request or self.request(), **local)

    def run(self, request: BaseModel | None = None, **local: Any) -> Any:
        """The operation's result, or that of the job that it has queued."""
        result = self.start(request, **local)
        return result_of(self.context.db, result) if isinstance(result, Queued) else result

    def also(self, operation: Operation[Any], /, **values: Any) -> Any:
        """The result of another operation, for a command that needs several."""
        return Call(operation, values, self.context).run()


def option_of(operation: Operation[Any], field: Input) -> str:
    """How the command takes a field, in the notation of `Operation.options`. Empty if not."""
    name = field.name.removesuffix("s") if field.kind in ("array", "object") else field.name
    usual = None if field.kind == "const" else f"--{name.replace('_', '-')}"
    option = operation.options.get(field.name, usual) or ""
    if option.startswith("--") and " " not in option:
        metavar = "NAME=VALUE" if field.kind == "object" else _METAVARS.get(field.name, "")
        return f"{option} {metavar}".strip()
    return option


def options_of(request: Mapping[str, Any]) -> Iterator[str]:
    """The options that give the slice among a request's values, as they would be typed."""
    for name, value in filters_in(request).items():
        flag, values = (
            (name.removesuffix("s"), value) if isinstance(value, list) else (name, [value])
        )
        yield from (f"--{flag} {shlex.quote(one)}" for one in values)


def result_of(db: Database, queued: Queued) -> Any:
    """Show a job's progress until it ends, and return its result."""
    job_id = queued.job_id
    try:
        job = follow(db, job_id, WRITE_PATIENCE)
    except KeyboardInterrupt:
        note(f"The job goes on in the worker; `flockgraph jobs {job_id}` shows it, or --cancel.")
        raise
    if job["state"] != "succeeded":
        raise Problem(job["error"] or f"Job {job_id} was cancelled.")
    return job["result"]


def follow(db: Database, job_id: str, patience: float) -> jobs.Job:
    """Show a job's progress until it ends, through outages of Neo4j of up to `patience` seconds.

    The time that `forget` takes to rebuild Neo4j's files does not count.
    """
    started = time.monotonic()
    with progress(f"Job {job_id} is waiting for a worker") as report:

        def outage(_: object) -> None:
            home = Home.find()
            report("Rebuilding Neo4j's files" if rebuild.is_asked(home) else "Waiting for Neo4j")
            rebuild.wait(home)

        patiently = Retrying(
            retry=retry_if_exception_type(Unavailable),
            stop=lambda state: state.idle_for > patience,
            wait=wait_fixed(1),
            before_sleep=outage,
            reraise=True,
        )
        while (job := patiently(jobs.get, db, job_id))["state"] not in jobs.FINISHED:
            report(job["progress"] or "")
            time.sleep(min((time.monotonic() - started) / 20 + 0.01, 0.3))
    return job
