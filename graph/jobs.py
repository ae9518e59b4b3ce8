"""`Job` nodes: what was asked for, how far it has come and how it ended."""

import json
import re
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from graph.db import WRITE_PATIENCE, Database
from graph.errors import NotFound, Problem, Unavailable

# A running job renews its lease every second, so one that lets it lapse has lost its process.
LEASE_SECONDS = 60
MAX_ATTEMPTS = 2
FINISHED = ("succeeded", "failed")

_FIELDS = """
    j {.id, .task, .state, .parameters, .progress, .result, .error, .attempts,
       created_at: toString(j.created_at), started_at: toString(j.started_at),
       finished_at: toString(j.finished_at)} AS job
"""
# Every reader of the graph sees a job's error, so it keeps only the last part of any path.
_FOLDERS = re.compile(r"(?<![\w:/.])(?:~|\.{1,2})?/(?:[^/\s'\"][^/'\"\n]*/)+")


@dataclass
class Run:
    """What a running job reports. `progress` is published every second, `result` at the end."""

    id: str
    parameters: dict[str, Any]
    progress: str = ""
    result: dict[str, Any] | None = None

    def report(self, progress: str) -> None:
        self.progress = progress


def create(db: Database, task: str, parameters: dict[str, Any], *, queued: bool) -> str:
    """Record a job and return its id. A `queued` one is for a worker, others for the caller."""
    job_id = secrets.token_hex(6)
    query = """
        MERGE (j:Job {id: $id})
        SET j.task = $task, j.state = 'queued', j.parameters = $parameters, j.attempts = 0,
            j.on_worker = $queued, j.created_at = datetime(), j.seen_at = datetime()
    """
    values = {"id": job_id, "task": task, "parameters": json.dumps(parameters), "queued": queued}
    db.transact(lambda tx: tx.run(query, values).consume(), patience=0)
    return job_id


def get(db: Database, job_id: str) -> dict[str, Any]:
    rows = db.read(f"MATCH (j:Job {{id: $id}}) RETURN {_FIELDS}", id=job_id)
    if not rows:
        raise NotFound(f"There is no job {job_id!r}; `flockgraph jobs` lists them.")
    return _decoded(rows[0]["job"])


def latest(db: Database, limit: int, task: str | None = None) -> list[dict[str, Any]]:
    query = f"""
        MATCH (j:Job) WHERE $task IS NULL OR j.task = $task
        WITH j ORDER BY j.created_at DESC LIMIT $limit RETURN {_FIELDS}
    """
    return [_decoded(row["job"]) for row in db.read(query, task=task, limit=limit)]


def claim(db: Database, job_id: str) -> dict[str, Any] | None:
    """Take a queued job. Of several deliveries of one job, all but the first get None."""
    query = f"""
        MATCH (j:Job {{id: $id}})
        SET j.attempts = j.attempts + 0  // takes the node's lock before its state is read
        WITH j WHERE j.state = 'queued'
        SET j.state = 'running', j.attempts = j.attempts + 1,
            j.started_at = datetime(), j.seen_at = datetime()
        RETURN {_FIELDS}
    """
    rows = db.write(query, id=job_id)
    return _decoded(rows[0]["job"]) if rows else None


@contextmanager
def running(db: Database, job: dict[str, Any]) -> Iterator[Run]:
    """Hold a claimed job's lease while the block runs, then record how it ended."""
    run, done = Run(job["id"], job["parameters"]), threading.Event()
    threading.Thread(target=_renew, args=(db, run, done), daemon=True).start()
    try:
        yield run
    except BaseException as error:
        with suppress(Unavailable):  # The lapsed lease will fail the job instead.
            _finish(db, run.id, "failed", None, _explain(error), patience=0)
        raise
    else:
        _finish(db, run.id, "succeeded", json.dumps(run.result), None, WRITE_PATIENCE)
    finally:
        done.set()


@contextmanager
def here(db: Database, task: str, parameters: dict[str, Any]) -> Iterator[Run]:
    """Record work that runs in this process. Parameters and result must hold no path."""
    job = claim(db, create(db, task, parameters, queued=False))
    assert job is not None
    with running(db, job) as run:
        yield run


def abandon(db: Database, job_id: str, error: Problem) -> None:
    """Fail a job that could not be started."""
    _finish(db, job_id, "failed", None, _explain(error), patience=0)


def recover(db: Database) -> list[str]:
    """Settle jobs whose lease has lapsed, and return the ids of those to send to a worker again."""
    query = """
        MATCH (j:Job) WHERE j.state IN ['queued', 'running']
            AND j.seen_at < datetime() - duration({seconds: $lease})
        WITH j, j.on_worker AND j.attempts < $attempts AS again
        SET j.seen_at = datetime(), j.state = CASE WHEN again THEN 'queued' ELSE 'failed' END,
            j.error = CASE WHEN NOT again THEN $error END,
            j.finished_at = CASE WHEN NOT again THEN datetime() END
        WITH j, again WHERE again RETURN j.id AS id
    """
    error = "The job's process died, perhaps for lack of memory; run it again."
    rows = db.write(query, lease=LEASE_SECONDS, attempts=MAX_ATTEMPTS, error=error)
    return [row["id"] for row in rows]


def _renew(db: Database, run: Run, done: threading.Event) -> None:
    query = "MATCH (j:Job {id: $id}) SET j.seen_at = datetime(), j.progress = $progress"
    while not done.wait(1):
        with suppress(Unavailable):
            db.write(query, id=run.id, progress=run.progress)


def _finish(
    db: Database, job_id: str, state: str, result: str | None, error: str | None, patience: float
) -> None:
    query = """
        MATCH (j:Job {id: $id})
        SET j.state = $state, j.result = $result, j.error = $error, j.finished_at = datetime()
    """
    values = {"id": job_id, "state": state, "result": result, "error": error}
    db.transact(lambda tx: tx.run(query, values).consume(), patience)


def _explain(error: BaseException) -> str:
    if isinstance(error, Problem):
        return _FOLDERS.sub("", str(error))
    if isinstance(error, KeyboardInterrupt | SystemExit):
        return "The job was interrupted; run it again."
    return f"The job failed with {type(error).__name__}; the study's logs folder has the details."


def _decoded(job: dict[str, Any]) -> dict[str, Any]:
    return job | {key: json.loads(job[key] or "null") for key in ("parameters", "result")}
