from datetime import timedelta

from examples.simulated.snapshots import snapshot_from
from graph.ingest.simulate import START, simulate
from graph.snapshot.network_request import NetworkRequest
from ml.analyses.comparison.communities import changes


def test_both_sides_name_the_same_counterparts():
    snapshot = snapshot_from(simulate(users=600, engagements=4000, impressions=False, seed=1))
    middle = (START + timedelta(days=7)).isoformat()
    halves = [NetworkRequest(**{end: middle}).build(None, snapshot) for end in ("until", "since")]
    found = changes(snapshot, halves, seed=0, resolution=1, limit=1000)
    forward = {(one["community"], b) for one in found["a"] for b in one["counterparts"]}
    backward = {(a, one["community"]) for one in found["b"] for a in one["counterparts"]}
    assert forward and forward == backward
