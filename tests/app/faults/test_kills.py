"""A few rounds of kills. `tests.trials.faults` runs many more."""

from contextlib import suppress

import pytest

from graph.core.errors import Unavailable
from tests.app.faults.kills import Trial

# Spares the wait for the lease.
AGE = """
    MATCH (j:Job) WHERE j.finished_at IS NULL AND j.seen_at < datetime() - duration('PT5S')
    SET j.seen_at = datetime({epochMillis: 0})
"""


@pytest.mark.slow
def test_kills_lose_nothing_and_double_nothing(admin, server):
    def age():
        with suppress(Unavailable):
            server.write(AGE)

    trial = Trial(admin, seed=1, waiting=age)
    trial.round("training", ["worker's children", "redis"])
    trial.round("loading", ["web"])
    trial.write_back()
    trial.check_graph()
    trial.check_end()
    assert (trial.faults, trial.kills.total()) == ([], 3)
    assert trial.follows and trial.predicted
