"""The Celery app. Messages carry only a job's id: Neo4j has the rest, so Redis may lose them.

Tasks import their work when they run. LightGBM and Polars hang if loaded before the worker forks.
"""

import logging
import time
from contextlib import closing, suppress

from celery import Celery
from celery.signals import setup_logging, worker_shutting_down
from kombu.exceptions import OperationalError
from redis import RedisError

from graph.core.db import Database
from graph.core.errors import Down, Problem, Unavailable
from graph.state import jobs
from workers.runtime import logs
from workers.runtime.settings import WorkerSettings
lazy from graph.state.store import Store
lazy from workers.collect.x.download import run_shift
lazy from workers.operations.core import Context
lazy from workers.operations.core.declaration import work_of
lazy from workers.runtime import pruning
lazy from workers.schedule import due

TICK_SECONDS, PRUNE_SECONDS = 10, 3600
# How often a job starts over after a server went away under it, and the seconds between looks.
OUTAGES, OUTAGE_PAUSE = 5, 3
# The queue of the threaded `collector` process, for work that mostly waits. No training blocks it.
COLLECT = "collect"

log = logging.getLogger(__name__)
settings = WorkerSettings()
_tick = max(1, min(TICK_SECONDS, settings.retrain_interval / 1000 or TICK_SECONDS))
_prune = max(TICK_SECONDS, min(PRUNE_SECONDS, settings.keep_jobs / 1000 or PRUNE_SECONDS))
app = Celery("flockgraph", broker=settings.redis_url.get_secret_value())
app.conf.update(
    task_routes={name: {"queue": COLLECT} for name in ("tick", "prune", "collect*")},
    task_ignore_result=True,
    worker_prefetch_multiplier=1,
    # In KiB. A process that has trained is replaced, which gives its memory back.
    worker_max_memory_per_child=600_000,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={"socket_connect_timeout": 5},
    beat_schedule={
        "tick": {"task": "tick", "schedule": _tick, "options": {"expires": _tick}},
        "prune": {"task": "prune", "schedule": _prune, "options": {"expires": _prune}},
    },
)


@app.task(name="run_job")
def run_job(job_id: str) -> None:
    with closing(Database()) as db:
        if job := jobs.claim(db, job_id):
            facts = {"job": job_id, "task": job["task"], "attempt": job["attempts"]}
            log.info("job started", extra=logs.fields(**facts))
            started, outcome = time.monotonic(), "failed"
            try:
                # A problem is on the job for its owner to read; only a fault needs a traceback.
                with suppress(Problem), jobs.running(db, job) as run:
                    run.result = _through_outages(db, run)
                    outcome = "succeeded"
            finally:
                seconds = round(time.monotonic() - started, 3)
                log.info("job ended", extra=logs.fields(**facts, outcome=outcome, seconds=seconds))


def _through_outages(db: Database, run: jobs.Run) -> dict:
    """Do the job, and do it again once a server that went away is back. Any job may run twice."""
    work, context = work_of(run.task), Context(db=db, job=run)
    for _ in range(OUTAGES):
        with suppress(Down, OperationalError, RedisError):
            return work(context)
        log.warning("job lost a server", extra=logs.fields(job=run.id, task=run.task))
        while True:
            run.stop.wait(OUTAGE_PAUSE)
            run.report("Waiting for a server to come back")
            with suppress(Down):
                jobs.get(db, run.id)
                break
    return work(context)


@app.task(name="collect-x-download")
def download(job_id: str, slot: str) -> None:
    """One shift of a download worker. The work is in Neo4j, so Redis may lose this message."""
    run_shift(job_id, slot)


@app.task(name="tick")
def tick() -> None:
    with closing(Database()) as db, suppress(Unavailable):
        for job_id in jobs.recover(db, jobs.GRACE_SECONDS):
            _send(job_id, jobs.get(db, job_id)["task"])
        for task, parameters, once in due(db, settings.retrain_interval):
            submit(db, task, parameters | {"scheduled": True}, once)


@app.task(name="prune")
def prune() -> None:
    with closing(Database()) as db, suppress(Unavailable):
        pruning.prune(db, Store(), settings.keep_models, settings.keep_jobs)


@setup_logging.connect
def _log_as_json(**_: object) -> None:
    logs.configure()


@worker_shutting_down.connect
def _hand_back(**_: object) -> None:
    # A collection never ends by itself, so the collector's threads would have to be killed.
    with closing(Database()) as db:
        jobs.hand_back(db)


def submit(db: Database, task: str, parameters: dict, once: str | None = None) -> str:
    """Queue a job and return its id."""
    job_id = jobs.create(db, task, parameters, queued=True, once=once)
    try:
        _send(job_id, task)
    except OperationalError as error:
        problem = Down(
            "Redis is not answering; start it (`flockgraph up` for a local one) "
            "or run `flockgraph doctor`."
        )
        jobs.abandon(db, job_id, problem)
        raise problem from error
    return job_id


def _send(job_id: str, task: str) -> None:
    queue = COLLECT if task.startswith(jobs.RESUMABLE) else app.conf.task_default_queue
    with app.connection_for_write(transport_options={"max_retries": 1}) as connection:
        run_job.apply_async([job_id], queue=queue, connection=connection, retry=False)
