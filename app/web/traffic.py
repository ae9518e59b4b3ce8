"""Count, time and log every request, by its route: an address may hold ids and one-time codes."""

import logging
import threading
import time
from bisect import bisect_left
from collections.abc import Iterator
from http import HTTPStatus
from itertools import accumulate
from typing import NamedTuple

from flask import Flask, Response, current_app, g, request

from app.web import shared_memory
from workers.runtime import logs

# Seconds.
BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, float("inf"))
# A route's counters: its seconds in all, its requests by bucket, its requests by status.
_STATUSES = {int(status): place for place, status in enumerate(HTTPStatus, 1 + len(BUCKETS))}
_WIDTH = 1 + len(BUCKETS) + len(_STATUSES)
_UNKNOWN = ("", "unknown")

log = logging.getLogger(__name__)


class Totals(NamedTuple):
    method: str
    route: str
    seconds: float
    buckets: list[float]  # Cumulative.
    statuses: dict[int, float]


def register(app: Flask) -> None:
    """Call it after the last route is added."""
    routes = {(m, rule.rule) for rule in app.url_map.iter_rules() for m in rule.methods or ()}
    counted = sorted(route for route in routes if route[0] not in ("HEAD", "OPTIONS"))
    starts = {route: place * _WIDTH for place, route in enumerate([_UNKNOWN, *counted])}
    assert len(starts) * _WIDTH <= shared_memory.COUNTERS
    app.extensions["traffic"], lock = starts, threading.Lock()

    @app.before_request
    def begin() -> None:
        g.began = time.perf_counter()

    @app.after_request
    def record(response: Response) -> Response:
        now = time.perf_counter()
        seconds = now - g.get("began", now)
        method, route = request.method, request.url_rule.rule if request.url_rule else _UNKNOWN[1]
        start = shared_memory.row * shared_memory.COUNTERS + starts.get((method, route), 0)
        with lock:
            shared_memory.counters[start] += seconds
            shared_memory.counters[start + 1 + bisect_left(BUCKETS, seconds)] += 1
            shared_memory.counters[start + _STATUSES[response.status_code]] += 1
        facts = logs.fields(
            method=method,
            route=route,
            status=response.status_code,
            seconds=round(seconds, 4),
            token=g.holder.id if "holder" in g else None,
        )
        response.call_on_close(lambda: log.info("request", extra=facts))  # Once it has been sent.
        return response


def totals() -> Iterator[Totals]:
    """Of all workers since gunicorn started, for each route that has been called."""
    for (method, route), start in current_app.extensions["traffic"].items():
        sums = [
            sum(shared_memory.counters[start + place :: shared_memory.COUNTERS])
            for place in range(_WIDTH)
        ]
        if statuses := {status: sums[place] for status, place in _STATUSES.items() if sums[place]}:
            buckets = list(accumulate(sums[1 : 1 + len(BUCKETS)]))
            yield Totals(method, route, sums[0], buckets, statuses)
