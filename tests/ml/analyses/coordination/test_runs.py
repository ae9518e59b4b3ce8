"""Both analyses as users call them, and what they leave on the graph."""

import json

import polars as pl
import pytest

from graph.core.lookups import social_counts
from graph.results import coordination
from graph.snapshot.cache import graph_state
from graph.state import jobs
from ml.analyses.coordination.search import Search
from tests.graphs import DAY, dump, put, snapshot_of, values
from tests.support import eventually
from workers.operations.analyze.coordination import start_coordination
from workers.operations.core import Context

# Ids as Bluesky's, whose posts name their author.
A, B, C, LEADER = (f"did:example:user_{name}" for name in "abcd")
RUNS = "/coordination/runs"


@pytest.fixture
def ring(db):
    """A and B act 5 s apart and C 30 s later, on six days. A and B also reply, with one text."""
    retweets, tweets = [], []
    for day in range(6):
        post, at = f"at://{LEADER}/{day}", day * DAY + 600
        tweets.append({"id": post, "author_id": LEADER, "created_at": at - 60, "text": "=news"})
        retweets += [(user, post, "retweet", at + lag) for user, lag in ((A, 0), (B, 5), (C, 35))]
        tweets += [
            {"id": f"at://{user}/{day}", "author_id": user, "created_at": at + 9000}
            | {"reply_to_id": post, "text": f"w{day} x{day} y{day} z{day}", "client": "IFTTT"}
            for user in (A, B)
        ]
    put(db, tweets=tweets, engagements=retweets, users=[{"id": A, "screen_name": "user_a"}])
    return db


def search_here(db, **options):
    with jobs.here(db, coordination.TASK, Search(**options).model_dump()) as job:
        job.result = start_coordination.run(Context(db=db, job=job), Search(**options))
    return job.id


def finished(api, response):
    assert response.status_code == 202, response.text
    path = f"/jobs/{response.json()['id']}"
    eventually(lambda: api["reader"].get(path).json()["state"] in jobs.FINISHED, 300)
    return api["reader"].get(path).json()["result"]["run"]


@pytest.mark.slow
def test_commands(ring, cli, tmp_path):
    before, state = dump(ring), graph_state(ring)
    run = json.loads(cli("analyze", "coordination", "--json", "--out", tmp_path / "e.csv").stdout)
    assert [member["user_id"] for member in run["largest_groups"][0]["members"]] == [A, B, C]
    edges = pl.read_csv(tmp_path / "e.csv")
    assert edges.select("source", "target", "kind", "weight").rows() == [
        *((A, B, kind, 6) for kind in ("reply", "retweet", "text")),
        (A, C, "retweet", 6),
        (B, C, "retweet", 6),
    ]
    assert edges["expected"].max() < 1
    assert graph_state(ring) == state

    assert "user_a" in cli("analyze", "coordination", "show", "--group", 1).stdout
    assert f"at://{B}/5" in cli("analyze", "coordination", "evidence", A, B).stdout
    assert "--window 60s --min-weight 2" in cli("analyze", "coordination", "runs").stdout
    cli("analyze", "coordination", "remove", run["id"])
    unstored = json.loads(cli("analyze", "coordination", "--json", "--no-write").stdout)
    assert unstored == run | {"id": None, "created_at": None}
    assert dump(ring) == before

    shown = cli("analyze", "anomalies", "--out", tmp_path / "a.csv").stdout
    assert "1.00 (n=6)" in shown
    found = pl.read_csv(tmp_path / "a.csv")
    columns = ("rank", "user_id", "automation", "clockwork", "clockwork_observations")
    assert found.select(columns).rows() == [(1, A, 1, None, 11), (2, B, 1, None, 11)]


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [("--kind", "like", "--kind is not valid"), ("--window", "soon", "not a length of time")],
)
def test_bad_options_are_named(cli, option, value, cause):
    assert cause in cli.fails("analyze", "coordination", option, value)


def test_routes(ring, api):
    reader, writer = api["reader"], api["writer"]
    assert reader.get(f"{RUNS}/latest").status_code == 409
    assert reader.get("/anomalies").status_code == 409
    assert reader.post(RUNS, json={}).status_code == 403
    for bad in ({"window": -1}, {"kinds": []}, {"since": "2024-02-01", "until": "2024-01-01"}):
        assert writer.post(RUNS, json=bad).status_code == 400

    run_id = finished(api, writer.post(RUNS, json={"window": "1m"}))
    run = f"{RUNS}/{run_id}"
    assert reader.get(RUNS).json()["runs"] == [reader.get(run).json()]
    assert reader.get(f"{run}/groups").json()["groups"][0]["kinds"] == ["reply", "retweet", "text"]
    cut = [reader.get(f"{run}/{part}?limit=1").json()["truncated"] for part in ("groups", "edges")]
    assert cut == [False, True]
    page = reader.get(f"{run}/groups/1", params={"offset": 2}).json()["members"]
    assert page == [{"user_id": C, "screen_name": None, "weight": 12}]
    for asked in ({"user_id": C}, {"offset": 3}, {"group": 1, "offset": 3, "limit": 2}):
        edges = reader.get(f"{run}/edges", params=asked).json()["edges"]
        assert [(edge["source"], edge["target"]) for edge in edges] == [(A, C), (B, C)]

    def evidence():
        asked = {"source": B, "target": A, "limit": 1}
        found = reader.get(f"{run}/evidence", params=asked).json()["edges"]
        return found if all(edge["total"] == 6 for edge in found) else None

    reply, retweet, _ = (edge["matches"] for edge in eventually(evidence, 30))
    assert [(match["item"], match["seconds_apart"]) for match in retweet] == [
        (f"at://{LEADER}/0", 5)
    ]
    assert reply[0]["source"]["tweet_id"] == f"at://{B}/0"

    finished(api, writer.post("/anomalies"))
    second = reader.get("/anomalies", params={"offset": 1}).json()["accounts"]
    assert second == [reader.get(f"/users/{B}/anomalies").json()]
    assert second[0]["signs"]["no_sleep"] == {"value": None, "observations": 12}

    absent = (f"{run}/groups/2", f"{run}/evidence?source=x&target=y", f"/users/{C}/anomalies")
    assert [reader.get(path).status_code for path in absent] == [404] * 3
    assert reader.delete(run).status_code == 403

    # The runs stay, with nothing of a deleted user.
    put(ring, deletes=[("user", B), ("user", LEADER)])
    kept = "MATCH (n:CoordinationRun|CoordinationGroup|AnomalyRun|Job) RETURN properties(n)"
    edges = "MATCH (u)-[e:COORDINATED_WITH|MEMBER_OF|RANKED_IN]-() RETURN u.id, properties(e)"
    left = str(values(ring, kept) + values(ring, edges))
    assert (A in left, B in left, LEADER in left) == (True, False, False)
    assert len(coordination.edge_columns(ring, run_id)["source"]) == 1
    assert writer.delete(run).json()["id"] == run_id
    assert reader.get(run).status_code == 404


def test_runs_stand_side_by_side_and_a_repeat_replaces(ring):
    counts, state = social_counts(ring), snapshot_of(ring).state
    plain = {"kinds": ["retweet", "link"], "discount": False}
    short = search_here(ring, window=10, **plain)
    search_here(ring, window=60, **plain)
    again = search_here(ring, window="1m", kinds=["link", "retweet"], discount=False)
    assert [run["id"] for run in coordination.runs(ring)] == [again, short]
    query = """
        MATCH ()-[e:COORDINATED_WITH]->() MATCH (j:Job {id: e.run})
        RETURN j.id, count(e), count(e.expected) ORDER BY count(e)
    """
    assert values(ring, query) == [(short, 1, 0), (again, 3, 0)]
    assert values(ring, "MATCH (g:CoordinationGroup) RETURN count(g)") == [(2,)]
    assert (social_counts(ring), graph_state(ring)) == (counts, state)


@pytest.mark.parametrize("ending", [jobs.Cancelled("Cancelled."), SystemExit()])
def test_a_run_that_stops_midway_never_shows(ring, monkeypatch, ending):
    steps = []

    def report(job, step):
        steps.append(step)
        if steps.count("Writing to the graph") == 3:
            raise ending

    with monkeypatch.context() as patch, pytest.raises(type(ending)):
        patch.setattr(jobs.Run, "report", report)
        search_here(ring, discount=False)
    assert coordination.runs(ring) == []
    # What a killed job could not clear away, the next one does.
    groups = "MATCH (g:CoordinationGroup) RETURN g.run"
    assert len(values(ring, groups)) == isinstance(ending, SystemExit)
    later = search_here(ring, discount=False, window=10)
    assert values(ring, groups) == [(later,)]
