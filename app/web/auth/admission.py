"""Whether a caller may go on: it is not suspended, it is within its rate, and its turn has come."""

import math
import time
from contextlib import ExitStack
from zlib import crc32

from flask import g, request
from werkzeug.exceptions import Forbidden, TooManyRequests

from app.tokens import Holder, Role
from app.web import shared_memory
from app.web.auth.turns import turn
from app.web.state import state

MINUTE = 60


def admit(holder: Holder) -> Role:
    g.holder = holder
    _spend(holder.id, holder.rate or state().settings.rate_limit, "This token")
    if holder.suspended_at:
        raise Forbidden(
            f"This token was suspended at {holder.suspended_at}, when its query overwhelmed Neo4j; "
            f"the study's owner lifts that with `flockgraph token --resume {holder.id}`."
        )
    if "turn" not in g:
        g.turn = ExitStack()
        g.turn.enter_context(turn(holder.id))
    return holder.role


def dismiss(_: BaseException | None) -> None:
    """End the turn of a request that was admitted."""
    if "turn" in g:
        g.turn.close()


def admit_stranger() -> None:
    limit = state().settings.anonymous_rate_limit
    _spend(request.remote_addr or "", limit, "Without a token, an address")


def _spend(key: str, limit: int, who: str) -> None:
    """Count a request by `key`, and refuse it if that is over `limit` requests a minute.

    Each request books its share of a minute, and up to one minute may be booked ahead. Two
    requests in the same microsecond may count as one, which costs less than a lock.
    """
    if not limit:
        return
    slot, now = crc32(key.encode()) % shared_memory.RATE_SLOTS, time.monotonic()
    booked = max(shared_memory.rates[slot] - now, 0) + MINUTE / limit
    if booked > MINUTE:
        wait = math.ceil(booked - MINUTE)
        raise TooManyRequests(
            f"{who} may make {limit:,} requests a minute; try again in {wait} s.", retry_after=wait
        )
    shared_memory.rates[slot] = now + booked
