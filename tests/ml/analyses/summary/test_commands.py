"""`analyze summary`, `analyze methods` and their REST calls."""

import json
import threading

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from app.output.methods import _escaped
from app.web import live_summary
from app.web.live_summary import LiveSummary
from graph.ingest.batch import Batch
from graph.ingest.simulate import simulate
from graph.ingest.writer import write
from graph.snapshot.live import LiveSnapshot
from graph.state import jobs
from graph.state.store import Store
from tests.graphs import put
from tests.support import empty, eventually


def renewed(get):
    def fresh():
        reply = get()
        return not reply["stale"] and reply["summary"]

    return eventually(fresh, 120)


def test_the_command_and_rest_agree(cli, db, api):
    def get():
        return api["reader"].get("/summary").json()

    assert renewed(get)["timeline"]["at"] == []
    put(
        db,
        tweets=[{"id": "1", "author_id": "a", "created_at": 0, "collected": True}],
        tags=[("1", "\x1b[2J")],
        engagements=[("b", "1", "like", 60)],
        labels=[("b", "bot")],
    )
    text = cli("analyze", "summary").stdout
    assert "Bots against humans, by labels" in text
    assert "\\x1b[2j" in text
    made = json.loads(cli("analyze", "summary", "--json").stdout)
    assert made["timeline"]["like"] == [0, 1]
    assert get() == {"summary": made, "stale": False, "refreshing": False}


def test_the_last_summary_is_served_while_a_new_one_is_made(db, tmp_path, monkeypatch):
    live, go = LiveSummary(db, Store(str(tmp_path)), LiveSnapshot(db)), threading.Event()
    put(db, follows=[("a", "b")])
    first = renewed(live.get)

    renew = live_summary.renew
    monkeypatch.setattr(live_summary, "renew", lambda *given: go.wait() and renew(*given))
    monkeypatch.setattr(live_summary, "REST", 0)
    with jobs.here(db, "score-bots", {}):
        db.write("MATCH (u:User) SET u.bot_score = 0.9")
    try:
        waiting = eventually(lambda: (reply := live.get())["refreshing"] and reply, 120)
    finally:
        go.set()
    assert waiting == {"summary": first, "stale": True, "refreshing": True}
    assert renewed(live.get)["bots"]["groups"]["bot"]["accounts"] == 2

    empty(db)
    other = live.get()["summary"]
    assert other is None or other["counts"]["User"] == 0
    renewed(live.get)


def test_methods_state_what_a_paper_needs(cli, db, api, tmp_path):
    def post(id, retweets, **more):
        counts = {"retweet_count": retweets, "like_count": 0, "reply_count": 0, "quote_count": 0}
        at = "2024-01-01T00:00:00Z"
        return {"id": id, "author_id": "7", "text": "x", "created_at": at} | {
            "public_metrics": counts,
            **more,
        }

    page = {
        "data": [post("1", 8, referenced_tweets=[{"type": "quoted", "id": "2"}])],
        "includes": {"tweets": [post("2", 1)]},
        "__twarc": {
            "url": "https://api.twitter.com/2/tweets/search/all?query=%3Cb%3Esun%20%7C%20rain",
            "retrieved_at": "2024-01-02T00:00:00+00:00",
        },
    }
    (tmp_path / "search.jsonl").write_text(f"{json.dumps(page)}\n{{broken\n")
    cli("load", tmp_path / "search.jsonl", cwd=tmp_path)
    put(db, engagements=[(user, tweet, "retweet", 5) for user in "ab" for tweet in "12"])
    for task, parameters in (
        ("collect-bluesky", {"words": ["sun"]}),
        ("analyze-network", {"seed": 7}),
    ):
        for kept in (4, 5):
            with jobs.here(db, task, parameters) as job:
                job.result = {"kept": kept, "top": ["user_a"]}
    db.write(
        "CREATE (:Cursor {id: 'bluesky', gaps: ['2024-01-01T00:00:00Z/2024-01-03T00:00:00Z']})"
    )

    cli("analyze", "methods", "--out", tmp_path / "methods.json")
    found = json.loads((tmp_path / "methods.json").read_text())
    (source,) = found["sources"]
    assert (source["name"], source["query"]) == ("search.jsonl", "<b>sun | rain")
    assert (source["crawled_at"], source["finished"]) == ("2024-01-02T00:00:00Z", True)
    assert (found["records"], found["rejected"]) == (2, 1)
    assert found["tweets"] == {"hits": 1, "context": 1, "stubs": 0}
    # Tweet 2 has two retweets in the graph, but had one when it was counted.
    retweets = {"count": "retweets", "nodes": 2, "public": 9, "observed": 3, "share": 1 / 3}
    assert retweets in found["coverage"]
    assert [job["parameters"] for job in found["collections"]] == 2 * [{"words": ["sun"]}]
    assert [gap["until"] for gap in found["gaps"]] == ["2024-01-03T00:00:00Z"]
    assert [(j["parameters"], j["result"]) for j in found["analyses"]] == [
        ({"seed": 7}, {"kept": 5})
    ]
    assert list(found["versions"])[:3] == ["flockgraph", "Python", "Neo4j"]

    assert api["reader"].get("/methods").json() | {"made_at": found["made_at"]} == found
    text = api["reader"].get("/methods", params={"format": "markdown"}).text
    assert r"| search.jsonl | \<b\>sun \| rain | 2024-01-02T00:00:00Z |" in text
    assert "| retweets | 2 | 9 | 3 | 33.3% |" in text
    assert "seed = 7" in text
    assert str(tmp_path) not in text


def test_methods_state_each_model(cli, db, api):
    write(db, Batch(simulate(users=60)))
    card = json.loads(
        cli("train", "engagement", "--model", "prior", "--seed", 12345, "--json").stdout
    )
    (model,) = api["reader"].get("/methods").json()["models"]
    assert (model["id"], model["seed"], model["active"]) == (card["id"], 12345, True)
    assert model["metrics"]["test"] == card["metrics"]["test"]["prior"]
    text = api["reader"].get("/methods", params={"format": "markdown"}).text
    assert "| seed | 12345 |" in text
    assert f"rce {model['metrics']['test']['overall']['rce']:.3f}" in text


@given(st.text("ab_*`|\\<>[]()!&;#~ é", min_size=1).map(str.strip).filter(bool))
def test_any_text_stays_text_in_a_markdown_table(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    cells = [t for t in tokens.parse(f"| {_escaped(text)} |\n| --- |") if t.type == "inline"]
    assert [(part.type, part.content) for part in cells[0].children] == [("text", text)]
