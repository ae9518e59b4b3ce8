"""Count, time and log every request, by its route: an address may hold ids and one-time codes."""

import logging
import threading
import time
from bisect import bisect_left
from http import HTTPStatus
from itertools import accumulate

from flask import Flask, Response, current_app, g, request
lazy from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
lazy from prometheus_client.utils import floatToGoString

from app.web import shared_memory
from workers.runtime import logs

# Seconds.
BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, float("inf"))
# A route's counters: its seconds in all, its requests by bucket, its requests by status.
_STATUSES = {int(status): place for place, status in enumerate(HTTPStatus, 1 + len(BUCKETS))}
_WIDTH = 1 + len(BUCKETS) + len(_STATUSES)
_UNKNOWN = ("", "unknown")

log = logging.getLogger(__name__)


def register(app: Flask) -> None:
    """Start counting the requests to the routes that `app` has by now."""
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


def metrics() -> tuple[Metric, Metric]:
    """The number and the times of requests by route, in all workers since gunicorn started."""
    labels = ["method", "route"]
    counts = CounterMetricFamily(
        "flockgraph_requests", "Requests answered.", labels=[*labels, "status"]
    )
    times = HistogramMetricFamily("flockgraph_request_seconds", "Time to answer.", labels=labels)
    for route, start in current_app.extensions["traffic"].items():
        sums = [
            sum(shared_memory.counters[start + place :: shared_memory.COUNTERS])
            for place in range(_WIDTH)
        ]
        for status, place in _STATUSES.items():
            if sums[place]:
                counts.add_metric([*route, str(status)], sums[place])
        if any(buckets := list(accumulate(sums[1 : 1 + len(BUCKETS)]))):
            bounds = map(floatToGoString, BUCKETS)
            times.add_metric(route, list(zip(bounds, buckets, strict=True)), sums[0])
    return counts, times
