"""A model's first calls are made before any user waits for them."""

import gc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from types import SimpleNamespace

import pytest
from numba.core.dispatcher import Dispatcher

from app.web import warming
from examples.simulated.snapshots import snapshot_from
from graph.core.errors import Down
from graph.ingest.simulate import simulate
from graph.state.store import Store
from ml.core.plan import Plan
from ml.core.registry import Registry
from ml.core.training import train
from ml.link.answers import Ranker
from ml.link.predictor import REQUEST, predict
from ml.tasks import engagement
from workers.learning.warming import warm_up


def loaded_routines():
    routines = (one for one in gc.get_objects() if issubclass(type(one), Dispatcher))
    return {(one.py_func.__name__, str(types)) for one in routines for types in one.signatures}


def loaded_by_first_calls(folder):
    """The routines that the calls compile, or read from numba's cache, after a warm-up."""
    store, snapshot = Store(folder), snapshot_from(simulate(users=200, engagements=8000, seed=1))
    card, model = train(engagement.TASK, snapshot, Plan("graph-gbt", settings={"rounds": 5}))
    Registry(store).save(card, model.dump())
    trained = loaded_routines()
    warm_up(store, snapshot, engagement.TASK, card["id"])
    warmed = loaded_routines()
    assert warmed > trained

    user, tweet = snapshot.user_ids[7], snapshot.tweet_ids[7]
    ranker = Ranker(store, snapshot, card["id"], limit=5, explain=True)
    assert ranker.feed(user, [tweet])["tweets"]
    assert ranker.recommendations(user)["tweets"]
    assert ranker.audience(tweet)["users"]
    assert ranker.draft_audience(user, "#hello", None)["users"]
    draft = dict.fromkeys(REQUEST, (None,)) | {"user_id": [user], "author_id": [user]}
    predict(store, snapshot, draft | {"text": ["#hello"]}, card["id"])
    return sorted(name for name, _ in loaded_routines() - warmed)


@pytest.mark.slow
def test_after_a_warm_up_no_first_call_compiles(tmp_path):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert pool.submit(loaded_by_first_calls, str(tmp_path)).result() == []


def test_a_web_process_loads_each_active_model_once_and_outlasts_an_outage(tmp_path, monkeypatch):
    store, loaded = Store(str(tmp_path)), []
    snapshots = iter([Down("Neo4j is away."), "first snapshot", "second snapshot"])
    activations = iter([b"one", b"one", b"one", b"two", b"two"])

    def get():
        if isinstance(snapshot := next(snapshots), Down):
            raise snapshot
        return snapshot

    def pause(seconds):
        store.write("models/engagement.active", next(activations))

    monkeypatch.setattr(warming, "time", SimpleNamespace(sleep=pause))
    monkeypatch.setattr(warming, "warm_up", lambda *arguments: loaded.append(arguments[1::2]))
    db = SimpleNamespace(settings=SimpleNamespace(snapshot_dir=tmp_path))
    with pytest.raises(StopIteration):
        warming._watch(SimpleNamespace(store=store, db=db, snapshot=SimpleNamespace(get=get)))
    assert loaded == [("first snapshot", "one"), ("second snapshot", "two")]
