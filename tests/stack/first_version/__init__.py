"""A backup of simulated data by the first version, and what its two models said then.

`python -m tests.stack.first_version` made both files. Later versions must open them as they are.
"""

from pathlib import Path

import numpy as np

from graph.batch import ACTIONS
from ml.bots.detector import load
from ml.predictor import predict
from tests.graphs import snapshot_of

BACKUP, EXPECTED = (Path(__file__).with_name(name) for name in ("study.backup", "expected.json"))
ROWS = 20


def answers(db, store):
    """The active models' scores for the first users and tweets."""
    snapshot, models = snapshot_of(db), store.active_models()
    users, tweets = (ids[:ROWS].to_list() for ids in (snapshot.user_ids, snapshot.tweet_ids))
    asked = {"user_id": users, "tweet_id": tweets, "at": [None] * ROWS}
    rows = predict(store, snapshot, asked, models["engagement"]).rows
    bots = load(store, models["bots"])[1].scores(snapshot, np.arange(ROWS))
    return {action: rows[action].to_list() for action in ACTIONS} | {"bot": bots.tolist()}
