"""The ways to describe an account or a post to a linear model, none of which needs a label."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from graph.core.schema import DAY, HOUR, UNDATED
from graph.snapshot.files import Snapshot
from graph.snapshot.memo import once_a_snapshot
from ml.node.edges import adjacency, normalised
from ml.node.embeddings import embeddings, svd, tfidf, unit

# Few labels can only use an embedding's first columns, and many can use all.
WIDTHS = (8, 32, 128)
# Two times are the more alike, the more of the periods of these lengths they share.
SPANS = (HOUR, 4 * HOUR, DAY, 4 * DAY, 16 * DAY, 64 * DAY, 256 * DAY)
PERIOD_COLUMNS = 2**18 - 5  # A prime

type Rows = np.ndarray | csr_array


class View(NamedTuple):
    # What it tells of, as reasons say it.
    topic: str
    # From the numbers of nodes to their rows: sparse of length 1, or dense as an embedding.
    rows: Callable[[np.ndarray], Rows]


def views(snapshot: Snapshot, entity: str) -> dict[str, View]:
    """By name. Nothing is computed until rows are asked for."""
    content = snapshot.arrays.content
    created = content.created_at if entity == "tweet" else snapshot.arrays.user_created_at
    by_name = {"time": View("time of creation", lambda numbers: _periods(created[numbers]))}
    for by in ("ties", "words"):
        by_name[by] = View(by, partial(_terms, snapshot, entity, by))
    for by in ("ties", "rare ties", "words"):
        topic = by.removeprefix("rare ")
        by_name[f"{by}, embedded"] = View(topic, partial(_projected, snapshot, entity, by))
        by_name[f"{by}, mean term"] = View(topic, partial(_mean_term, snapshot, entity, by))
    if entity == "user":
        return by_name | {"neighbours": View("ties", partial(_of_neighbours, snapshot))}

    def authors(tweets: np.ndarray) -> csr_array:
        return _authors(snapshot)[tweets]

    return by_name | {
        "author": View("author", authors),
        "author, embedded": View(
            "author", lambda t: authors(t) @ embeddings(snapshot, "user", "ties")
        ),
    }


def _terms(snapshot: Snapshot, entity: str, by: str, numbers: np.ndarray) -> Rows:
    return tfidf(snapshot, entity, by)[0][numbers]


def _projected(snapshot: Snapshot, entity: str, by: str, numbers: np.ndarray) -> Rows:
    rows, directions, _ = svd(snapshot, entity, by)
    return rows[numbers] @ directions


def _mean_term(snapshot: Snapshot, entity: str, by: str, numbers: np.ndarray) -> Rows:
    """Each term's own vector has length 1 here, so an obscure one counts as a famous one does."""
    rows, directions, strengths = svd(snapshot, entity, by)
    return rows[numbers] @ unit(directions * strengths)


def _of_neighbours(snapshot: Snapshot, users: np.ndarray) -> Rows:
    return _between_users(snapshot)[users] @ embeddings(snapshot, "user", "ties")


@once_a_snapshot
def _between_users(snapshot: Snapshot, /) -> csr_array:
    return normalised(adjacency(snapshot, "user", "user"))


@once_a_snapshot
def _authors(snapshot: Snapshot, /) -> csr_array:
    return adjacency(snapshot, "tweet", "user", "rev_posted")


def _periods(times: np.ndarray) -> Rows:
    """A hashed column for each period that holds a time. Each of SPANS is cut in two ways."""
    spans, dated = np.repeat(SPANS, 2), np.flatnonzero(times != UNDATED)
    periods = (times[dated, None] + spans // 2 * (np.arange(len(spans)) % 2)) // spans
    columns = (periods * len(spans) + np.arange(len(spans))) % PERIOD_COLUMNS
    values = np.full(columns.size, len(spans) ** -0.5)
    places = dated.repeat(len(spans)), columns.ravel()
    return csr_array((values, places), (len(times), PERIOD_COLUMNS))
