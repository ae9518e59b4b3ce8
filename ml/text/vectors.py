"""The vectors of a snapshot's tweets, each computed when it is first needed."""

import json
from abc import ABC, abstractmethod
from importlib import import_module
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from graph.snapshot.files import Snapshot
from ml.core.candidate import Files
from ml.link.features.search import latest_events
from ml.link.pairs import Pairs, pick

MAX_TRAINING_TEXTS = 100_000
HISTORY = 20
_CHUNK = 20_000


class Embedder(ABC):
    """Turns rows with `text` or `tokens` into float32 [rows, width], each row on its own."""

    width: int

    @abstractmethod
    def embed(self, texts: pl.DataFrame) -> np.ndarray: ...

    @abstractmethod
    def dump(self) -> Files: ...

    @classmethod
    @abstractmethod
    def restore(cls, files: Files) -> Self: ...


# Stored models name their embedder by its class; this says where that lives today.
_MODULES = {
    "HashedTfidf": "tfidf",
    "ReducedTfidf": "tfidf",
    "WordVectors": "glove",
    "SentenceEncoder": "sentences",
    "TunedBert": "bert",
}


def texts_of(table: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    """`text` and `tokens` of those `rows` that have either, with each one's `place` among them."""
    texts = pl.DataFrame([pick(table[name], rows) for name in ("text", "tokens")])
    written = (pl.col("text").str.len_bytes() > 0) | (pl.col("tokens").list.len() > 0)
    return texts.with_row_index("place").filter(written)


def training_texts(snapshot: Snapshot, pairs: Pairs) -> pl.DataFrame:
    """The texts that a vocabulary may be made from: those of the rows being fitted."""
    tweets = np.unique(pairs.tweet)
    step = -(-len(tweets) // MAX_TRAINING_TEXTS)
    return texts_of(pairs.table(snapshot), tweets[::step])


class TweetVectors:
    """A tweet without text has the vector zero."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder, self.width = embedder, embedder.width
        self._known: WeakKeyDictionary[Snapshot, tuple[np.ndarray, np.ndarray]] = (
            WeakKeyDictionary()
        )

    def of_tweets(self, snapshot: Snapshot, tweets: np.ndarray) -> np.ndarray:
        """float32 [tweets, width], by the tweets' numbers in the snapshot."""
        vectors = np.empty((len(tweets), self.width), np.float32)
        for segment, places, rows in snapshot.segments("Tweet", tweets):
            vectors[places] = self._of_rows(segment, rows)
        return vectors

    def _of_rows(self, snapshot: Snapshot, tweets: np.ndarray) -> np.ndarray:
        if snapshot not in self._known:
            size = len(snapshot.tweet_ids) + 1
            self._known[snapshot] = np.zeros((size, self.width), np.float32), np.zeros(size, bool)
        vectors, done = self._known[snapshot]
        missing = np.unique(tweets[~done[tweets]])
        for first in range(0, len(missing), _CHUNK):
            rows = missing[first : first + _CHUNK]
            vectors[rows] = self._embed(snapshot.tables.nodes["Tweet"], rows)
            done[rows] = True
        return vectors[tweets]

    def of_pairs(self, snapshot: Snapshot, pairs: Pairs) -> np.ndarray:
        """float32 [pairs, width] for each pair's tweet or draft."""
        if pairs.drafts is None:
            return self.of_tweets(snapshot, pairs.tweet)
        drafts, places = np.unique(pairs.tweet, return_inverse=True)
        return self._embed(pairs.drafts.table, drafts)[places]

    def affinity(self, snapshot: Snapshot, pairs: Pairs, history: int = HISTORY) -> np.ndarray:
        """[pairs, 2]: the mean and greatest cosine to the reader's latest other tweets, or NaN."""
        events, out = snapshot.arrays.events, np.full((len(pairs), 2), np.nan, np.float32)
        for first in range(0, len(pairs), _CHUNK):
            part = pairs[first : first + _CHUNK]
            rows, owner = latest_events(events, events.of_user, part.user, part.at, history)
            theirs = _unit(self.of_tweets(snapshot, events.tweet[rows]))
            cosine = (theirs * _unit(self.of_pairs(snapshot, part))[owner]).sum(axis=1)
            counted = (cosine != 0) & (events.tweet[rows] != part.nodes(snapshot.arrays)[owner])
            owner, cosine = owner[counted], cosine[counted]
            places, starts, counts = np.unique(owner, return_index=True, return_counts=True)
            out[first + places, 0] = np.bincount(owner, cosine)[places] / counts
            out[first + places, 1] = np.maximum.reduceat(cosine, starts)
        return out

    def dump(self) -> Files:
        kind = json.dumps(type(self.embedder).__name__).encode()
        return {"embedder.json": kind, **self.embedder.dump()}

    @classmethod
    def restore(cls, files: Files) -> Self:
        kind = json.loads(files["embedder.json"])
        return cls(getattr(import_module(f"ml.text.{_MODULES[kind]}"), kind).restore(files))

    def _embed(self, table: pl.DataFrame, rows: np.ndarray) -> np.ndarray:
        vectors, texts = np.zeros((len(rows), self.width), np.float32), texts_of(table, rows)
        if texts.height:
            vectors[texts["place"].to_numpy()] = self.embedder.embed(texts)
        return vectors


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
