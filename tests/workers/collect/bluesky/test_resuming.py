"""Where the stream starts, how its records are dated, and what the server is asked for."""

import pytest

from examples.simulated import jetstream as sim
from examples.simulated.jetstream import (
    V1,
    V2,
    Jetstream,
    like,
    post,
    ref,
    timed,
    uri,
)
from graph.core import clock
from tests.graphs import values
from tests.support import empty
from tests.workers.collect.bluesky.support import (
    HOUR,
    NOW,
    SECOND,
    A,
    B,
    C,
    collect,
    edges,
    load_events,
    run,
    texts,
)
from workers.collect.bluesky import stream


def cursors(server):
    return [int(query.get("cursor", [0])[0]) for query in server.requests]


def test_version_2_resumes_by_number_until_the_host_has_another_server(db):
    events = list(timed((post(A, str(n), str(n)) for n in range(6)), NOW - HOUR, 60 * SECOND))
    with Jetstream(events[:3], [("cut", 2)]) as server:
        collect(db, server, V2)
        assert cursors(server) == [0, 2]
        server.times.clear(), server.frames.clear(), server.requests.clear()
        server.add(events[2:])
        collect(db, server, V2)
    assert cursors(server) == [3, events[2]["time_us"] - stream.OVERLAP_ELSEWHERE]
    assert texts(db) == set("012345")


def test_what_a_server_sends_from_before_since_is_not_stored(db):
    events = timed((post(A, str(n), str(n)) for n in range(4)), NOW - HOUR, 600 * SECOND)
    with Jetstream(events) as server:
        result = collect(db, server, V2, since=(NOW - HOUR + 1200 * SECOND) // 1000)
        assert (texts(db), result["events"], result["gaps"]) == ({"2", "3"}, 2, [])
        server.tip = len(server.times) + 1
        server.add(
            timed([post(A, "missed", "missed"), post(A, "now", "now")], NOW - SECOND, SECOND)
        )
        collect(db, server, V2, since=NOW // 1000, from_now=True)
    assert "cursor" not in server.requests[-1]
    assert texts(db) == {"2", "3", "now"}


def test_records_sent_again_keep_their_time_and_live_ones_cannot_forge_it(db, tmp_path):
    old, synced = "2024-01-02T03:04:05Z", NOW - HOUR
    again = [sim.sync(A), post(A, "1", createdAt=old), post(A, "2", createdAt="2999-01-01T00:00Z")]
    again.append(sim.commit(A, "feed.like", "3", {"subject": ref(uri(A, "1")), "createdAt": old}))
    events = [*timed(again, synced, 0), *timed([post(B, "1", createdAt=old)], synced + SECOND)]
    events += timed([post(A, "4", createdAt=old)], NOW)
    query = """
        MATCH (t:Tweet) OPTIONAL MATCH ()-[r:LIKED]->(t)
        RETURN t.created_at.epochMillis * 1000, r.at.epochMillis * 1000 ORDER BY t.id
    """
    claimed = 1_704_164_645 * SECOND
    expected = [(claimed, claimed), (synced, None), (NOW, None), (synced + SECOND, None)]
    with Jetstream(events[:2]) as server:
        run(db, server.url(V2), duration=500)
        server.add(events[2:])
        collect(db, server, V2)
    assert values(db, query) == expected
    empty(db)
    load_events(db, tmp_path, events)
    assert values(db, query) == expected


@pytest.mark.parametrize(("path", "parameter"), [(V1, "wantedDids"), (V2, "dids")])
def test_the_server_filters_only_where_nothing_is_lost(db, path, parameter, monkeypatch):
    monkeypatch.setattr(stream, "SEARCH_SECONDS", 0.1)
    events = [post(A, "1"), like(B, "1", uri(A, "1")), like(A, "2", uri(C, "1"))]
    with Jetstream(timed(events, NOW - HOUR, 600 * SECOND)) as server:
        result = run(db, server.url(path), readers=[A], only_named=True, duration=1500)
        assert edges(db, "LIKED") == {(A, uri(C, "1"))}
        assert result["cursor"] > clock.iso(NOW // 1000) and not result["gaps"]
        collect(db, server, path, readers=[A], since=(NOW - HOUR) // 1000)
    assert [query.get(parameter) for query in server.requests] == [[A], None]
    assert len(edges(db, "LIKED")) == 2
