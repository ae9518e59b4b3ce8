"""Challengers, live quality and pruning, with the jobs' own code run in this process."""

import os
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import polars as pl
import pytest

from graph.core.errors import Problem
from graph.core.schema import DAY
from graph.ingest.batch import Batch
from graph.ingest.simulate import START, simulate
from graph.ingest.writer import write
from graph.state import jobs
from ml import tasks
from ml.core import live
from ml.core.registry import Registry
from tests.graphs import values

CUT = START + timedelta(days=9)


@pytest.fixture(scope="module")
def tables():
    return simulate(users=300, engagements=12_000, seed=4)


def train(db, task, model, settings=None, **more):

    from workers.learning import training

    settings = settings or ({"rounds": 40} if model == "graph-gbt" else {})
    request = tasks.get(task).train_request(task=f"train-{task}", model=model, settings=settings)
    with jobs.here(db, request.task, request.model_dump(exclude={"task"}) | more) as job:
        return training.run(db, job)


def track(db):
    from workers.learning import tracking

    with jobs.here(db, "track", {}) as job:
        return tracking.run(db, job)["measured"]


@pytest.mark.slow
def test_an_engagement_challenger_must_win_on_what_neither_has_seen(db, store, tables):
    write(db, Batch(tables))
    first = train(db, "engagement", "recent-popularity", until=CUT.isoformat())
    (entry,) = track(db).values()
    assert entry["metrics"] == pytest.approx(first["metrics"]["test"][first["name"]]["overall"])
    assert (track(db), len(live.history(store, first))) == ({}, 1)

    worse = train(db, "engagement", "prior", scheduled=True)
    assert (worse["active"], worse["challenge"]["against"]) == (False, first["id"])
    assert worse["data"]["test_from"] > first["data"]["until"]
    better = train(db, "engagement", "graph-gbt", scheduled=True)
    assert better["active"]
    tested = better["metrics"]["test"]["graph-gbt"]["overall"]["rce"]
    assert better["challenge"]["challenger"] == pytest.approx(tested)


@pytest.mark.slow
def test_a_bot_challenger_is_judged_on_the_new_labels(db, store, tables):
    labels = tables["labels"].with_columns(split=pl.lit("train"))
    write(db, Batch(tables | {"labels": labels.head(200)}))
    first = train(db, "bots", "prior")
    assert not train(db, "bots", "graph-gbt", scheduled=True)["active"]
    write(db, Batch({"labels": labels}))
    assert track(db)[first["id"]]["outcomes"] == 100
    better = train(db, "bots", "graph-gbt", scheduled=True)
    assert (better["active"], better["challenge"]["outcomes"]) == (True, 100)
    assert values(db, "MATCH (u:User) RETURN DISTINCT u.bot_model") == [(better["id"],)]


def test_two_schedulers_make_one_job(db):
    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda _: jobs.create(db, "x", {}, queued=False, once="a"), range(4)))
    jobs.claim(db, *ids)
    assert jobs.create(db, "x", {}, queued=False, once="a") in ids
    assert [job["state"] for job in jobs.latest(db, 5)] == ["running"]


def test_pruning_keeps_what_is_in_use_recent_or_the_users_own(db, store, monkeypatch):
    from workers.runtime import pruning

    def model(name, day, scheduled):
        request = {"scheduled": scheduled, "glove": store.keep(name.encode())}
        card = {"id": name, "task": "engagement", "trained_at": f"2024-01-0{day}T00:00:00Z"}
        return Registry(store).save(
            card | {"name": "prior", "job": "", "request": request}, {"a": b""}
        )

    active = model("active", 1, True)
    Registry(store).activate(active)
    for name, day in (("own", 2), ("old", 3), ("new", 4)):
        model(name, day, name != "own")
    stale = ["batches/old.parquet", "models/half/a", "files/unnamed"]
    for name in [*stale, "batches/new.parquet"]:
        store.write(name, b"x")
    used = f"files/{active['request']['glove']}"
    for name in [*stale, used, "models/own/a"]:
        os.utime(f"{store.root}/{name}", (0, 0))
    ids = [jobs.create(db, "x", {}, queued=False) for _ in range(3)]
    jobs.cancel_all(db, ids[1:])
    db.write("MATCH (j:Job) SET j.finished_at = j.finished_at - duration('P9D')")

    monkeypatch.setattr(pruning, "KEPT_JOBS", 1)
    pruning.prune(db, store, models=1, age=7 * DAY)
    assert [card["id"] for card in Registry(store).cards()] == ["new", "own", "active"]
    assert not any(map(store.read, stale))
    assert all(store.read(n) is not None for n in (used, "models/own/a", "batches/new.parquet"))
    assert {job["id"] for job in jobs.latest(db, 9, "x")} == {ids[0], ids[2]}
    with pytest.raises(Problem, match="in use"):
        pruning.remove_model(db, store, active)
