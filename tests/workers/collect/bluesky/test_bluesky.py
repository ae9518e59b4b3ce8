import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from examples.simulated import jetstream as sim
from examples.simulated.appview import AppView
from examples.simulated.jetstream import (
    V1,
    V2,
    Jetstream,
    follow,
    like,
    post,
    ref,
    timed,
    uri,
)
from graph.core import clock
from graph.core.errors import NotReady, Unavailable
from graph.core.lookups import social_counts
from graph.ingest.writer import expiry
from graph.snapshot.cache import SnapshotCache
from graph.state import jobs
from tests.graph.ingest.sources.support import kept_text
from tests.graphs import put, values
from tests.support import empty, eventually
from tests.workers.collect.bluesky.support import (
    HOUR,
    NOW,
    SECOND,
    A,
    B,
    C,
    R,
    collect,
    edges,
    load_events,
    run,
    social,
    texts,
)
from workers.collect.bluesky import disk, stream


def test_a_troubled_stream_of_either_version_gives_the_graph_that_a_load_does(db, tmp_path):
    events = list(timed(sim.traffic(900, users=150), NOW - HOUR, step=20_000))
    load_events(db, tmp_path, events)
    loaded = social(db)
    for path, faults in ((V1, [503, ("cut", 300), ("cut", 50)]), (V2, [("slow", 400), 429])):
        empty(db)
        with Jetstream(events, faults) as server:
            result = collect(db, server, path)
        assert social(db) == loaded
        assert (result["events"], result["kept"], result["gaps"]) == (900, 900, [])
        assert len(server.requests) == len(faults) + 1


def test_engagements_with_a_post_kept_before_a_restart_and_all_that_readers_do(db):
    wanted, other = uri(A, "1"), uri(A, "2")
    first = [post(A, "1", "On #Climate.", langs=["en"]), post(A, "2", "climates", langs=["en"])]
    second = [
        like(B, "1", wanted),
        like(B, "2", other),
        like(C, "1", wanted, "feed.repost"),
        post(B, "3", "answer", reply={"parent": ref(wanted), "root": ref(wanted)}),
        like(C, "2", uri(B, "3")),
        post("did:plc:x", "1", "unrelated", reply={"parent": ref(other)}),
        like(R, "1", other),
        post(R, "2", "by a reader"),
        follow(R, "3", "did:plc:y"),
        follow(B, "4", A),
        follow(B, "5", "did:plc:z"),
        sim.identity(A, "a.example.org"),
        sim.identity("did:plc:x", "x.example.org"),
        sim.commit("did:plc:x", "feed.like", "9"),
    ]
    options = {"words": ["climate"], "readers": [R]}
    with Jetstream(timed(first, NOW - HOUR, 10 * SECOND)) as server:
        collect(db, server, **options)
        server.add(timed(second, NOW - HOUR + 20 * SECOND))
        result = collect(db, server, **options)
    assert int(server.requests[1]["cursor"][0]) == NOW - HOUR + 10 * SECOND - stream.OVERLAP
    assert texts(db) == {"On #Climate.", "answer", "by a reader"}
    assert edges(db, "LIKED") == {(B, wanted), (C, uri(B, "3")), (R, other)}
    assert edges(db, "RETWEETED|REPLIED") == {(C, wanted), (B, wanted)}
    assert edges(db, "FOLLOWS") == {(R, "did:plc:y"), (B, A)}
    assert values(db, "MATCH (u:User) WHERE u.handle > '' RETURN u.id") == [(A,)]
    assert values(db, "MATCH (t:Tombstone) RETURN t") == []
    assert result["kept"] == 9


def test_deletes_removals_and_broken_events(db, store):
    events = [post(A, "1"), post(A, "2", "stays"), post(B, "1"), like(C, "1", uri(A, "2"))]
    later = [
        sim.commit(A, "feed.post", "1"),
        sim.commit(C, "feed.like", "1"),
        {"raw": "{cut"},
        sim.commit(A, "feed.like", "3", {"subject": 7}),
        like(A, "4", uri(B, "1")),
        sim.account(B, "deleted"),
        sim.account(C, "takendown"),
    ]
    with Jetstream(timed(events, NOW - HOUR)) as server:
        collect(db, server, accounts=[A, B])
        server.add(timed(later, NOW - HOUR + SECOND))
        assert collect(db, server, accounts=[A, B])["rejected"] == 2
    assert edges(db, "POSTED|LIKED") == {(A, uri(A, "2"))}
    assert values(db, "MATCH (u:User) RETURN u.id, u.account_status ORDER BY u.id") == [
        (A, None),
        (C, "takendown"),
    ]
    with Jetstream(timed([post(B, "2", "back")], NOW - HOUR + 60 * SECOND)) as server:
        collect(db, server, accounts=[A, B])
    assert texts(db) == {"stays", "back"}
    assert [uri(who, "1") in kept_text(store) for who in (A, B)] == [False, False]


def test_no_record_can_stop_a_collection(db):
    odd = [None, True, 1e400, 10**30, "", " ", "\ud800\0", "x" * 9000, [], [7], {}, {"uri": 7}]

    def spoiled(value):
        yield from odd
        if isinstance(value, dict):
            yield from (value | {key: new} for key in value for new in spoiled(value[key]))
        elif isinstance(value, list):
            yield from ([new] for new in spoiled(value[0]))

    features = [{"tag": "a", "uri": "https://example.org", "did": B}]
    embed = {"record": ref(uri(B, "1")), "images": [{}], "external": {"uri": "https://example.org"}}
    records = {
        "feed.post": {"text": "a", "langs": ["en"], "tags": ["a"], "embed": embed}
        | {"facets": [{"features": features}], "reply": {"parent": ref(uri(B, "1"))}},
        "feed.like": {"subject": ref(uri(B, "1"))},
        "graph.follow": {"subject": B},
        "actor.profile": {"displayName": "a", "description": "a", "website": "a"},
    }
    events = [
        {"did": A, "commit": {"collection": f"app.bsky.{name}", "operation": "create"} | body}
        for name, record in records.items()
        for body in ({"rkey": n, "record": new} for n, new in enumerate(spoiled(record)))
    ]
    with Jetstream(timed([*events, post(C, "1", "sound", langs=["en"])], NOW - HOUR)) as server:
        result = collect(db, server, words=["sound"], languages=["en"], sample=1, readers=[A])
    assert result["events"] == len(events) + 1 and result["rejected"]
    assert "sound" in texts(db)


@pytest.mark.parametrize("path", [V1, V2])
def test_events_past_the_replay_window_are_reported_as_a_gap(db, path):
    with Jetstream(timed([post(A, "1")], NOW - 48 * HOUR)) as server:
        collect(db, server, path)
        server.add(timed([post(A, "2"), post(A, "3")], NOW - 40 * HOUR, 39 * HOUR))
        server.floor = NOW - 36 * HOUR
        gaps = collect(db, server, path)["gaps"]
    assert gaps == [f"{clock.iso((NOW - 48 * HOUR) // 1000)}/{clock.iso((NOW - HOUR) // 1000)}"]


def test_keep_expires_only_what_the_stream_alone_brought(db, store, tmp_path, monkeypatch):
    monkeypatch.setattr(expiry, "STEP", 100_000)
    tag = {"facets": [{"features": [{"tag": "old"}]}]}
    old = [
        post(A, "before", "loaded before"),
        like(B, "before", uri(A, "before")),
        post(A, "after", "loaded after"),
        like(B, "after", uri(A, "after")),
        post(C, "1", "goes", reply={"parent": ref(uri(A, "after"))}, **tag),
        post(C, "2", "liked again", **tag),
        like("did:plc:x", "1", uri(A, "before")),
        follow("did:plc:x", "2", "did:plc:labelled"),
        sim.identity("did:plc:x", "x.example.org"),
        like(B, "first", uri(C, "2")),
    ]
    old = list(timed(old, NOW - 30 * HOUR))
    load_events(db, tmp_path, old[:2])
    with Jetstream(old) as server:
        collect(db, server)
        load_events(db, tmp_path, old[2:4])
        put(db, labels=[("did:plc:labelled", "bot")])
        cache = SnapshotCache(db)
        cache.catch_up()
        server.add(timed([like(B, "second", uri(C, "2")), post(R, "1", "new")], NOW - HOUR))
        collect(db, server, keep=24 * HOUR // 1000)
    assert texts(db) == {"loaded before", "loaded after", "new"}
    assert ['"new"' in kept_text(store), "liked again" in kept_text(store)] == [True, False]
    assert edges(db, "LIKED") == {(B, uri(A, "before")), (B, uri(A, "after")), (B, uri(C, "2"))}
    counts = {name: n for name, n in social_counts(db).items() if n}
    assert counts == {"User": 5, "Tweet": 4, "POSTED": 4, "LIKED": 3}
    steps = []
    assert cache.catch_up(steps.append).tables.counts() == social_counts(db)
    assert steps[0].startswith("Catching up") and len(steps) == 1


def test_a_full_disk_pauses_and_loses_nothing(db, monkeypatch):
    free = [10]
    monkeypatch.setattr(disk, "free_bytes", lambda db: free[0])
    with Jetstream(timed([post(A, "1")], NOW)) as server, ThreadPoolExecutor(1) as pool:
        try:
            done = pool.submit(collect, db, server, min_free=1000)
            query = "MATCH (j:Job) WHERE j.progress STARTS WITH 'Paused' RETURN j.id"
            eventually(lambda: values(db, query), 60)
            assert server.requests == []
            with pytest.raises(NotReady, match="already following"):
                run(db, server.url())
        finally:
            free[0] = 2000
        assert done.result()["kept"] == 1


def test_an_address_that_never_answers_is_given_up(db, monkeypatch):
    monkeypatch.setattr(stream, "FIRST_TRIES", 2)
    with socket.socket() as unheard, Jetstream() as server:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable, match="connection refused"):
            run(db, f"ws://127.0.0.1:{unheard.getsockname()[1]}/subscribe")
        with pytest.raises(Unavailable, match="HTTP 404"):
            run(db, server.url("/wrong"))


@pytest.mark.slow
def test_a_background_collection_outlives_its_process_and_redis(cli, db, monkeypatch):
    monkeypatch.delenv("FLOCKGRAPH_STORE")

    def likes(first):
        return (like(f"did:plc:u{n}", "1", uri(A, "1")) for n in range(first, first + 200))

    def all_liked(count):
        eventually(lambda: social_counts(db)["LIKED"] == count, 200)

    events = timed([post(A, "1"), post(B, "1"), *likes(0)], NOW - HOUR, SECOND)
    with Jetstream(events) as server, AppView(timed([post(A, "1")], NOW)) as api:
        options = ["--url", server.url(), "--min-free", "1MB", "--json", "--account"]
        lookup = ["@A.example.org", "--api-url", api.url]
        started = cli("collect", "bluesky", "--background", *options, *lookup)
        job_id = json.loads(started.stdout)["job"]
        try:
            assert "for each million events" in started.stderr
            all_liked(200)
            os.kill(int((cli.home / "run" / "collector.pid").read_text()), signal.SIGKILL)
            port, password = (
                json.loads((cli.home / name).read_text())["redis"]
                for name in ("ports.json", "secrets.json")
            )
            with redis.Redis("127.0.0.1", port, password=password) as queue:
                queue.flushall()
            server.add(timed(likes(200), NOW - HOUR + 300 * SECOND, SECOND))
            # Spares the test the wait for the lease.
            db.write("MATCH (j:Job) SET j.seen_at = datetime() - duration('PT1H')")
            all_liked(400)
            eventually(lambda: "Kept 401 of 402" in jobs.get(db, job_id)["progress"], 60)
            assert "a day" in cli("collect", "status").stdout
        finally:
            cli("collect", "stop")
        assert jobs.get(db, job_id)["state"] == "cancelled"
        server.add(timed(likes(400), NOW - HOUR + 510 * SECOND))
        timed_run = json.loads(cli("collect", "bluesky", "--for", "2s", *options, A).stdout)
    assert timed_run["state"] == "succeeded"
    assert social_counts(db)["Tweet"] == 1
    assert social_counts(db)["LIKED"] >= 400 + timed_run["kept"]
