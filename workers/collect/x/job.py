"""The `collect-x` job: keeps requests queued and workers busy, until done or at the cap."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any, NotRequired

import polars as pl
from kombu.exceptions import OperationalError
from redis import RedisError

from graph.core.db import Database
from graph.core.errors import Problem, Unavailable
from graph.core.lookups import lacking_likers
from graph.ingest.batch import Batch
from graph.state.jobs import Run
from graph.state.x import ledger, windows
from workers.app import app
from workers.collect.x.credentials import shared_redis
from workers.collect.x.download import SHIFT_SECONDS
from workers.collect.x.endpoints import ENDPOINTS, IDS_PER_CALL
from workers.collect.x.feeds import Backfill, IdList, Live
from workers.collect.x.order import Order, load_table
from workers.collect.x.settings import micros
from workers.collect.x.stream import Follower
lazy from workers.forget import erase

TICK_SECONDS = 0.25
RESULT_WINDOWS = 144
# The slot of a download worker that has died is free again after this.
_SLOT_SECONDS = 3 * SHIFT_SECONDS


class XResult(ledger.CollectionStatus):
    """`finished` is False if the cap was reached. `stream` says why the stream ended early."""

    finished: bool
    windows: NotRequired[list[windows.Window]]
    stream: NotRequired[str]
    # The posts whose likers X listed only in part.
    cut_short: NotRequired[int]


def run(db: Database, job: Run) -> XResult:
    order = Order(**job.parameters)
    order.check()
    cap = micros(order.max_spend)
    ledger.start(db, order.collection, order.description, job.id, cap, order.item_cost, order.again)
    with ExitStack() as stack:
        stack.callback(_tidy_up, db, order)
        follower = Follower(db, order) if order.live and order.stream else None
        following = None
        if follower:
            following = stack.enter_context(ThreadPoolExecutor(1)).submit(follower.follow)
            stack.callback(follower.stop)
        finished = _supervise(db, job, order, follower, following)
    result: XResult = {**ledger.described(ledger.state(db, order.collection)), "finished": finished}
    if finished and "likes" in order.endpoints:
        result["cut_short"] = _mark_cut_lists(db, order)
    if order.guesses:
        result["windows"] = windows.latest(db, RESULT_WINDOWS, order.collection)
    if follower and follower.ended:
        result["stream"] = follower.ended
    return result


def _mark_cut_lists(db: Database, order: Order) -> int:
    ids = load_table(order.table or "")["id"].drop_nulls().to_list()
    if cut := lacking_likers(db, ids, ENDPOINTS["likes"].size):
        tweets = pl.DataFrame({"id": cut, "likers_cut_short": True})
        order.recorder(db).write(Batch({"tweets": tweets}))
    return len(cut)


def _tidy_up(db: Database, order: Order) -> None:
    """Tidy the source and clear what was derived from purged ids, however the job ends."""
    order.recorder(db).tidy(now=True)
    if ledger.state(db, order.collection)["purged"]:
        erase(db)


def _supervise(
    db: Database, job: Run, order: Order, follower: Follower | None, following: Future | None
) -> bool:
    """Feed the queue and the workers. Return True once all is collected, or False at the cap."""
    kind = Backfill if order.guesses else IdList
    feed = Live(db, order, follower) if order.live else kind(db, order)
    progress, recorder = "Starting", order.recorder(db)
    least = ENDPOINTS[order.endpoints[0]].least
    while True:
        job.report(progress)
        if following and following.done():
            following.result()
        # The servers come back by themselves, and every pending request is in the ledger.
        with suppress(Unavailable, RedisError, OperationalError):
            recorder.tidy()
            state = ledger.state(db, order.collection)
            progress = _progress(state, follower)
            done = feed.done(state["cursor"])
            if done and follower:
                follower.stop()
            if state.get("halt") and not state["leased"]:
                raise Problem(state["halt"])
            if done and not state["pending"]:
                return True
            affordable = (state["cap"] - state["margin"] - state["spent"]) // order.item_cost
            if (affordable < least or (follower and follower.capped)) and not state["reserved"]:
                return False
            # Near the cap, more workers would only wait for money.
            _start_shifts(job, min(order.workers, state["due"], max(affordable // IDS_PER_CALL, 1)))
            if not done and state["pending"] < feed.backlog:
                feed.advance(state["cursor"])
        job.stop.wait(TICK_SECONDS)


def _start_shifts(job: Run, workers: int) -> None:
    """Send a download task for each of the job's first `workers` slots in Redis that is free."""
    for number in range(workers):
        slot = f"x:slot:{job.id}:{job.attempt}:{number}"
        if shared_redis().set(slot, 1, nx=True, ex=_SLOT_SECONDS):
            app.send_task("collect-x-download", [job.id, slot], expires=_SLOT_SECONDS, retry=False)


def _progress(state: dict[str, Any], follower: Follower | None) -> str:
    status = ledger.described(state)
    parts = [
        f"{status['found']:,} found in {status['requests']:,} calls",
        (follower.ended or f"{status['streamed']:,} streamed") if follower else None,
        f"${state['spent'] / 1e6:,.2f} of ${status['max_spend']:,.2f} spent",
        state.get("note"),
    ]
    return ", ".join(filter(None, parts))
