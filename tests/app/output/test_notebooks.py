"""The import package, against a running study with a simulated network."""

import json
import re
import runpy
import shutil
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
import torch

import flockgraph
from graph.ingest.batch import Batch
from graph.ingest.simulate import simulate
from graph.ingest.writer import write
from graph.query import saved
from graph.query.export.privacy import Privacy
from graph.results.written_back import write_node_values
from ml.core.plan import Plan
from ml.link.gnn.bundle import write_bundle
from ml.link.splits import split
from tests.app.output.support import KEY, ODD, T1, T3, WORLD, A, B, C
from tests.graphs import snapshot_of, when
from tests.support import ROOT, empty

EXAMPLE = ROOT / "examples" / "outside_scores.py"


@pytest.fixture(scope="module")
def tables():
    return simulate(users=120, engagements=2_500, seed=4, impressions=False)


@pytest.fixture(scope="module")
def study(cli, server, tables):
    empty(server)
    shutil.rmtree(cli.home / "store" / "models", ignore_errors=True)
    write(server, Batch(tables))
    write(server, WORLD)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FLOCKGRAPH_HOME", str(cli.home))
        with flockgraph.connect() as study:
            yield study


@pytest.fixture(scope="module")
def remote(study, api):
    token = api["reader"].headers["Authorization"].removeprefix("Bearer ")
    with flockgraph.connect(url=f"{study.url}/", token=token) as remote:
        yield remote


def test_importing_brings_nothing_else():
    code = """
import sys, flockgraph
print({'pandas', 'httpx', 'torch', 'py2neo'} & set(sys.modules), end=' ')
flockgraph.connect, flockgraph.User
print({'app', 'workers', 'ml', 'graph', 'torch'} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set() set()\n"


def test_queries_are_frames(study, remote):
    query = """
        MATCH (u:User) WHERE u.id IN $ids
        RETURN u.id AS id, u.name AS name, u.followers_count AS followers ORDER BY id
    """
    found = study.query(query, ids=pd.Series([A, B]))
    assert found.to_dict("list") == {"id": [A, B], "name": [ODD, None], "followers": [7, None]}
    pd.testing.assert_frame_equal(remote.query(query, ids=[A, B]), found)
    times = study.query("MATCH (t:Tweet {id: $id}) RETURN t.created_at AS at", id=T3)
    assert times["at"].tolist() == [when(20)]

    many = "UNWIND range(1, 10001) AS n RETURN n"
    assert len(study.query(many)) == 10_001
    with pytest.raises(flockgraph.Error, match="cut off after 10,000 rows"):
        remote.query(many)
    for connection in (study, remote):
        with pytest.raises(flockgraph.Error, match="read"):
            connection.query("CREATE (:User {id: 'new'})")


def test_saved_queries_are_frames(server, remote):
    cypher = "MATCH (u:User {id: $name}) RETURN u.screen_name AS handle"
    saved.save(server, "handle", saved.Definition(cypher=cypher))
    assert "handle" in remote.saved_queries()["name"].tolist()
    assert remote.saved("handle", name=B).to_dict("list") == {"handle": ["user_b"]}


def test_objects(study, remote):
    user = study.user("@User_A")
    assert (user.id, user.name, user.verified) == (A, ODD, True)
    assert {follower.id for follower in user.followers} == {B, C}
    reply = study.tweet(int(T3))
    assert (reply.author.screen_name, [tag.tag for tag in reply.hashtags]) == ("user_b", ["sun"])
    assert [tweet.id for tweet in reply.reply_to] == [T1]
    assert study.users.where(screen_name="user_b").first().label == "bot"
    with pytest.raises(flockgraph.Error, match="no user"):
        study.user("nobody")
    with pytest.raises(flockgraph.Error, match="need Bolt"):
        remote.user(A)


def test_an_export_takes_its_options_as_keywords(study, tmp_path):
    written = study.export(tmp_path / "n.csv", network="follow", min_weight=1, ids_only=True)
    assert written["rows"] == len(pd.read_csv(tmp_path / "n.csv")) > 0


def test_every_operation_is_a_method(study, remote, api, tmp_path):
    assert {"find", "forget", "train_bots", "collect_status"} < set(dir(remote))
    assert remote.get_user("@user_b")["id"] == B
    assert len(remote.find(q="user", limit=2)["users"]) == 2
    with pytest.raises(flockgraph.Error, match="role writer"):
        remote.analyze_network()
    with pytest.raises(flockgraph.Error, match="role admin"):
        remote.export(tmp_path / "n.csv", network="follow")
    with pytest.raises(flockgraph.Error, match="takes id"):
        remote.get_user()
    assert not hasattr(remote, "dance")

    token = api["admin"].headers["Authorization"].removeprefix("Bearer ")
    with flockgraph.connect(url=study.url, token=token) as admin:
        written = admin.export(tmp_path / "follows.csv", table="follows")
        assert written["rows"] == len(pd.read_csv(tmp_path / "follows.csv")) > 0
        assert admin.ingest(tmp_path / "follows.csv", dry_run=True)["records"] == written["rows"]
        assert admin.analyze_network(network="follow")["users"] > 100
        with pytest.raises(flockgraph.Error, match="train bots"):
            admin.score_bots()


def test_failures_to_connect(study, monkeypatch, tmp_path):
    with pytest.raises(flockgraph.Error, match="token is not known"):
        flockgraph.connect(url=study.url, token="fg_wrong")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    with pytest.raises(flockgraph.Error, match="no study 'typo'"):
        flockgraph.connect("typo")
    assert list(tmp_path.iterdir()) == []


def test_predictions_and_bot_scores(study, remote, server, cli, tables):
    with pytest.raises(flockgraph.Error, match="train engagement"):
        study.predict([(A, T1)])
    model = json.loads(cli("train", "engagement", "--model", "recent-popularity", "--json").stdout)
    pairs = pd.DataFrame(tables["engagements"][:1500].to_dict(as_series=False))[::-1]
    found = remote.predict(pairs)
    keys = ["user_id", "tweet_id", "at"]
    pd.testing.assert_frame_equal(found[keys], pairs[keys], check_dtype=False)
    assert found.attrs == {"model": model["id"], "calibrated": False}
    assert found["like"].between(0, 1).all()
    assert study.predict([("nobody", T1)])["cold_start"].tolist() == [True]
    assert len(study.recommendations(pairs["user_id"][0], limit=3)) == 3
    with pytest.raises(flockgraph.Error, match="floats"):
        study.predict([(float(A), T1)])

    write_node_values(server, pl.DataFrame({"user_id": [B, A], "bot_score": [0.9, 0.1]}))
    assert remote.bot_scores().to_numpy().tolist() == [[A, "user_a", 0.1], [B, "user_b", 0.9]]


@pytest.mark.slow
def test_the_example_is_scored_on_the_rows_of_its_export(study, cli, tmp_path):
    export, scores, rows = (tmp_path / name for name in ("g.safetensors", "s.csv", "r.csv"))
    done = cli("export", "--out", export, "--seed", 3, "--json")
    assert not re.search("warning|leaked", done.stderr, re.IGNORECASE)  # From torch, at the exit.
    written = json.loads(done.stdout)
    runpy.run_path(EXAMPLE)["main"](export, scores)
    judged = cli("evaluate", "--seed", 3, "--predictions", scores, "--rows", rows, "--json")
    found = json.loads(judged.stdout)
    assert list(written["splits"].values()) == list(found["data"]["rows"].values())
    mrr = {name: model["test"]["overall"]["mrr"] for name, model in found["models"].items()}
    assert mrr["outside"] > 2 * mrr["prior"]

    data, wanted = flockgraph.read_graph(export), pd.read_csv(rows, dtype={1: str, 2: str})
    wanted["at"] = pd.to_datetime(wanted["at"], format="ISO8601")
    ours = flockgraph.split_rows(data)
    pd.testing.assert_frame_equal(ours, wanted[ours.columns], check_dtype=False)
    labels = torch.tensor(wanted[data.actions].to_numpy(float), dtype=torch.float32)
    torch.testing.assert_close(data.splits["test"]["edge_label"], labels, equal_nan=True)


def edges_of(data, edge_type):
    sources, targets = (data[edge_type[end]].ids for end in (0, 2))
    return {(sources[a], targets[b]) for a, b in data[edge_type].edge_index.T.tolist()}


def test_the_graph_ends_before_the_test(study, server, tables, tmp_path):
    write_bundle(server, snapshot_of(server), Plan(), Privacy(), tmp_path / "g")
    data, whole = (flockgraph.read_graph(tmp_path / "g", whole=whole) for whole in (False, True))
    assert data.validate()
    liked = ("user", "liked", "tweet")
    likes = tables["engagements"].filter(action="like")
    assert edges_of(whole, liked) > set(likes.select("user_id", "tweet_id").rows())
    later = likes.filter(pl.col("at").dt.epoch("ms") >= data.starts["test"])
    hidden = edges_of(whole, liked) - edges_of(data, liked)
    assert hidden == set(later.select("user_id", "tweet_id").rows()) != set()
    retweeted = ("user", "retweeted", "tweet")
    assert (C, T3) in edges_of(whole, retweeted) - edges_of(data, retweeted)  # It has no time.
    assert (C, A) in edges_of(data, ("user", "follows", "user"))
    user = data["user"].ids.index
    assert (data["user"].y[user(B)], data["user"].y[user(A)]) == (1, -1)
    assert data["user"].test_mask[user(C)]
    assert data["tweet"].author[data["tweet"].ids.index(T3)] == user(B)


def test_a_scope_keeps_its_negatives_also_under_pseudonyms(study, server, tmp_path):
    snapshot, privacy = snapshot_of(server), Privacy(pseudonymize=True, key=KEY)
    plan = Plan(scope=snapshot.users(snapshot.user_ids[::4]))
    write_bundle(server, snapshot, plan, privacy, tmp_path / "g")
    data = flockgraph.read_graph(tmp_path / "g", whole=True)
    assert data["tweet"].num_nodes < len(snapshot.tweet_ids)
    assert data["user"].ids == sorted(data["user"].ids)
    wanted = privacy.frame(split(snapshot, plan).test().pairs.named(snapshot))
    assert (
        flockgraph.split_rows(data).to_numpy()[:, :2].tolist() == wanted[:, :2].to_numpy().tolist()
    )
    test_times = split(snapshot, plan).test().pairs.at
    assert (data.splits["test"]["edge_label_time"].numpy() == test_times + privacy.offset).all()
    assert 0 <= test_times.min() + privacy.offset - data.starts["test"] < 30 * 86_400_000
    for label in ("user", "tweet"):
        _, alike = data[label].x.nan_to_num(-1).unique(dim=0, return_counts=True)
        assert alike.min() >= 5
        assert len(alike) > 3
    assert (data["tweet"].author[data.splits["test"]["edge_label_index"][1]] >= 0).all()


def test_a_slice_cuts_a_subgraph(study, tmp_path):
    study.export(tmp_path / "g.safetensors", hashtags=["sun"], since="2020-01-01")
    assert set(flockgraph.read_graph(tmp_path / "g.safetensors")["tweet"].ids) == {T3, T1}
