import pickle
from dataclasses import dataclass, replace

import polars as pl
import pytest
from filelock import FileLock

from graph.ingest.batch import Batch
from graph.ingest.formats.entities import from_text
from graph.ingest.simulate import simulate
from graph.ingest.writer import write
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.files import Snapshot
from graph.snapshot.following import Follower
from tests.graphs import snapshot_of
from tests.ml.link.worlds import CUTOFF, UNTIL
from tests.support import empty


@dataclass(eq=False)
class World:
    """A simulated network before the cut-off, and whole."""

    impressions: bool
    before: Snapshot
    whole: Snapshot
    asked: pl.DataFrame
    posted: pl.DataFrame
    # `whole`, as `before` and the changes since.
    segmented: Snapshot


@pytest.fixture(scope="module", autouse=True)
def few_negatives():
    """Sampled negatives, audiences and whole lists would take most of these tests' time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ml.link.negatives.MAX_TEST_ENGAGEMENTS", 120)
        patch.setattr("ml.link.negatives.NEGATIVES", 3)
        patch.setattr("ml.link.experiment.MAX_QUERIES", 150)
        patch.setattr("ml.link.audience.ranker.ROUNDS", 10)
        patch.setattr("ml.link.experiment.VALIDATION_QUERIES", 20)
        patch.setattr("ml.link.experiment.TEST_QUERIES", 3)
        yield


@pytest.fixture(scope="session", params=[True, False], ids=["impressions", "no impressions"])
def world(server, request, tmp_path_factory, worker_id):
    """Made once for all of a run's processes, since each file's tests ask for both again."""
    folder = tmp_path_factory.getbasetemp()
    file = (folder if worker_id == "master" else folder.parent) / f"world-{request.param}"
    with FileLock(file.with_suffix(".lock")):
        if not file.exists():
            file.write_bytes(pickle.dumps(vars(simulated_world(server, request.param))))
    world = World(**pickle.loads(file.read_bytes()))
    world.segmented = replace(world.segmented, merged=lambda: world.whole)
    return world


def simulated_world(server, impressions):
    size = 14_000 if impressions else 3_800
    tables = simulate(users=200, engagements=size, impressions=impressions, seed=1)
    tables |= from_text(tables["tweets"])
    early = dict(tables)
    for name, column in [("tweets", "created_at"), ("engagements", "at"), ("follows", "at")]:
        early[name] = tables[name].filter((pl.col(column) < CUTOFF).fill_null(True))
    early |= from_text(early["tweets"])
    empty(server)
    write(server, Batch(early))
    before = snapshot_of(server)
    # Later events, also at the cut-off itself and by ids that shift everyone's number.
    extra = tables["engagements"].head(50).with_columns(user_id="0" + pl.col("user_id"), at=CUTOFF)
    write(server, Batch.concat([Batch(tables), Batch({"engagements": extra})]))
    readers = early["engagements"].select("user_id").tail(15)
    tweets = early["tweets"].sort("created_at").select(tweet_id="id").tail(10)
    asked = readers.join(tweets, how="cross").with_columns(at=pl.lit(UNTIL))
    query = """
        MATCH (a)-[:POSTED]->(t:Tweet {type: 'post'})-[:TAGGED]->()
        WHERE t.created_at.epochMillis > $at
        RETURN t.id AS tweet_id, a.id AS author_id, t.text AS text, t.lang AS lang,
            t.created_at.epochMillis AS at ORDER BY at LIMIT 5
    """
    posted = pl.DataFrame(server.read(query, at=UNTIL)).with_columns(readers.head(5))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("graph.snapshot.following.SEGMENTED_FROM", 0)
        segmented = replace(Follower(SnapshotCache(server)).catch_up(), merged=None)
    return World(impressions, before, snapshot_of(server), asked, posted, segmented)
