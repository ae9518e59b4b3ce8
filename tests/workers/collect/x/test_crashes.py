"""Processes die between X's bill and the graph's write."""

import json
import os
import signal
import threading

import pytest

from tests.support import eventually
from tests.workers.collect.x.simulator.world import Datacenter
from tests.workers.collect.x.support import period, stored_posts, write_shares


@pytest.mark.slow
def test_no_paid_post_is_lost_and_the_cap_holds(flockgraph, db, x, add_token, tmp_path):
    add_token()
    x.world.datacenters = {13: Datacenter((0,), 0.8, 0.1), 11: Datacenter((0,), 0.01, 0.1)}
    pids, killed = json.loads(flockgraph("status", "--json").stdout)["pids"], threading.Lock()

    def kill():
        if x.calls.total() >= 6 and killed.acquire(blocking=False):
            for name in ("collector", "redis"):
                os.kill(pids[name], signal.SIGKILL)

    x.before_answer = kill
    shares = write_shares(tmp_path / "shares.csv", x.world)
    options = (*period(60), "--coverage", 80, "--shares", shares, "--no-profiles")
    job = flockgraph.collect("snowflake", *options, "--max-spend", 6, "--background")["job"]
    eventually(killed.locked, 60)
    assert x.paid_posts - stored_posts(db)

    # Rather than wait for the dead job's lease, stop it and repeat its command.
    flockgraph("collect", "stop", job)
    found = flockgraph.collect("snowflake", *options, "--max-spend", 6)

    assert not found["finished"]
    assert stored_posts(db) == x.paid_posts
    assert x.spent <= found["spent"] <= 6
