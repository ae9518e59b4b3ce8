"""New accounts get a first score from the recent segment, and their exact one after a merge."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

from graph.ingest.batch import Batch
from graph.ingest.writer import write
from graph.snapshot import following
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.excerpt import excerpt
from graph.snapshot.files import Snapshot
from graph.snapshot.pull import pull_changes
from graph.snapshot.tables import updated
from graph.state import changelog, jobs
from graph.state.store import Store
from ml.core.registry import Registry
from ml.node import inputs
from ml.node.newcomers import NewcomerScorer
from tests.graphs import snapshot_of, values
from tests.ml.node.changes import plan, train
from tests.support import eventually
from workers.learning import first_scores, scheduled_scores


@pytest.fixture
def arrival(db, tables):
    """The graph without every 20th account, a model trained on it, and those accounts' rows."""
    late = tables["users"]["id"].gather_every(20)
    posts = tables["tweets"].filter(pl.col("author_id").is_in(late.implode()))["id"]
    named = pl.concat([late, posts]).implode()
    parts = {False: {}, True: {}}
    for name, rows in tables.items():
        ids = rows.select("^id$", "^.*_id$")
        is_late = ids.select(pl.any_horizontal(pl.all().is_in(named).fill_null(False))).to_series()
        parts[False][name], parts[True][name] = rows.filter(~is_late), rows.filter(is_late)
    write(db, Batch(parts[False]))
    base = snapshot_of(db)
    late = late.filter(base.users(late) == len(base.user_ids)).sort()
    assert len(late) > 10
    return base, *train(base, plan("graph-gbt")), late, Batch(parts[True])


def test_a_newcomer_s_inputs_and_ties_are_exact_and_its_neighbours_as_they_were(db, arrival):
    base, _, classifier, late, rows = arrival
    write(db, rows)
    changes = pull_changes(db, base.state.position, changelog.position(db), 10**6)
    recent = Snapshot.of(base.state, updated(excerpt(base, changes).tables, changes))
    scorer, merged, setup = (
        NewcomerScorer(classifier, base),
        snapshot_of(db),
        classifier.model.setup,
    )
    first = scorer.neighbourhood(recent, recent.users(late))
    exact = classifier.neighbourhood(merged, merged.users(late))

    np.testing.assert_array_equal(first.seeds.inputs, exact.seeds.inputs)
    blank = len(base.user_ids)
    new_ids = recent.user_ids.filter(base.users(recent.user_ids) == blank)
    first_ids = pl.concat([base.user_ids, pl.Series([""]), new_ids])

    def tied(found, ids):
        names = ids[found.subgraph.numbers]
        return {
            (relation, seed, names[int(node)]): links[seed, node]
            for relation, links in found.seeds.links.items()
            for seed, node in zip(*links.nonzero(), strict=True)
        }

    assert tied(first, first_ids) == tied(exact, merged.user_ids) != {}
    is_known = first.subgraph.numbers < blank
    as_they_were = inputs.compute(base, first.subgraph.numbers[is_known], setup.inputs, setup.epoch)
    np.testing.assert_array_equal(first.subgraph.inputs[is_known], as_they_were)
    np.testing.assert_allclose(
        scorer.probabilities(recent, recent.users(late)),
        classifier.probabilities(merged, merged.users(late)),
        atol=0.1,
    )


def test_the_scheduled_job_scores_newcomers_between_its_rounds(db, arrival, tmp_path, monkeypatch):
    base, card, classifier, late, rows = arrival
    monkeypatch.setenv("FLOCKGRAPH_STORE", str(tmp_path))
    monkeypatch.setattr(following, "SEGMENTED_FROM", 0)
    monkeypatch.setattr(first_scores, "PAUSE", 0.1)
    monkeypatch.setattr(scheduled_scores, "REST", 10**6)
    card = Registry(Store()).activate(Registry(Store()).save(card, classifier.dump()))
    query = f"MATCH (u:User) WHERE u.id IN {late.to_list()} RETURN u.bot_score ORDER BY u.id"

    def scores():
        return [score for (score,) in values(db, query) if score is not None]

    with ThreadPoolExecutor() as pool, jobs.here(db, "score-bots", {"scheduled": True}) as job:
        work = pool.submit(scheduled_scores.run, db, job)
        try:
            eventually(lambda: job.progress == scheduled_scores.WAITING or work.done(), 120)
            write(db, rows)
            eventually(lambda: len(scores()) == len(late), 120)
            assert not work.done()
            assert SnapshotCache(db).stored().state == base.state

            # So many changes end the rest. The next one finds the graph as it was, and is the last.
            monkeypatch.setattr(scheduled_scores, "REST", 0)
            monkeypatch.setattr(first_scores, "MERGE_AFTER", 0)
            write(db, Batch({"follows": pl.DataFrame({"follower_id": "a", "followed_id": "b"})}))
            assert work.result(120)["model"] == card["id"]
        finally:
            job.stop.set()
    merged = snapshot_of(db)
    assert scores() == pytest.approx(classifier.scores(merged, merged.users(late)), abs=2e-6)

    # One that was cut off before does not stay, since the next `down` would then fail it.
    with jobs.here(db, "score-bots", {"scheduled": True}) as job:
        job.attempt, first = 2, job.attempt
        scheduled_scores.run(db, job)
        job.attempt = first
    assert job.progress != scheduled_scores.WAITING


def test_a_job_waits_once_no_worker_has_claimed_it_for_a_while(db):
    job = jobs.create(db, "export", {}, queued=False)
    age = "MATCH (j:Job {id: $id}) SET j.created_at = datetime() + duration({seconds: $seconds})"
    for seconds, waits in ((60, False), (-60, True)):
        db.write(age, id=job, seconds=seconds)
        assert jobs.is_any_waiting(db) == waits
