"""Profiles, stubs and history from a simulated AppView."""

from dataclasses import asdict

import pytest

from examples.simulated import jetstream as sim
from examples.simulated.appview import AppView
from examples.simulated.jetstream import (
    Jetstream,
    follow,
    like,
    post,
    ref,
    timed,
    uri,
)
from graph.core.errors import NotFound, Unavailable
from graph.state import jobs
from tests.graphs import values
from tests.workers.collect.bluesky.support import HOUR, NOW, A, B, C, R, collect, edges, texts
from workers.collect.bluesky import api, filling, history, names
from workers.collect.bluesky.request import TASK, HistoryRequest

DAY = 24 * HOUR
FIRST = uri(A, "0")
FANS = [f"did:plc:fan{n}" for n in range(7)]
PAST = list(
    timed(
        [
            sim.commit(B, "actor.profile", "self", {"labels": {"values": [{"val": "bot"}]}}),
            post(C, "1", "by c"),
            *(post(A, str(n), f"post {n}") for n in range(8)),
            like(A, "l", uri(C, "1")),
            like(A, "r", uri(C, "1"), "feed.repost"),
            follow(A, "f", B),
            follow(R, "f", A),
            post(B, "1", "reply", reply={"parent": ref(FIRST)}),
            post(C, "2", "deeper", reply={"parent": ref(uri(B, "1"))}),
            post(R, "1", "quote", embed={"record": ref(FIRST)}),
            like(B, "r", FIRST, "feed.repost"),
            *(like(fan, "l", FIRST) for fan in FANS),
        ],
        NOW - 30 * DAY,
        DAY,
    )
)


def fetch(db, server, **options):
    options = {"history": history.USUAL, "limit": 100} | options
    with jobs.here(db, TASK, asdict(HistoryRequest(server.url, server.url, **options))) as running:
        return history.run(db, running)


def test_a_stream_s_users_get_profiles_and_its_stubs_their_posts(db):
    gone = uri("did:plc:gone", "1")
    events = timed([like(B, "1", uri(C, "1")), like(B, "2", gone)], NOW - HOUR)
    profiles = (
        "MATCH (u:User) RETURN u.handle, u.followers_count, u.self_labelled_bot ORDER BY u.id"
    )
    with Jetstream(events) as server, AppView(PAST, faults=[429]) as view:
        assert collect(db, server, api_url=view.url)["unfilled"] == 0
        assert values(db, profiles) == [
            ("b.example.org", 1, True),
            ("c.example.org", 0, False),
            (None,) * 3,
        ]
        posts = "MATCH (t:Tweet) RETURN t.text, t.like_count, t.collected ORDER BY t.id"
        assert values(db, posts) == [("by c", 1, None), (None, None, None)]
        view.handles[B] = "renamed.example.org"
        server.add(timed([sim.identity(B), sim.identity(A)], NOW))
        collect(db, server, api_url=view.url)
    assert [row[0] for row in values(db, profiles)] == [
        "renamed.example.org",
        "c.example.org",
        None,
    ]


def test_a_stream_goes_on_without_the_appview(db, monkeypatch):
    monkeypatch.setattr(filling, "TRIES", 1)
    with Jetstream(timed([post(A, "1")], NOW)) as server, AppView(PAST, [503]) as view:
        result = collect(db, server, api_url=view.url)
        assert (result["kept"], result["unfilled"]) == (1, 1)
        assert fetch(db, view)["filled"] == 1


def test_the_graph_is_looked_through_in_pages_and_the_queue_is_bounded(db, monkeypatch):
    for name, value in {"TRIES": 1, "PAGE": 1, "MAX_WAITING": 2}.items():
        monkeypatch.setattr(filling, name, value)
    events = timed([post(did, "1") for did in (A, B, C)], NOW)
    with Jetstream(events) as server, AppView(PAST, [503]) as view:
        assert collect(db, server, api_url=view.url)["unfilled"] == 2
        assert fetch(db, view)["filled"] == 3


def test_an_account_s_history_has_its_times_and_can_be_deleted_by_the_stream(db):
    with AppView(PAST) as view:
        result = fetch(db, view, accounts=[A])
    assert [result[key] for key in ("posts", "likes", "follows", "incomplete")] == [9, 1, 1, []]
    assert texts(db) == {f"post {n}" for n in range(8)}
    query = (
        "MATCH ()-[r:LIKED|RETWEETED|FOLLOWS]->() RETURN r.at.epochMillis * 1000 AS at ORDER BY at"
    )
    assert values(db, query) == [(event["time_us"],) for event in PAST[10:13]]
    deletes = [sim.commit(A, "feed.like", "l"), sim.commit(A, "graph.follow", "f")]
    with Jetstream(timed(deletes, NOW)) as server:
        collect(db, server)
    assert edges(db, "LIKED|FOLLOWS") == set()


def test_a_post_s_history_resumes_after_a_failure(db, monkeypatch):
    monkeypatch.setattr(api, "_back_off", lambda attempt: 0)
    with AppView(PAST, faults=[None, None, *[503] * api.TRIES]) as view:
        with pytest.raises(Unavailable, match="HTTP 503; the same command resumes"):
            fetch(db, view, posts=[FIRST])
        assert 0 < len(edges(db, "LIKED")) < len(FANS)
        view.calls.clear()
        result = fetch(db, view, posts=[FIRST])
    assert view.calls[0][0] == "getLikes" and "cursor" in view.calls[0][1]
    assert result["likers"] == len(FANS)
    assert texts(db) == {"post 0", "reply", "deeper", "quote"}
    assert edges(db, "LIKED|RETWEETED") == {(user, FIRST) for user in (B, *FANS)}


def test_dates_and_a_limit_bound_a_history_and_what_is_cut_is_named(db):
    since, until = (PAST[n]["time_us"] // 1000 for n in (7, 9))
    with AppView(PAST) as view:
        result = fetch(db, view, accounts=[A], since=since, until=until)
        assert texts(db) == {"post 5", "post 6"} and not result["likes"]
        view.servers[C] = "http://127.0.0.2"
        result = fetch(
            db, view, accounts=[A, "did:plc:gone", C], history=["posts", "likes"], limit=4
        )
    assert [reason.split(": ")[-1] for reason in result["incomplete"]] == [
        "--limit ended it at 4.",
        "127.0.0.1 does not show it (HTTP 400).",
        "127.0.0.1 does not show it (HTTP 404).",
        "the account's server is not a public HTTPS host.",
    ]


@pytest.mark.parametrize("url", ["https://127.0.0.1", "https://[::1]:8", "http://127.0.0.1", "x"])
def test_an_account_cannot_send_the_collector_into_this_network(url):
    with api.Api("https://appview.invalid") as client, pytest.raises(NotFound, match="public"):
        client._public(url)


def test_posts_and_lists_as_people_name_them():
    page = "https://bsky.app/profile/A.example.org"
    with (
        AppView(PAST, lists={uri(A, "k", "graph.list"): FANS}) as view,
        api.Api(view.url) as client,
    ):
        assert names.records([f"{page}/post/0?ref=x", FIRST], "post", client) == [FIRST]
        assert names.accounts(["@b.example.org"], [f"{page}/lists/k"], client) == [B, *FANS]
        with pytest.raises(NotFound, match="no active account x"):
            names.accounts(["x.example.org"], [], client)


@pytest.mark.slow
def test_the_command_fetches_a_history(cli, db, monkeypatch):
    monkeypatch.delenv("FLOCKGRAPH_STORE")
    with AppView(PAST) as view:
        monkeypatch.setenv("FLOCKGRAPH_BLUESKY_PLC_URL", view.url)
        options = ["--api-url", view.url, "--min-free", "1MB", "--account", "a.example.org"]
        printed = cli("collect", "bluesky", "--post", FIRST, *options).stdout
    assert printed.startswith("Fetched 9 posts, 1 likes, 1 follows, 1 thread, 7 likers")
