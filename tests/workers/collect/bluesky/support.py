"""Run a collection in this process, and read the graph that it leaves."""

import json
from dataclasses import asdict

from examples.simulated import jetstream as sim
from examples.simulated.jetstream import (
    V1,
    timed,
)
from graph.core import clock
from graph.ingest.load import load
from graph.state import jobs
from tests.graphs import dump, values
from workers.collect.bluesky import job
from workers.collect.bluesky.request import TASK, Request

SECOND, HOUR = 10**6, 3600 * 10**6
NOW = clock.now() // 1000 * SECOND
A, B, C, R = (f"did:plc:{name}" for name in "abcr")


def run(db, url, **options):
    with jobs.here(db, TASK, asdict(Request(url, **options))) as running:
        return job.run(db, running)


def collect(db, server, path=V1, **options):
    """Collect all that the server has. One more event, which is not written, marks the end."""
    until = server.times[-1] // 1000 + 1
    server.add(timed([sim.account("did:plc:nobody")], until * 1000))
    return run(db, server.url(path), until=until, **options)


def social(db):
    kept = (
        row for row in dump(db) if not row.startswith(("['Cursor']", "['Source']", "['Notice']"))
    )
    return sorted(
        r.replace(", ('streamed', True)", "").replace("('streamed', True), ", "") for r in kept
    )


def load_events(db, folder, events):
    (folder / "events.jsonl").write_text("\n".join(map(json.dumps, events)))
    load(db, [folder / "events.jsonl"])


def edges(db, types):
    return set(values(db, f"MATCH (a)-[r:{types}]->(b) RETURN a.id, b.id"))


def texts(db):
    return {text for (text,) in values(db, "MATCH (t:Tweet {collected: true}) RETURN t.text")}
