"""`/metrics`, in Prometheus's text format. What a server that is down would tell is left out."""

import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from flask import Response
lazy from prometheus_client import Metric, generate_latest
lazy from prometheus_client.core import GaugeMetricFamily

from app import tokens
from app.web import traffic
from app.web.auth.bearer import authenticate
from app.web.state import state
from graph.core.errors import Problem, Unavailable
from graph.core.schema import SOCIAL_LABELS
from graph.state import jobs
from ml.core import live
from ml.core.registry import Registry
lazy from graph.snapshot.cache import graph_state


def metrics() -> Response:
    authenticate()
    return Response(generate_latest(_Study()), content_type="text/plain; version=0.0.4")


class _Study:
    def collect(self) -> Iterator[Metric]:
        yield from traffic.metrics()
        up = False
        with suppress(Unavailable):
            yield from _graph()
            up = True
        yield _gauge("neo4j_up", "Whether Neo4j answers.", "", {(): up})
        cache = state().snapshot.cache
        if cache.stored() and (written := cache.written_at()):
            age = time.time() - written
            yield _gauge("snapshot_age_seconds", "Since the snapshot was saved.", "", {(): age})
        yield from _models()
        suspended = sum(bool(token["suspended_at"]) for token in tokens.listed(state().store))
        yield _gauge("tokens_suspended", "Tokens that are suspended.", "", {(): suspended})


def _graph() -> Iterator[Metric]:
    db = state().db
    position, counts = graph_state(db)
    nodes = {(name,): count for name, count in counts.items() if name in SOCIAL_LABELS}
    edges = {(name,): count for name, count in counts.items() if name not in SOCIAL_LABELS}
    yield _gauge("nodes", "Nodes in the graph.", "label", nodes)
    yield _gauge("edges", "Edges in the graph.", "type", edges)
    yield _gauge("jobs", "Jobs on record.", "state", {(s,): n for s, n in jobs.counts(db).items()})
    held = snapshot.state.position if (snapshot := state().snapshot.cache.stored()) else None
    lag = position.seq - (held.seq if held and held.epoch == position.epoch else 0)
    yield _gauge("snapshot_lag_changes", "Writes that the snapshot lacks.", "", {(): max(lag, 0)})


def _models() -> Iterator[Metric]:
    store = state().store
    active, trained, quality, outcomes = {}, {}, {}, {}
    for task, model_id in Registry(store).active_models().items():
        key = (task, model_id)
        with suppress(Problem):  # A damaged model is not listed.
            card = Registry(store).find(model_id)
            active[*key, card["name"]] = 1
            trained[key] = datetime.fromisoformat(card["trained_at"]).timestamp()
            for newest in live.history(store, card)[-1:]:
                outcomes[key] = newest["outcomes"]
                for name, value in newest["metrics"].items():
                    if isinstance(value, int | float):
                        quality[*key, name] = value
    yield _gauge("model_active", "The models that are served.", "task model kind", active)
    yield _gauge("model_trained_timestamp_seconds", "When it was trained.", "task model", trained)
    yield _gauge("model_live_quality", "Its newest measurement.", "task model metric", quality)
    yield _gauge("model_live_outcomes", "What that measurement rests on.", "task model", outcomes)


def _gauge(name: str, meaning: str, labels: str, values: dict[Any, Any]) -> Metric:
    family = GaugeMetricFamily(f"flockgraph_{name}", meaning, labels=labels.split())
    for key, value in values.items():
        family.add_metric(key, value)
    return family
