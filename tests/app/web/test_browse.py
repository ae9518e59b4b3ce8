"""Users, tweets and search over REST, on a graph small enough to check by eye."""

from datetime import datetime
from urllib.parse import quote

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.core.clock import parse_span, to_millis
from graph.core.errors import Problem
from graph.query.browse.search import search
from graph.query.browse.timeline import MAX_STEPS, timeline
from tests.app.web.support import ARABIC, EMOJI, JAPANESE, SLASHED
from tests.graphs import put, snapshot_of
from tests.support import empty

HOUR = 3600


def tweet(id, author, at, text, **more):
    return {"id": id, "author_id": author, "created_at": at, "text": text, **more}


@pytest.fixture(scope="module")
def snapshot(server):
    empty(server)
    put(
        server,
        users=[
            {"id": "a", "screen_name": "Sun", "name": "Émile", "followers_count": 90},
            {"id": "b", "screen_name": "sunday", "description": "Rain and WIND"},
            {"id": "c", "screen_name": "moon", "description": "not the sun"},
        ],
        tweets=[
            tweet(SLASHED, "a", 0, f"Solar storage (cheap) {EMOJI}"),
            tweet("r1", "b", HOUR, ARABIC, reply_to_id=SLASHED),
            tweet("r2", "c", 2 * HOUR, JAPANESE, reply_to_id=SLASHED),
            tweet("r3", "a", 3 * HOUR, "storage of solar power", reply_to_id="r1"),
            tweet("q1", "c", 4 * HOUR, "see this", quote_of_id=SLASHED),
            tweet("loop1", "d", 0, "one", reply_to_id="loop2"),
            tweet("loop2", "d", 0, "two", reply_to_id="loop1"),
        ],
        tags=[(SLASHED, "Energy")],
        follows=[("b", "a"), ("c", "b"), ("d", "b")],
        engagements=[
            ("b", SLASHED, "like", 60),
            ("c", SLASHED, "retweet", 30),
            ("d", SLASHED, "like"),
            ("e", SLASHED, "shown", 5),
        ],
    )
    return snapshot_of(server)


@pytest.fixture
def get(api, snapshot):
    def get(path, **parameters):
        reply = api["reader"].get(path, params=parameters)
        assert reply.status_code == 200, reply.text
        return reply.json()

    return get


ROOT = f"/tweets/{quote(SLASHED, safe=':/')}"


def ids(cards):
    return [card["id"] for card in cards]


def test_a_profile_has_public_and_observed_counts(get):
    user = get("/users/a")
    assert (user["screen_name"], user["followers_count"]) == ("Sun", 90)
    counted = {name: n for name, n in user["observed"].items() if n}
    assert counted == {"followers": 1, "tweets": 2, "reply": 1}
    assert get("/users/e").keys() == {"id", "observed"}


def test_a_tweet_whose_id_has_slashes(get):
    found = get(ROOT)
    assert (found["id"], found["author"]["id"], found["hashtags"]) == (SLASHED, "a", ["energy"])
    assert found["observed"] == {"like": 2, "retweet": 1, "reply": 2, "quote": 1, "shown": 1}
    assert get("/tweets/r3")["reply_to_id"] == "r1"


@pytest.mark.parametrize("path", ["/users/x", "/users/x/activity", "/tweets/a", "/tweets/a/spread"])
def test_unknown_ids(api, snapshot, path):
    reply = api["reader"].get(path)
    assert (reply.status_code, "with the id" in reply.json()["detail"]) == (404, True)


@pytest.mark.parametrize(
    ("typed", "users", "tweets"),
    [
        ("@SUN", ["a", "b", "c"], []),
        ("https://x.com/moon?lang=en", ["c"], []),
        ("twitter.com/moon/status/q1/photo/1", [], ["q1"]),
        ("wind rain", ["b"], []),
        ("e\u0301mile", ["a"], []),
        (SLASHED, [], [SLASHED]),
        ("solar STORAGE", [], [SLASHED, "r3"]),
        ('"solar storage"', [], [SLASHED]),
        ("(cheap", [], [SLASHED]),
        (".*", [], []),
        ("#energy", [], [SLASHED]),
        ("الصحراء", [], ["r1"]),
        ("東京", [], ["r2"]),
        ("🎉", [], [SLASHED]),
        (" ", [], []),
    ],
)
def test_search(get, typed, users, tweets):
    found = get("/search", q=typed)
    assert (ids(found["users"]), ids(found["tweets"])) == (users, tweets)


def test_search_pages(get):
    found = get("/search", q="sun", limit=1, offset=1)
    assert (ids(found["users"]), found["total"]["users"]) == (["b"], 3)


@given(st.text())
def test_any_text_can_be_searched_for(snapshot, text):
    try:
        found = search(snapshot, text, 10)
    except Problem as error:
        assert "words" in str(error)
    else:
        assert len(found["tweets"]) == found["total"]["tweets"]


def test_activity_counts_a_reply_once(get):
    found = get("/users/a/activity")
    totals = {name: sum(counts) for name, counts in found["timeline"]["counts"].items()}
    assert totals == {"post": 1, "reply": 1}
    # The graph starts on a Monday at midnight.
    assert np.argwhere(found["week"]).tolist() == [[0, 0], [0, 3]]
    assert (ids(found["tweets"]), found["hashtags"]) == (["r3", SLASHED], {"energy": 1})
    assert get("/users/d/activity")["engagements"][-1]["at"] is None


def test_neighbourhood(get):
    found = get("/users/a/neighbourhood")
    lists = [found[name] for name in ("engages_with", "engaged_by", "following", "followers")]
    assert lists == [["b"], ["c", "b", "d"], [], ["b"]]
    follow = {"source": "c", "target": "b", "kind": "follow", "weight": 1}
    assert follow | {"start": None, "end": None} in found["ties"]
    assert ids(get("/users/a/neighbourhood", limit=1)["users"]) == ["a", "b", "c"]


def test_thread(get):
    found = get(f"{ROOT}/thread")
    assert [(r["id"], r["depth"]) for r in found["replies"]] == [("r1", 1), ("r3", 2), ("r2", 1)]
    assert (ids(found["quotes"]), found["truncated"]) == (["q1"], False)
    assert ids(get("/tweets/r3/thread")["above"]) == [SLASHED, "r1"]
    assert ids(get("/tweets/q1/thread")["quoted"]) == [SLASHED]
    cut = get(f"{ROOT}/thread", limit=2)
    assert (ids(cut["replies"]), cut["truncated"]) == (["r1", "r2"], True)
    loop = get("/tweets/loop1/thread")
    assert (ids(loop["above"]), loop["replies"]) == (["loop2"], [])


def test_spread(get):
    found = get(f"{ROOT}/spread")
    assert (found["engagers"], found["following_author"], found["undated"]) == (3, 1, 1)
    assert [act["user"]["id"] for act in found["first"]] == list("cbbccd")
    assert (found["timeline"]["step"], found["timeline"]["at"][0]) == (
        "10m",
        "2024-01-01T00:00:00Z",
    )


@given(st.lists(st.integers(0, 4 * 10**12), min_size=1))
def test_a_timeline_puts_each_event_in_its_step(times):
    found = timeline({"like": np.array(times)})
    starts, step = [to_millis(datetime.fromisoformat(at)) for at in found["at"]], found["step"]
    expected = [sum(0 <= at - start < parse_span(step) for at in times) for start in starts]
    assert found["counts"]["like"] == expected
    assert (sum(expected), len(starts) <= MAX_STEPS + 1) == (len(times), True)


def test_a_timeline_from_the_first_year_to_the_last():
    ends = [to_millis(datetime.fromisoformat(f"{year}-01-02T00:00Z")) for year in ("0001", "9999")]
    found = timeline({"like": np.array(ends)})
    assert (found["at"][0], sum(found["counts"]["like"])) == ("0001-01-01T00:00:00Z", 2)
