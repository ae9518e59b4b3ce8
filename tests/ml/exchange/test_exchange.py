"""Models that go from one simulated study to another, without servers."""

import hashlib
import json
import zipfile
from functools import cache

import numpy as np
import polars as pl
import pytest

from examples.simulated.snapshots import snapshot_from
from graph.core.errors import NotReady, Problem, TooLarge
from graph.ingest.simulate import simulate
from graph.state.store import Store
from ml import exchange, tasks
from ml.core.plan import Plan
from ml.core.registry import Registry
from ml.core.training import train
from ml.exchange import drift, model_file
from ml.tasks.labels import Labels

QUICK = {"epochs": 1, "rounds": 3, "trees": 3, "waves": 8, "hidden": 4}
PREFIX = "acct-"


@cache
def tables(seed=1):
    """With ids that occur in no bytes by chance."""
    simulated = simulate(users=150, engagements=3000, seed=seed)
    ids = pl.col("^(user|author|follower|followed)_id$")
    renamed = {
        name: rows.with_columns(pl.lit(PREFIX).add(ids).name.keep())
        for name, rows in simulated.items()
    }
    return renamed | {"users": renamed["users"].with_columns(id=PREFIX + pl.col("id"))}


@cache
def graph(seed=1):
    return snapshot_from(tables(seed))


def task_of(name):
    if name != "camp":
        return tasks.get(name)
    rows = tables()["labels"].select("label", "split", "group", id="user_id")
    return Labels("camp", "user", ["bot", "human"], rows)


def exported(folder, task, name):
    """A new model's card, and its file."""
    known = task.models.setting_names([name])
    plan = Plan(name, settings={key: value for key, value in QUICK.items() if key in known})
    card, predictor = train(task, graph(), plan)
    card |= {"request": {"scope": f"{PREFIX}1"}, "skipped": {"other": f"{PREFIX}1"}}
    card["data"] |= {"groups": [f"{PREFIX}1"]} if "groups" in card["data"] else {}
    store = Store(str(folder))
    exchange.export_model(
        store, graph(), Registry(store).save(card, predictor.dump()), folder / "m"
    )
    return card, folder / "m"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return exported(tmp_path_factory.mktemp("store"), tasks.get("bots"), "graph-gbt")[1]


def every_model():
    for task in ("bots", "camp", "engagement", "popularity"):
        for name in (Labels("camp") if task == "camp" else tasks.get(task)).models.names():
            is_usual = (task, name) in {("bots", "stack"), ("camp", "linear")}
            yield pytest.param(task, name, marks=() if is_usual else pytest.mark.slow)


@pytest.mark.parametrize(("task", "name"), list(every_model()))
def test_a_model_travels_without_any_id_or_says_why_not(tmp_path, task, name):
    task = task_of(task)
    if tie := task.models.kind(name).tie:
        with pytest.raises(Problem, match=f"cannot go to another study, since {tie}") as refusal:
            exported(tmp_path, task, name)
        other = "forest" if task.name == "camp" else "graph-gbt"
        assert f"`flockgraph train {task.name} --model {other}`" in str(refusal.value)
        assert (task.name, name) != ("bots", "stack")
        return
    card, path = exported(tmp_path, task, name)
    with zipfile.ZipFile(path) as archive:
        unpacked = b"".join(map(archive.read, archive.namelist()))
    ids = [id.encode() for id in graph().user_ids]
    assert all(id.startswith(PREFIX.encode()) for id in ids)
    assert PREFIX.encode() not in unpacked
    assert not any(hashlib.sha256(id).hexdigest()[:16].encode() in unpacked for id in ids)

    arrived, _ = exchange.import_model(graph(seed=2), path)
    assert arrived["id"] != card["id"]
    assert arrived["metrics"] == card["metrics"]


def test_import_says_what_is_lacking_and_what_is_unlike(file):
    alike, files = exchange.import_model(graph(seed=2), file)
    assert max(row["distance"] for row in alike["imported"]["drift"]) < exchange.FAR
    is_bot = graph(2).tables.nodes["User"]["label"].eq_missing("bot").to_numpy()
    scores = tasks.get("bots").restore(alike, files).scores(graph(2), np.arange(len(is_bot)))
    assert np.nanmean(scores[is_bot]) > np.nanmean(scores[~is_bot])

    users = tables(2)["users"].drop("favourites_count")
    users = users.with_columns(pl.col("followers_count") + 10**6)
    other, _ = exchange.import_model(snapshot_from(tables(2) | {"users": users}), file)
    assert "favourites" in other["imported"]["lacking"]
    assert "favourites" not in alike["imported"]["lacking"]
    assert "favourites, " in other["notes"][1]
    followers = next(row for row in other["imported"]["drift"] if row["input"] == "followers")
    assert followers["distance"] > 0.9
    assert followers["trained"] < 10**6 < followers["here"]


def test_distance_is_that_of_kolmogorov_and_smirnov():
    trained = {"x": drift.Distribution.of(np.arange(1000.0))}
    _, (shifted,) = drift.compare(trained, {"x": np.arange(1000.0) + 300})
    assert shifted["distance"] == pytest.approx(0.3, abs=0.002)


def test_a_graph_without_accounts_is_told_so(file):
    with pytest.raises(NotReady, match="has no accounts that the model can score"):
        exchange.import_model(snapshot_from({"tweets": tables()["tweets"]}), file)


def altered(file, path, change=lambda manifest: None, **members):
    with zipfile.ZipFile(file) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(contents["model.json"])
    change(manifest)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (contents | {"model.json": json.dumps(manifest)} | members).items():
            archive.writestr(name, data)
    return path


def renamed(name):
    return lambda m: m.update(json.loads(json.dumps(m).replace("graph-gbt", name)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format=2, card=None), "newer flockgraph"),
        (lambda m: m.update(model_format=99), "newer flockgraph"),
        (renamed("theirs"), "not on this host"),
        (renamed("belief-propagation"), "cannot go to another study"),
        (lambda m: m["card"].update(task="../tokens"), "damaged"),
        (lambda m: m["card"].update(trained_at="soon"), "damaged|not a"),
        (lambda m: m["card"].update(metrics={}), "damaged"),
        (lambda m: m["card"]["data"].pop("until"), "damaged"),
        (lambda m: m["inputs"].update(unknown=[[1], [1]]), "damaged"),
    ],
)
def test_a_wrong_manifest_is_refused(file, tmp_path, change, message):
    with pytest.raises(Problem, match=message):
        exchange.import_model(graph(), altered(file, tmp_path / "m", change))


@pytest.mark.parametrize(
    "name", ["files/../../tokens", "files/card.json", "/etc/x", "files/model/fits/0.txt"]
)
def test_a_wrong_member_is_refused(file, tmp_path, name):
    with pytest.raises(Problem, match="damaged or no model"):
        exchange.import_model(graph(), altered(file, tmp_path / "m", **{name: b"\xff"}))


def test_a_file_cannot_name_an_encoder_to_fetch(file, tmp_path):
    path = altered(file, tmp_path / "m", **{"files/text/embedder.json": b'"TunedBert"'})
    with pytest.raises(Problem, match="with an encoder"):
        exchange.import_model(graph(), path)


def test_damaged_and_oversized_files_are_refused(file, tmp_path, monkeypatch):
    data, path = file.read_bytes(), tmp_path / "m"
    for damaged in (b"", b"id,label\n", data[:-99], data[:300] + b"?" * 9 + data[309:]):
        path.write_bytes(damaged)
        with pytest.raises(Problem, match="damaged or no model"):
            exchange.import_model(graph(), path)
    monkeypatch.setattr(model_file, "MAX_BYTES", 1 << 20)
    with pytest.raises(TooLarge, match="may hold 1 MB"):
        exchange.import_model(graph(), altered(file, path, **{"files/zeros": bytes(2 << 20)}))
