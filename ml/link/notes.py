"""What a reader of a model's metrics has to know about them."""

import numpy as np

from graph.core.schema import UNDATED
from graph.ingest.batch import ACTIONS, filled
from graph.snapshot.arrays import Arrays
from graph.snapshot.files import Snapshot
from ml.link.examples import Examples
from ml.link.model import EngagementModel, Setup

RANKS_ONLY = "There are too few impressions, so scores rank tweets but are not probabilities."


def lacking(snapshot: Snapshot, model: EngagementModel) -> list[str]:
    """The kinds of input that the model is built around and this graph does not have."""
    tweets = snapshot.tables.nodes["Tweet"]
    has = {
        "text": bool(filled(tweets.select("text", "tokens"))),
        "profiles": len(snapshot.arrays.profiles.at) > 0,
        "hashtags": snapshot.tables.nodes["Hashtag"].height > 0,
        "impressions": model.setup.calibrated,
    }
    return [kind for kind in model.wants if not has[kind]]


def notes(arrays: Arrays, setup: Setup, examples: Examples) -> list[str]:
    found = [] if setup.calibrated else [RANKS_ONLY]
    if skipped := [name for action, name in enumerate(ACTIONS) if action not in setup.actions]:
        found.append(f"Too few examples, so the score is null for: {', '.join(skipped)}.")

    pairs, profiles = examples.pairs, arrays.profiles
    users = np.concatenate([pairs.user, arrays.content.author[pairs.tweet]])
    observed = profiles.start[users] < profiles.start[users + 1]
    users, times = users[observed], np.tile(pairs.at, 2)[observed]
    first_seen = profiles.at[profiles.start[users]]
    if undated := len(np.unique(users[first_seen == UNDATED])):
        found.append(f"{undated:,} undated profiles were taken as static.")
    if late := len(np.unique(users[first_seen > times])):
        found.append(
            f"{late:,} profiles observed only after the events were taken as static, which can "
            "flatter the metrics."
            if setup.late_profiles
            else f"{late:,} profiles observed only after the events were not used for them; "
            "--late-profiles takes them as static."
        )
    return found
