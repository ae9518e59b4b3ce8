"""A model's inputs by name: compiled features, the users' own columns, and the tweet's wording."""

from collections.abc import Sequence
from itertools import compress, groupby

import numpy as np

from graph.ingest.batch import FEATURE_PREFIX
from graph.snapshot.files import Snapshot
from ml.core.inputs import varying_columns
from ml.link import features
from ml.link.pairs import Pairs
lazy from ml.node import inputs as user_inputs
lazy from ml.text.tfidf import ReducedTfidf
lazy from ml.text.vectors import TweetVectors, training_texts

AFFINITY = ("text_affinity_mean", "text_affinity_max")
WIDTH = 32
# The reader's latest tweets that the wording is compared with.
HISTORY = 10
MIN_TEXTS, MAX_TEXTS = 50, 20_000
# The share of rows whose reader must have earlier texts, for the wording to tell readers apart.
MIN_READ = 0.05
_SOURCES = dict.fromkeys(features.NAMES, "compiled") | dict.fromkeys(AFFINITY, "text")


def fit_vectors(snapshot: Snapshot, pairs: Pairs, seed: int) -> TweetVectors | None:
    """Tf-idf vectors of the pairs' tweets, if enough have text. An encoder would be too slow."""
    texts = training_texts(snapshot, pairs)
    if texts.height < MIN_TEXTS:
        return None
    texts = texts.gather_every(-(-texts.height // MAX_TEXTS))
    vectors = TweetVectors(ReducedTfidf.fit(texts, WIDTH, seed))
    affinity = vectors.affinity(snapshot, pairs[:: -(-len(pairs) // 2000)], HISTORY)
    return vectors if np.mean(~np.isnan(affinity)) >= MIN_READ else None


def choose(
    snapshot: Snapshot, pairs: Pairs, names: Sequence[str], text: TweetVectors | None, late: bool
) -> tuple[str, ...]:
    """Those of `names`, the users' `feature_*` columns and AFFINITY that vary over `pairs`."""
    names = list(names)
    for who in ("reader", "author"):
        users = np.unique(_people(snapshot, pairs, who))
        columns = user_inputs.available(snapshot, users[users < len(snapshot.user_ids)])
        names += [f"{who}_{column}" for column in columns if column.startswith(FEATURE_PREFIX)]
    names += AFFINITY if text else ()
    values = compute(snapshot, pairs, names, text, late)
    return tuple(compress(names, varying_columns(values))) or tuple(names[:1])


def compute(
    snapshot: Snapshot, pairs: Pairs, names: Sequence[str], text: TweetVectors | None, late: bool
) -> np.ndarray:
    """float32 [pairs, names]. What `pairs` carry is taken from them."""
    carried = pairs.features.columns if pairs.features else {}

    def source_of(name: str) -> str:
        return "carried" if name in carried else _SOURCES.get(name) or name.partition("_")[0]

    parts = []
    for source, group in groupby(names, source_of):
        part = list(group)
        if pairs.features and source == "carried":
            parts.append(pairs.features.select(part))
        elif source == "compiled":
            parts.append(features.compute(snapshot.arrays, pairs, part, late_profiles=late))
        elif text and source == "text":
            affinity = text.affinity(snapshot, pairs, HISTORY)
            parts.append(affinity[:, [AFFINITY.index(name) for name in part]])
        else:
            parts.append(_own_columns(snapshot, pairs, source, part))
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def _people(snapshot: Snapshot, pairs: Pairs, who: str) -> np.ndarray:
    return pairs.user if who == "reader" else pairs.content(snapshot.arrays).author[pairs.tweet]


def _own_columns(snapshot: Snapshot, pairs: Pairs, who: str, names: list[str]) -> np.ndarray:
    """float32 [pairs, names] of the `feature_*` columns of each pair's reader or author."""
    users, places = np.unique(_people(snapshot, pairs, who), return_inverse=True)
    known = np.flatnonzero(users != len(snapshot.user_ids))
    columns = [name.partition("_")[2] for name in names]
    values = np.full((len(users), len(names)), np.nan, np.float32)
    for segment, part, rows in snapshot.segments("User", users[known]):
        values[known[part]] = user_inputs.compute(segment, rows, columns, 0)
    return values[places]
