"""The ledger's sums, with the real Neo4j."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from graph.core.errors import NotReady
from graph.state import jobs
from graph.state.x import ledger, windows
from graph.state.x.requests import Outcome, Request, claim, enqueue, expire, settle


@pytest.fixture
def job(db):
    with jobs.here(db, "test", {}) as run:
        yield run.id


def begin(db, job, cap, count=20, **fields):
    """A collection that owes `count` requests of 10 items, at 1 each at most."""
    ledger.start(db, "c", "test", job, cap, unit=1, again=False)
    requests = [Request("tweets", [str(n)] * 10, 10, window=0, **fields) for n in range(count)]
    enqueue(db, "c", 0, 1, requests, windows.Interval(0, 600, 0, 600, 0, 0))


def answered(request, cost):
    return Outcome(request, answered=True, cost=cost, counts={"found": cost})


def money(db):
    state = ledger.state(db, "c")
    return state["spent"], state["reserved"]


def lapse(db):
    db.write("MATCH (r:XRequest) SET r.due = 0")


def test_workers_together_cannot_set_aside_more_than_the_cap(db, job):
    begin(db, job, cap=75)
    with ThreadPoolExecutor(8) as workers:
        claimed = [r for some in workers.map(claim, [db] * 8, "c" * 8, [2] * 8) for r in some]
    assert len({request.id for request in claimed}) == len(claimed) == 7
    settle(db, "c", [answered(request, 10) for request in claimed], None)
    assert [request.size for request in claim(db, "c", 5)] == [5]
    assert money(db) == (70, 5)


def test_a_lost_request_is_repeated_at_the_cap_and_booked_once_at_its_worst(db, job):
    begin(db, job, cap=10)
    [first] = claim(db, "c", 5)
    lapse(db)
    [second] = claim(db, "c", 5)
    assert second.id == first.id
    for request in (first, second):
        settle(db, "c", [answered(request, 3)], None)
    assert money(db) == (10, 0)
    assert ledger.state(db, "c")["found"] == 3


def test_a_lost_request_is_paid_for_again_on_another_day(db, job):
    begin(db, job, cap=100, count=1)
    claim(db, "c", 1)
    db.write("MATCH (r:XRequest) SET r.due = 0, r.day = r.day - 1")
    claim(db, "c", 1)
    assert money(db) == (10, 10)


def test_old_guesses_expire_unless_they_may_be_paid_for(db, job):
    begin(db, job, cap=100, count=3, expires=1)
    claim(db, "c", 1)
    expire(db, "c")
    assert ledger.state(db, "c")["pending"] == 1
    assert windows.latest(db, 1)[0]["expired"] == 20


def test_a_step_is_queued_once_and_a_collection_has_one_job(db, job):
    begin(db, job, cap=100)
    begin(db, job, cap=100)
    assert ledger.state(db, "c")["pending"] == 20
    with pytest.raises(NotReady, match=job):
        ledger.start(db, "c", "test", "another", 100, unit=1, again=True)
    jobs.cancel(db, job)
    assert claim(db, "c", 1) == []
