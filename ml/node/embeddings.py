"""Vectors of accounts and posts, by their ties or their words, learned without labels.

They are computed once a snapshot. Only vectors of the same snapshot can be compared.
"""

from typing import Literal

import numpy as np
import polars as pl
from scipy.sparse import csr_array, eye_array, hstack
lazy from sklearn.utils.extmath import randomized_svd

from graph.snapshot.files import Snapshot
from graph.snapshot.memo import once_a_snapshot
from graph.text.stop_words import is_stop_word
from graph.text.words import words
from ml.node.edges import NODE_TYPES, adjacency, ids

type Basis = Literal["ties", "words"]

WIDTH = 128
# The directions are fitted to so many rows, and to so many of the commonest columns.
FITTED_ROWS, FITTED_COLUMNS = 100_000, 100_000
# Stop words are common, so this many rows show them all.
LANGUAGE_ROWS = 20_000


@once_a_snapshot
def embeddings(snapshot: Snapshot, entity: str, by: Basis, /) -> np.ndarray:
    """float32 [nodes, WIDTH] for every "user" or "tweet": a truncated SVD of its `tfidf`.

    Rows have length 1, or 0 for a node that shares nothing with another. The leading columns hold
    the coarsest structure, so the first few are an embedding too.
    """
    rows, directions, _ = svd(snapshot, entity, by)
    return unit(rows @ directions)


@once_a_snapshot
def svd(snapshot: Snapshot, entity: str, by: str, /) -> tuple[csr_array, np.ndarray, np.ndarray]:
    """`tfidf` with its commonest terms, their directions [terms, WIDTH], and singular values."""
    rows, _ = tfidf(snapshot, entity, by)
    uses = np.bincount(rows.indices, minlength=rows.shape[1])
    rows = rows[:, np.sort(np.argsort(-uses, kind="stable")[:FITTED_COLUMNS])]
    directions = np.zeros((rows.shape[1], WIDTH), np.float32)
    strengths = np.zeros(WIDTH, np.float32)
    if rows.nnz:
        filled = np.flatnonzero(np.diff(rows.indptr))
        sample = rows[np.random.default_rng(0).permutation(filled)[:FITTED_ROWS]]
        rank = min(WIDTH, *sample.shape)
        _, strengths[:rank], leading = randomized_svd(sample, rank, n_iter=4, random_state=0)
        directions[:, :rank] = leading.T
    return rows, directions, strengths


@once_a_snapshot
def tfidf(snapshot: Snapshot, entity: str, by: str, /) -> tuple[csr_array, pl.Series]:
    """float32 [nodes, terms] with rows of length 1 or 0, and the terms' names.

    A term is a word, or a node as `TYPE:ID`. Terms that only one node has are left out. `by` is a
    `Basis`, or "rare ties", which weighs hubs down further and so shows small circles.
    """
    counts, names = (_words if by == "words" else _ties)(snapshot, entity)
    uses = np.bincount(counts.indices, minlength=counts.shape[1])
    shared = np.flatnonzero(uses > 1)
    rows = csr_array(counts[:, shared])
    rarity = (np.sqrt if by == "rare ties" else np.log1p)(rows.shape[0] / uses[shared])
    rows.data = np.log1p(rows.data) * rarity[rows.indices]
    rows.data /= np.sqrt((rows * rows).sum(axis=1)).repeat(np.diff(rows.indptr))
    return rows.astype(np.float32), names[shared]


@once_a_snapshot
def is_telling(snapshot: Snapshot, entity: str, by: str, /) -> np.ndarray:
    """bool [terms of `tfidf`]: which are worth showing, as they are not mostly stop words."""
    rows, names = tfidf(snapshot, entity, by)
    if by != "words" or not rows.nnz:
        return np.ones(len(names), bool)
    sample = rows[:: 1 + rows.shape[0] // LANGUAGE_ROWS].tocoo()
    languages = pl.repeat(None, sample.shape[0], eager=True)
    votes = np.where(is_stop_word(names, sample.row, sample.col, languages), -1, 1)
    return np.bincount(sample.col, votes, len(names)) >= 0


def readable(snapshot: Snapshot, term: str) -> str:
    """A term of `tfidf` as people write it."""
    kind, _, key = term.partition(":")
    if kind == "user" and key:
        number = int(snapshot.users(pl.Series([key]))[0])
        handles = snapshot.tables.nodes["User"]["screen_name"]
        return f"@{handles[number]}" if number < len(handles) and handles[number] else term
    return {"hashtag": f"#{key}", "link": key}.get(kind, term) if key else term


def unit(vectors: np.ndarray) -> np.ndarray:
    """With each row scaled to length 1. One that is zero but for rounding becomes zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return vectors / np.where(lengths > 1e-5, lengths, np.inf)[:, None]


def _ties(snapshot: Snapshot, entity: str) -> tuple[csr_array, pl.Series]:
    """A node has itself and its neighbours, and an account also what its posts point to."""
    blocks = {target: adjacency(snapshot, entity, target) for target in NODE_TYPES}
    blocks[entity] += eye_array(len(ids(snapshot, entity)), dtype=np.float32)
    if entity == "user":
        shared = adjacency(snapshot, "user", "tweet", "posted", "retweeted")
        blocks |= {t: shared @ adjacency(snapshot, "tweet", t) for t in ("hashtag", "link")}
    names = pl.concat(f"{target}:" + ids(snapshot, target) for target in blocks)
    return hstack(list(blocks.values()), "csr"), names


def _words(snapshot: Snapshot, entity: str) -> tuple[csr_array, pl.Series]:
    """An account has the words of its profile, and of what it posted and retweeted."""
    tweets, users = snapshot.tables.nodes["Tweet"], snapshot.tables.nodes["User"]
    lists = words(tweets["text"]).zip_with(
        tweets["text"].is_not_null(), tweets["tokens"].cast(pl.List(pl.String))
    )
    if entity == "user":
        profile = pl.concat_str("name", "description", "location", separator=" ", ignore_nulls=True)
        lists = pl.concat([lists, words(users.select(profile).to_series())])
    cells = lists.to_frame("word").with_row_index().explode("word").drop_nulls()
    names = cells["word"].unique().sort()
    places = cells["index"].to_numpy(), cells["word"].rank("dense").to_numpy() - 1
    counts = csr_array((np.ones(cells.height, np.float32), places), (len(lists), len(names)))
    if entity == "user":
        shared = adjacency(snapshot, "user", "tweet", "posted", "retweeted")
        counts = shared @ counts[: tweets.height] + counts[tweets.height :]
    return counts, names
