"""The `collect-x` job: keeps requests queued and workers busy, until done or at the cap."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any

from kombu.exceptions import OperationalError
from redis import RedisError

from graph.core.db import Database
from graph.core.errors import Problem, Unavailable
from graph.state.jobs import Run
from graph.state.x import ledger, windows
from workers.collect.x import shifts
from workers.collect.x.endpoints import IDS_PER_CALL
from workers.collect.x.feeds import Backfill, Listed, Live
from workers.collect.x.order import Order
from workers.collect.x.settings import micros
from workers.collect.x.stream import Follower
lazy from workers.forget import erase

TICK_SECONDS = 0.25
RESULT_WINDOWS = 144


def run(db: Database, job: Run) -> dict[str, Any]:
    order = Order(**job.parameters)
    order.check()
    cap = micros(order.max_spend)
    ledger.start(db, order.collection, order.what, job.id, cap, order.unit, order.again)
    with ExitStack() as stack:
        stack.callback(_erase, db, order)
        follower = Follower(db, order) if order.live and order.stream else None
        following = None
        if follower:
            following = stack.enter_context(ThreadPoolExecutor(1)).submit(follower.follow)
            stack.callback(follower.stop)
        finished = _manage(db, job, order, follower, following)
    result = ledger.described(ledger.state(db, order.collection)) | {"finished": finished}
    if order.guesses:
        result["windows"] = windows.latest(db, RESULT_WINDOWS, order.collection)
    return result | ({"stream": follower.ended} if follower and follower.ended else {})


def _erase(db: Database, order: Order) -> None:
    """Clear what was derived from purged posts and users, however the job ends."""
    if ledger.state(db, order.collection)["purged"]:
        erase(db)


def _manage(
    db: Database, job: Run, order: Order, follower: Follower | None, following: Future | None
) -> bool:
    """Return whether all was collected, rather than the cap reached."""
    kind = Backfill if order.guesses else Listed
    feed = Live(db, order, follower) if order.live else kind(db, order)
    progress = "Starting"
    while True:
        job.report(progress)
        if following and following.done():
            following.result()
        # The servers come back by themselves, and all that is owed is in the ledger.
        with suppress(Unavailable, RedisError, OperationalError):
            state = ledger.state(db, order.collection)
            progress = _progress(state, follower)
            done = feed.done(state["cursor"])
            if done and follower:
                follower.stop()
            if state.get("halt") and not state["leased"]:
                raise Problem(state["halt"])
            if done and not state["owes"]:
                return True
            items = (state["cap"] - state["margin"] - state["spent"]) // order.unit
            if (items < 1 or (follower and follower.capped)) and not state["reserved"]:
                return False
            # Near the cap, more workers would only wait for money.
            shifts.fill(job, min(order.workers, state["due"], max(items // IDS_PER_CALL, 1)))
            if not done and state["owes"] < feed.backlog:
                feed.advance(state["cursor"])
        job.stop.wait(TICK_SECONDS)


def _progress(state: dict[str, Any], follower: Follower | None) -> str:
    shown = ledger.described(state)
    parts = [
        f"{shown['found']:,} found in {shown['requests']:,} calls",
        (follower.ended or f"{shown['streamed']:,} streamed") if follower else None,
        f"${state['spent'] / 1e6:,.2f} of ${shown['max_spend']:,.2f} spent",
        state.get("note"),
    ]
    return ", ".join(filter(None, parts))
