"""Examples for audiences: each engagement against users of its tweet's shortlist at the time."""

import numpy as np
import polars as pl

from graph.ingest.batch import ACTIONS
from graph.snapshot.files import Snapshot
from ml.link.audience.shortlist import Shortlist
from ml.link.examples import Examples
from ml.link.pairs import Pairs

MAX_QUERIES = 8_000
MIN_QUERIES = 100


def chance_drawn(places: np.ndarray) -> np.ndarray:
    """The chance that the user at each place of a shortlist is a negative: about 32 of 500 are."""
    return 9 / (places + 15)


def audience_examples(snapshot: Snapshot, engagements: pl.DataFrame, seed: int) -> Examples | None:
    """The rows of the `engagements` whose reader was on the shortlist, if there are any."""
    random, parts, labels = np.random.default_rng(seed), [], []
    # An action that has no dated example says nothing against any engager.
    taken = engagements.select(pl.col(ACTIONS).fill_null(True)).to_numpy()
    for query, (user, tweet, at) in enumerate(engagements["user", "tweet", "at"].iter_rows()):
        shortlist = Shortlist(snapshot.arrays, tweet, at)
        engaged = shortlist.users == user
        if engaged.any():
            drawn = random.random(len(engaged)) < chance_drawn(np.arange(len(engaged)))
            places = np.flatnonzero(drawn | engaged)
            parts.append(shortlist.described(places))
            labels.append(np.outer(engaged[places], taken[query]))
    if not parts:
        return None
    queries = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    return Examples(Pairs.joined(parts), np.concatenate(labels, dtype=np.float32), queries)
