from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from graph.core.errors import NotReady, Problem
from graph.state import jobs


def test_of_many_deliveries_one_gets_the_job(db):
    job_id = jobs.create(db, "load", {}, queued=False)
    with ThreadPoolExecutor(6) as pool:
        claims = list(pool.map(lambda _: jobs.claim(db, job_id), range(6)))
    assert sum(claim is not None for claim in claims) == 1


@pytest.mark.parametrize(
    ("error", "stored"),
    [
        (Problem("/home/some one/data/a.csv has no id."), "a.csv has no id."),
        (
            TypeError("no /secret/path at\nredis://:password@host."),
            'The job load failed at "Reading a.csv" (TypeError: no path at redis://***@host); '
            "the traceback is in logs/worker.log in the study's home.",
        ),
    ],
)
def test_a_stored_error_names_its_cause_but_no_path(db, error, stored, monkeypatch):
    monkeypatch.setenv("SUPERVISOR_PROCESS_NAME", "worker")
    with pytest.raises(type(error)), jobs.here(db, "load", {}) as run:
        run.report("Reading /data/a.csv")
        raise error
    assert [(job["state"], job["error"]) for job in jobs.latest(db, 5)] == [("failed", stored)]


def test_a_job_whose_process_died_is_run_again_and_then_failed(db):
    def die(job_id):
        jobs.claim(db, job_id)
        db.write("MATCH (j:Job) SET j.seen_at = datetime() - duration('PT1H')")
        jobs.recover(db)
        return jobs.get(db, job_id)["state"]

    assert die(jobs.create(db, "load", {}, queued=False)) == "failed"
    job_id = jobs.create(db, "predict", {}, queued=True)
    assert [die(job_id), die(job_id)] == ["queued", "failed"]
    assert "died in each of 2 attempts" in jobs.get(db, job_id)["error"]


def test_a_cancelled_job_stops_at_its_next_step_and_stays_cancelled(db):
    with pytest.raises(jobs.Cancelled), jobs.here(db, "load", {}) as run:
        jobs.cancel(db, run.id)
        assert run.stop.wait(60)
        run.report("more")
    assert [(job["state"], job["error"]) for job in jobs.latest(db, 5)] == [("cancelled", None)]


def test_a_cancelled_job_never_starts_and_a_finished_one_cannot_be_cancelled(db):
    job_id = jobs.create(db, "load", {}, queued=False)
    jobs.cancel(db, job_id)
    assert jobs.claim(db, job_id) is None
    with jobs.here(db, "load", {}) as run:
        pass
    with pytest.raises(NotReady, match="succeeded already"):
        jobs.cancel(db, run.id)


def test_an_attempt_that_was_taken_over_leaves_no_result(db):
    with jobs.here(db, "load", {}) as run:
        db.write("MATCH (j:Job) SET j.attempts = 2")
        run.result = {"stale": True}
    assert [(job["state"], job["result"]) for job in jobs.latest(db, 5)] == [("running", None)]


def test_an_impatient_write_outlasts_a_deadlock(db):
    ids = [jobs.create(db, "load", {}, queued=False) for _ in range(2)]
    holding = {job_id: Event() for job_id in ids}

    def cross(order):
        def work(tx):
            for job_id in order:
                tx.run(
                    "MATCH (j:Job {id: $id}) SET j.attempts = j.attempts + 1", id=job_id
                ).consume()
                holding[job_id].set()
                holding[order[1]].wait(60)

        db.transact(work, patience=0)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(cross, [ids, ids[::-1]]))
    assert [jobs.get(db, job_id)["attempts"] for job_id in ids] == [2, 2]
