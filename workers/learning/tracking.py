"""The job that measures the active models on what has happened since they were trained."""

from typing import Any

import numpy as np

from graph.core.clock import iso, now, to_millis
from graph.core.db import Database
from graph.ingest.formats.times import parse_time
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot
from graph.state import jobs
from graph.state.jobs import Run
from graph.state.store import Store
from ml.core import live
from ml.core.challenge import MIN_OUTCOMES
from ml.core.plan import Plan
from ml.core.registry import Card, Registry
from ml.link import predictor
from ml.link.metrics import measure
from ml.link.splits import END, later
from ml.node import detector, metrics
from ml.node.labels import labelled


def run(db: Database, job: Run) -> dict[str, Any]:
    store, snapshot = Store(), SnapshotCache(db).catch_up(job.report)
    jobs.drop_scheduled(db, job.task)
    measured = {}
    for task, model_id in Registry(store).active_models().items():
        job.report(f"Measuring {model_id}")
        card = Registry(store).find(model_id)
        last = [{}, *live.history(store, card)][-1]
        entry = (_bots if task == "bots" else _engagement)(store, snapshot, card, last)
        if entry and entry["metrics"] and entry["outcomes"] >= MIN_OUTCOMES[task]:
            measured[model_id] = entry
            live.record(store, card, entry | {"at": iso(now())})
    return {"graph": snapshot.state.fingerprint(), "measured": measured}


def _engagement(store: Store, snapshot: Snapshot, card: Card, last: dict) -> dict[str, Any] | None:
    """The outcomes since the last measurement. By the time rules, the scores are those served."""
    since = last.get("until", card["data"]["until"])
    start, data = to_millis(parse_time(since)), card["data"]
    window = data["outcome_window_seconds" if card["calibrated"] else "live_window_seconds"]
    outcomes = later(snapshot, Plan(), start, round(window * 1000), card["calibrated"])
    rows = outcomes.examples(start, END, testing=True)
    if not len(rows):
        return None
    scores = predictor.load(store, card["id"])[1].predict(snapshot, rows.pairs)
    return {
        "since": since,
        "until": iso(int(outcomes.times[-1]) + 1),
        "outcomes": len(np.unique(rows.query)),
        "metrics": measure(rows, scores, card["calibrated"]).get("overall"),
    }


def _bots(store: Store, snapshot: Snapshot, card: Card, last: dict) -> dict[str, Any] | None:
    """All labels that came after the training. They have no time, so they are taken together."""
    found = detector.load(store, card["id"])[1]
    fresh = labelled(snapshot, Plan())[0]
    fresh = fresh.where(found.is_new(snapshot, fresh))
    scores = found.scores(snapshot, fresh.users)
    scored = ~np.isnan(scores)
    figures = metrics.measure(fresh.labels[scored], scores[scored]).get("overall")
    return (
        None
        if figures == last.get("metrics")
        else {"outcomes": int(scored.sum()), "metrics": figures}
    )
