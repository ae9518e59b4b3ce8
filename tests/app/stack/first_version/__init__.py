"""What commit 64438f8 stored for simulated data. Later versions must open it as it is.

BACKUP is a backup, and EXPECTED what `answers` gave for it. KILLED_HOME is a home, without its logs
and caches, whose processes were killed after a load and the training of two tree models and two
networks. KILLED_HOME_ANSWERS has its counts, a token, and each model's scores over REST.
"""

from pathlib import Path

import numpy as np

from graph.ingest.batch import ACTIONS
from ml.core.registry import Registry, load
from ml.link.predictor import predict
from tests.graphs import snapshot_of

BACKUP, EXPECTED = (Path(__file__).with_name(name) for name in ("study.backup", "expected.json"))
KILLED_HOME, KILLED_HOME_ANSWERS = (
    Path(__file__).with_name(f"killed_home.{ending}") for ending in ("tar.xz", "json")
)
ROWS = 20


def answers(db, store):
    """The active models' scores for the first users and tweets."""
    snapshot, models = snapshot_of(db), Registry(store).active_models()
    users, tweets = (ids[:ROWS].to_list() for ids in (snapshot.user_ids, snapshot.tweet_ids))
    asked = {"user_id": users, "tweet_id": tweets, "at": [None] * ROWS}
    rows = predict(store, snapshot, asked, models["engagement"]).rows
    bots = load(store, models["bots"])[1].scores(snapshot, np.arange(ROWS))
    return {action: rows[action].to_list() for action in ACTIONS} | {"bot": bots.tolist()}
