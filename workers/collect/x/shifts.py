"""Keep a job's number of download workers busy. A slot in Redis stands for each."""

from contextlib import closing, suppress

from redis import RedisError

from graph.core.db import Database
from graph.core.errors import NotFound, Unavailable
from graph.state import jobs
from workers.app import app
from workers.collect.x import client
from workers.collect.x.credentials import shared_redis
from workers.collect.x.download import SHIFT_SECONDS, Downloader
from workers.collect.x.order import Order

# A slot whose worker has died is free again after this.
_SLOT_SECONDS = 3 * SHIFT_SECONDS


def fill(job: jobs.Run, workers: int) -> None:
    for number in range(workers):
        slot = f"x:slot:{job.id}:{job.attempt}:{number}"
        if shared_redis().set(slot, 1, nx=True, ex=_SLOT_SECONDS):
            app.send_task("collect-x-download", [job.id, slot], expires=_SLOT_SECONDS, retry=False)


def work(job_id: str, slot: str) -> None:
    try:
        # What a shift leaves unsettled is handed out again when its lease ends.
        with closing(Database()) as db, suppress(Unavailable, NotFound):
            order = Order(**jobs.get(db, job_id)["parameters"])
            with client.connect(order.settings) as http:
                Downloader(db, job_id, order, http).work()
    finally:
        with suppress(RedisError):
            shared_redis().delete(slot)
