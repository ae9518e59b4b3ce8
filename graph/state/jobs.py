"""Jobs as `Job` nodes: create, claim, run under a lease, cancel and recover them."""

import hashlib
import json
import os
import secrets
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, cast

from graph.core.db import WRITE_PATIENCE, Database
from graph.core.errors import (
    NotFound,
    NotReady,
    Problem,
    Unavailable,
    cause_of,
    from_disk,
    without_folders,
)

# A running job renews its lease every second, so one that lets it lapse has lost its process.
LEASE_SECONDS = 30
# Time for a living process to renew a lease that lapsed only because Neo4j or the machine was away.
GRACE_SECONDS = 4
MAX_ATTEMPTS = 2
# Tasks with this prefix resume where they stopped, so they are retried without limit.
RESUMABLE = "collect"
FINISHED = ("succeeded", "failed", "cancelled")

_FIELDS = """
    j {.id, .task, .state, .parameters, .progress, .result, .error, .attempts,
       created_at: toString(j.created_at), started_at: toString(j.started_at),
       finished_at: toString(j.finished_at)} AS job
"""
# Takes the node's lock, so that its state cannot change after it is read.
_LOCK = "SET j.attempts = j.attempts + 0 WITH j"
# Only the attempt that holds the lease may change its job.
_LEASED = f"MATCH (j:Job {{id: $id}}) {_LOCK} WHERE j.state = 'running' AND j.attempts = $attempt"
_LAPSED = f"""
    MATCH (j:Job) WHERE j.state IN ['queued', 'running']
        AND j.seen_at < datetime() - duration({{seconds: {LEASE_SECONDS}}})
"""


class Cancelled(Problem):
    """Ends the work of a job that was cancelled, or that another process has taken over."""


class Job(TypedDict):
    """A unit of work, such as a load or a training. Times are ISO 8601."""

    id: str
    task: str
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    parameters: dict[str, Any]
    progress: str | None
    result: dict[str, Any] | None
    error: str | None
    attempts: int
    created_at: str
    started_at: str | None
    finished_at: str | None


@dataclass(eq=False)
class Run:
    """One attempt at a job. `progress` is stored every second, and `result` at the end.

    `stop` is set once the job is cancelled or another process has taken it over.
    """

    id: str
    parameters: dict[str, Any]
    task: str = ""
    attempt: int = 1
    progress: str = ""
    result: Mapping[str, Any] | None = None
    stop: threading.Event = field(default_factory=threading.Event)

    def report(self, progress: str) -> None:
        """Set the progress message. Raises `Cancelled` if the work should stop."""
        if self.stop.is_set():
            raise Cancelled("The job was cancelled.")
        self.progress = progress


_ACTIVE_RUNS: set[Run] = set()


def create(
    db: Database, task: str, parameters: dict[str, Any], *, queued: bool, once: str | None = None
) -> str:
    """Record a job and return its id. A `queued` one is for a worker; the caller runs any other.

    `once` is an idempotency key: all calls with the same task and key make a single job.
    """
    job_id = hashlib.sha256(f"{task} {once or secrets.token_hex()}".encode()).hexdigest()[:12]
    query = """
        MERGE (j:Job {id: $id}) ON CREATE
        SET j.task = $task, j.state = 'queued', j.parameters = $parameters, j.attempts = 0,
            j.on_worker = $queued, j.created_at = datetime(), j.seen_at = datetime()
    """
    _write(db, query, id=job_id, task=task, parameters=json.dumps(parameters), queued=queued)
    return job_id


def get(db: Database, job_id: str) -> Job:
    rows = db.read(f"MATCH (j:Job {{id: $id}}) RETURN {_FIELDS}", id=job_id)
    if not rows:
        raise NotFound(f"There is no job {job_id!r}; `flockgraph jobs` lists them.")
    return _decoded(rows[0]["job"])


def latest(db: Database, limit: int, task: str | None = None, offset: int = 0) -> list[Job]:
    """The newest jobs, of one task or of all, newest first."""
    query = f"""
        MATCH (j:Job) WHERE $task IS NULL OR j.task = $task
        WITH j ORDER BY j.created_at DESC, j.id SKIP $offset LIMIT $limit RETURN {_FIELDS}
    """
    return [_decoded(row["job"]) for row in db.read(query, task=task, limit=limit, offset=offset)]


def counts(db: Database) -> dict[str, int]:
    """The number of jobs in each state."""
    rows = db.read("MATCH (j:Job) RETURN j.state AS state, count(*) AS jobs")
    by_state = {row["state"]: row["jobs"] for row in rows}
    return {state: by_state.get(state, 0) for state in ("queued", "running", *FINISHED)}


def is_any_waiting(db: Database) -> bool:
    """Whether a job has been queued for longer than a free worker takes to claim it."""
    query = f"""
        RETURN EXISTS {{
            MATCH (j:Job {{state: 'queued'}})
            WHERE j.created_at < datetime() - duration({{seconds: {GRACE_SECONDS}}})
        }}
    """
    return db.value(query)


def is_collecting(db: Database) -> bool:
    query = "RETURN EXISTS { (j:Job {state: 'running'}) WHERE j.task STARTS WITH $prefix }"
    return db.value(query, prefix=RESUMABLE)


def claim(db: Database, job_id: str) -> Job | None:
    """Take a queued job. Of several deliveries of one job, all but the first get None."""
    query = f"""
        MATCH (j:Job {{id: $id}}) {_LOCK}
        // A claim whose commit message was lost runs again, and must recognise itself.
        WHERE j.state = 'queued' OR (j.state = 'running' AND j.claim = $claim)
        SET j.attempts = j.attempts + CASE j.state WHEN 'queued' THEN 1 ELSE 0 END
        SET j.state = 'running', j.claim = $claim,
            j.started_at = datetime(), j.seen_at = datetime()
        RETURN {_FIELDS}
    """
    rows = db.write(query, id=job_id, claim=secrets.token_hex(4))
    return _decoded(rows[0]["job"]) if rows else None


@contextmanager
def running(db: Database, job: Job) -> Iterator[Run]:
    """Hold a claimed job's lease while the block runs, then record how it ended."""
    run, done = Run(job["id"], job["parameters"], job["task"], job["attempts"]), threading.Event()
    threading.Thread(target=_renew_lease, args=(db, run, done), daemon=True).start()
    _ACTIVE_RUNS.add(run)
    try:
        yield run
    except BaseException as error:
        with suppress(Unavailable):  # The lapsed lease will fail the job instead.
            _finish(db, run, 0, state="failed", error=_error_message(error, run))
        raise
    else:
        _finish(db, run, WRITE_PATIENCE, state="succeeded", result=json.dumps(run.result))
    finally:
        _ACTIVE_RUNS.discard(run)
        done.set()


@contextmanager
def here(db: Database, task: str, parameters: dict[str, Any]) -> Iterator[Run]:
    """Run the block as a job in this process. Parameters and result must hold no path."""
    job = claim(db, create(db, task, parameters, queued=False))
    assert job is not None
    with running(db, job) as run:
        yield run


def remember[T](db: Database, run: Run, name: str, value: T) -> T:
    """Store a JSON value with the job and return it, or else return what an earlier attempt stored.

    This is for what a retry cannot measure again, such as a count of what was deleted.
    """
    rows = db.read("MATCH (j:Job {id: $id}) RETURN j.checkpoint AS text", id=run.id)
    values = {name: value} | json.loads(rows[0]["text"] or "{}" if rows else "{}")
    query = f"{_LEASED} SET j.checkpoint = $text"
    db.write(query, id=run.id, attempt=run.attempt, text=json.dumps(values))
    return values[name]


def abandon(db: Database, job_id: str, error: Problem) -> None:
    """Fail a job that could not be started."""
    query = """
        MATCH (j:Job {id: $id}) SET j.state = 'failed', j.error = $error, j.finished_at = datetime()
    """
    _write(db, query, id=job_id, error=str(error))


def cancel(db: Database, job_id: str) -> Job:
    """End a job. A running one stops at its next step, and keeps what it has written."""
    cancel_all(db, [job_id])
    job = get(db, job_id)
    if job["state"] != "cancelled":
        raise NotReady(f"Job {job_id} has {job['state']} already, so it cannot be cancelled.")
    return job


def cancel_all(db: Database, ids: list[str]) -> None:
    query = f"""
        MATCH (j:Job) WHERE j.id IN $ids {_LOCK}
        WHERE NOT j.state IN $finished SET j.state = 'cancelled', j.finished_at = datetime()
    """
    if ids:
        _write(db, query, ids=ids, finished=FINISHED)


def withdraw(db: Database, job_id: str) -> bool:
    """Delete a job unless a worker has claimed it, and return whether it is gone."""
    db.write(f"MATCH (j:Job {{id: $id}}) {_LOCK} WHERE j.state = 'queued' DELETE j", id=job_id)
    return not db.read("MATCH (j:Job {id: $id}) RETURN j.id", id=job_id)


def prune(db: Database, age: int, keep: int) -> None:
    """Delete jobs that ended over `age` milliseconds ago, except each task's newest `keep`."""
    query = """
        MATCH (j:Job) WITH j ORDER BY j.created_at DESC
        WITH j.task AS task, collect(j)[$keep..] AS older UNWIND older AS j
        WITH j WHERE j.finished_at < datetime() - duration({milliseconds: $age}) LIMIT 10000
        DELETE j
    """
    db.write(query, age=age, keep=keep)


def drop_scheduled(db: Database, task: str) -> None:
    """Remove the finished jobs of a task that the schedule started."""
    query = """
        MATCH (j:Job {task: $task}) WHERE j.state IN $finished
            AND j.parameters CONTAINS '"scheduled": true'
        DELETE j
    """
    db.write(query, task=task, finished=FINISHED)


def hand_back(db: Database) -> None:
    """Stop this process's jobs, and queue them for the next `recover` to send again."""
    query = f"{_LEASED} SET j.state = 'queued', j.seen_at = datetime({{epochMillis: 0}})"
    for run in list(_ACTIVE_RUNS):
        with suppress(Unavailable):
            _write(db, query, id=run.id, attempt=run.attempt)
        run.stop.set()


def recover(db: Database, grace: float = 0) -> list[str]:
    """Requeue or fail the jobs whose lease has lapsed, and return the ids of the requeued.

    Their processes first get `grace` seconds to renew the lease.
    """
    if not (lapsed := db.value(f"{_LAPSED} RETURN collect(j.id)")):
        return []
    time.sleep(grace)
    query = f"""
        MATCH (j:Job) WHERE j.id IN $ids {_LOCK} {_LAPSED}
        WITH j, j.on_worker AND (j.attempts < $attempts OR j.task STARTS WITH $resumable) AS again
        SET j.seen_at = datetime(), j.state = CASE WHEN again THEN 'queued' ELSE 'failed' END,
            j.error = CASE WHEN again THEN null WHEN j.on_worker THEN $killer ELSE $died END,
            j.finished_at = CASE WHEN NOT again THEN datetime() END
        WITH j, again WHERE again RETURN j.id AS id
    """
    values = {
        "ids": lapsed,
        "attempts": MAX_ATTEMPTS,
        "resumable": RESUMABLE,
        "died": "The job's process died, or lost Neo4j before it had finished; run it again.",
        "killer": f"The job's process died in each of {MAX_ATTEMPTS} attempts, perhaps for lack of "
        "memory; give it less to do or a larger machine.",
    }
    return _write(db, query, **values)


def _write(db: Database, query: str, patience: float = 0, /, **values: Any) -> list:
    """Run a write and return its first column. By default it does not wait out an outage."""
    return db.transact(lambda tx: tx.run(query, values).value(), patience)


def _renew_lease(db: Database, run: Run, done: threading.Event) -> None:
    query = f"{_LEASED} SET j.seen_at = datetime(), j.progress = $progress RETURN j.id"
    while not (done.wait(1) or run.stop.is_set()):
        with suppress(Unavailable):
            if not _write(db, query, id=run.id, attempt=run.attempt, progress=run.progress):
                run.stop.set()


def _finish(db: Database, run: Run, patience: float, **outcome: str) -> None:
    query = f"{_LEASED} SET j += $outcome, j.finished_at = datetime()"
    _write(db, query, patience, id=run.id, attempt=run.attempt, outcome=outcome)


def _error_message(error: BaseException, run: Run) -> str:
    if isinstance(error, Problem):
        return without_folders(str(error))
    if full := from_disk(error):
        return str(full)
    if isinstance(error, KeyboardInterrupt | SystemExit):
        return "The job was interrupted; run it again."
    step = f' at "{without_folders(run.progress)}"' if run.progress else ""
    # supervisord names each of its processes, and sends its output to a log of that name.
    process = os.environ.get("SUPERVISOR_PROCESS_NAME")
    log = f"logs/{process}.log in the study's home" if process else "the output of its process"
    return f"The job {run.task} failed{step} ({cause_of(error)}); the traceback is in {log}."


def _decoded(row: dict[str, Any]) -> Job:
    values = {key: json.loads(row[key] or "null") for key in ("parameters", "result")}
    return cast(Job, row | values)
