"""The Snowflake collector, from the command to the graph."""

import json
import time

import pytest

from graph.core.clock import now, to_millis
from graph.ingest.formats.times import parse_time
from tests.support import eventually
from tests.workers.collect.x.support import PAST, period, stored_posts, write_sample, write_shares
from workers.collect.x.snowflake import time_of, triplet_of, unpack


def millis(text):
    return to_millis(parse_time(text))


@pytest.mark.slow
def test_a_backfill_from_the_graphs_counts_meets_its_plan(flockgraph, db, x, add_token, tmp_path):
    for user in "123":
        add_token(user)
    x.limit, x.window_seconds = 8, 1
    flockgraph("load", write_sample(tmp_path / "s.jsonl", x.world, PAST - 300_000, PAST))
    sample = stored_posts(db)
    plan = flockgraph.collect("plan", "--coverage", 25)

    found = flockgraph.collect("snowflake", *period(6), "--coverage", 25, "--max-spend", 99)

    share = len(stored_posts(db) - sample) / len(x.world.between(PAST, PAST + 6000))
    assert share == pytest.approx(0.25, rel=0.05)
    [window] = found["windows"]
    assert window["planned"] == window["coverage"] == pytest.approx(25, abs=0.01)
    assert x.over_limit == 0
    assert set(x.asked.values()) == {1}
    best = sorted(time_of(int(id)) for id in x.asked if triplet_of(int(id)) == 13 << 17)
    assert best == list(range(PAST, PAST + 6000))
    # The guesses' own finds must not tilt the next plan.
    assert flockgraph.collect("plan", "--coverage", 25) == plan

    stats = json.loads(
        flockgraph("snowflake", "stats", *period(300, PAST - 300_000), "--json").stdout
    )
    assert stats["tweets"] == len(sample)
    assert stats["sampled_milliseconds"] == [657, 666]
    shown = flockgraph("snowflake", "stats").stdout + flockgraph("collect", "status").stdout
    assert "datacenter 13 %" in shown and "snowflake, 25% from 2023-11-14T22:20:00Z" in shown


@pytest.mark.slow
def test_live_guesses_follow_the_stream_through_an_outage(
    flockgraph, db, x, add_token, monkeypatch
):
    add_token()
    monkeypatch.setenv("FLOCKGRAPH_X_WINDOW_SECONDS", "2")
    x.world.sampled = range(657, 757)
    x.world.outage = (now() // 2000 + 4) * 2000
    started = flockgraph.collect(
        "snowflake", "--max-spend", 500, "--requests-per-window", 4500, "--background"
    )
    eventually(lambda: x.connections, 60)
    # On a slow machine, the outage is put off until there is a window before it.
    if (least := (now() // 2000 + 2) * 2000) > x.world.outage:
        x.world.outage = least
    outage = x.world.outage
    eventually(lambda: any(time_of(int(id)) > outage + 4000 for id in list(x.asked)), 90)
    status = flockgraph.collect("status")
    assert [job["id"] for job in status["jobs"]] == [started["job"]]
    assert "streamed" in status["jobs"][0]["progress"]
    assert flockgraph.collect("stop", "--platform", "bluesky") == {"stopped": []}
    assert flockgraph.collect("stop") == {"stopped": [started["job"]]}

    def guesses(start):
        return [id for id in map(int, list(x.asked)) if start <= time_of(id) < start + 2000]

    before, after = guesses(outage - 2000), guesses(outage + 2000)
    assert 13 in {unpack(triplet_of(id))["datacenter"] for id in before}
    assert 13 not in {unpack(triplet_of(id))["datacenter"] for id in after}
    assert x.world.exists(after).mean() > 0.6 * x.world.exists(before).mean() > 0
    assert sum(time_of(id) % 1000 in range(660, 754) for id in after) == 0
    window = next(w for w in status["windows"] if millis(w["since"]) == outage - 2000)
    assert window["sample"] == len(x.world.between(outage - 2000, outage, x.world.sampled))
    assert window["planned"] > 10


def test_a_dropped_stream_is_replayed(flockgraph, db, x, add_token, tmp_path):
    add_token()
    x.stream_seconds = 1.5
    shares = write_shares(tmp_path / "shares.csv", x.world)
    flockgraph.collect("snowflake", "--max-spend", 500, "--shares", shares, "--background")
    eventually(lambda: x.connections, 60)
    start = now() + 1000
    eventually(lambda: x.connections > 2, 60)
    sent = set(map(str, x.world.between(start, now(), x.world.sampled)))
    assert sent
    eventually(lambda: time.sleep(0.5) or sent <= stored_posts(db), 60)


def test_a_stream_that_is_behind_is_read_to_its_end(flockgraph, db, x, add_token, tmp_path):
    add_token()
    options = ("--shares", write_shares(tmp_path / "shares.csv", x.world), "--coverage", 0.5)
    flockgraph.collect("snowflake", "--max-spend", 500, *options, "--background")
    eventually(lambda: stored_posts(db), 60)
    with db.session(write=True) as session, session.begin_transaction() as blocker:
        blocker.run("MATCH (c:Counter {id: 'log'}) SET c.seq = c.seq + 0").consume()
        before = len(x.paid_posts)
        eventually(lambda: len(x.paid_posts) > before + 20, 60)
        paid = x.paid_posts
        flockgraph.collect("stop")
    eventually(lambda: not x.streaming, 60)
    eventually(lambda: paid <= stored_posts(db), 30)


@pytest.mark.slow
def test_without_stream_or_counts_it_says_what_is_missing(flockgraph, x, add_token):
    add_token()
    x.has_stream = False
    assert "--shares" in flockgraph.fails("collect", "snowflake", "--max-spend", 500)
    assert not x.asked
