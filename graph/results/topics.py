"""The runs of `analyze topics`, in the store. A run holds only which post has which topic.

Posts appear as hashes of their ids, and all words are read from the graph when a run is shown. So
a run keeps no text and no account of a post that was deleted.
"""

import io
import json
from typing import Any

lazy import numpy as np
lazy import polars as pl
lazy from xxhash import xxh3_64_intdigest

from graph.core import clock
from graph.core.errors import NotFound, NotReady
from graph.results.analysis_runs import LATEST, StoredRun
lazy from graph.snapshot.files import Snapshot
lazy from graph.state.store import Store

TASK = "analyze-topics"
_FOLDER = "topics"
# The topic of a post that the run did not see, and of one that fits no topic. Topics start at 0.
OUTSIDE, NO_TOPIC = -2, -1


class TopicRun(StoredRun):
    """The run found `topic_count` topics in that many `posts`."""

    posts: int
    topic_count: int


def save(
    store: Store, run_id: str, parameters: dict[str, Any], tweet_ids: pl.Series, topics: np.ndarray
) -> TopicRun:
    """Store each tweet's topic. No run replaces another, since slices may name its topics."""
    pl.DataFrame({"post": _hashes(tweet_ids), "topic": topics}).write_parquet(table := io.BytesIO())
    run: TopicRun = {
        "id": run_id,
        "created_at": clock.iso(clock.now()),
        "parameters": parameters,
        "posts": len(topics),
        "topic_count": int(topics.max()) + 1,
    }
    store.write(f"{_FOLDER}/{run_id}.parquet", table.getvalue())
    store.write(f"{_FOLDER}/{run_id}.json", json.dumps(run).encode())
    return run


def runs(store: Store) -> list[TopicRun]:
    """The runs, newest first."""
    files = (store.read(name) for name in store.names(_FOLDER) if name.endswith(".json"))
    listed = [json.loads(file) for file in files if file]
    return sorted(listed, key=lambda run: run["created_at"], reverse=True)


def get(store: Store, run_id: str) -> TopicRun:
    """The run with this id, or the newest for LATEST."""
    for run in runs(store):
        if run_id in (LATEST, run["id"]):
            return run
    if run_id == LATEST:
        raise NotReady("No topics have been found yet; `flockgraph analyze topics` does that.")
    raise NotFound(f"There is no run {run_id[:40]!r}; `flockgraph analyze topics runs` lists them.")


def remove(store: Store, run: TopicRun) -> None:
    for extension in ("json", "parquet"):
        store.remove(f"{_FOLDER}/{run['id']}.{extension}")


def topics_of(store: Store, run: TopicRun, snapshot: Snapshot) -> np.ndarray:
    """int16 [tweets]: the topic of each of the snapshot's tweets, or OUTSIDE."""
    stored = pl.read_parquet(store.read(f"{_FOLDER}/{run['id']}.parquet") or b"")
    posts = _hashes(snapshot.tweet_ids)
    return posts.replace_strict(stored["post"], stored["topic"], default=OUTSIDE).to_numpy()


def _hashes(ids: pl.Series) -> pl.Series:
    # Polars's own hash may change with its version.
    return pl.Series(np.fromiter(map(xxh3_64_intdigest, ids.cast(pl.Binary)), np.uint64, len(ids)))
