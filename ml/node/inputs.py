"""An account's or post's inputs by name. Ids, labels, splits and groups are never among them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from graph.ingest.batch import FEATURE_PREFIX
from graph.snapshot.files import Snapshot
from ml.node import behaviour, posts, profiles

# Before the name of an input that a post has from its author.
AUTHOR = "author:"


def available(snapshot: Snapshot, numbers: np.ndarray, entity: str = "user") -> list[str]:
    """Our own inputs, then the `feature_*` columns that any of these users or authors has."""
    if entity == "tweet":
        authors = snapshot.arrays.content.author[numbers]
        of_authors = available(snapshot, authors[authors < len(snapshot.user_ids)])
        return [*posts.WORDS, *(AUTHOR + name for name in of_authors)]
    loaded = snapshot.tables.nodes["User"]["feature_names"][numbers].explode().drop_nulls()
    return [*profiles.INPUTS, *behaviour.WORDS, *loaded.unique().sort()]


def compute(
    snapshot: Snapshot, numbers: np.ndarray, names: Sequence[str], epoch: int, entity: str = "user"
) -> np.ndarray:
    """float32 [numbers, names], NaN where unknown."""
    return (_of_users if entity == "user" else _of_tweets)(snapshot, numbers, names, epoch)


def _of_tweets(
    snapshot: Snapshot, tweets: np.ndarray, names: Sequence[str], epoch: int
) -> np.ndarray:
    out = np.full((len(tweets), len(names)), np.nan, np.float32)
    authors = snapshot.arrays.content.author[tweets]
    known, inherited = authors < len(snapshot.user_ids), np.isin(names, [*posts.WORDS], invert=True)
    of_authors = [name.removeprefix(AUTHOR) for name in names if name not in posts.WORDS]
    out[np.ix_(known, inherited)] = _of_users(snapshot, authors[known], of_authors, epoch)
    for column in np.flatnonzero(~inherited).tolist():
        out[:, column] = posts.column(snapshot, tweets, names[column])
    return out


def _of_users(
    snapshot: Snapshot, users: np.ndarray, names: Sequence[str], epoch: int
) -> np.ndarray:
    out = np.full((len(users), len(names)), np.nan, np.float32)
    columns = {name: column for column, name in enumerate(names)}
    of_profile = [name for name in names if name in profiles.INPUTS]
    for values in profiles.compute(snapshot, users, of_profile, epoch):
        out[:, columns[values.name]] = values.to_numpy()
    for name in columns.keys() & behaviour.WORDS:
        out[:, columns[name]] = behaviour.column(snapshot, name)[users]
    if loaded := {name: column for name, column in columns.items() if is_loaded(name)}:
        cells = (
            snapshot.tables.nodes["User"]
            .select(name="feature_names", value="feature_values")[users]
            .with_row_index()
            .explode("name", "value")
            .with_columns(pl.col("name").replace_strict(loaded, default=None))
            .drop_nulls()
        )
        out[cells["index"].to_numpy(), cells["name"].to_numpy()] = cells["value"].clip(-3e38, 3e38)
    return out


def is_loaded(name: str) -> bool:
    """Whether it is one of the user's `feature_*` columns."""
    return name.startswith(FEATURE_PREFIX)


def words(name: str) -> str:
    """How reasons speak of an input."""
    if name.startswith(AUTHOR):
        return f"its author: {words(name.removeprefix(AUTHOR))}"
    if name in profiles.INPUTS:
        return profiles.INPUTS[name][0]
    return (behaviour.WORDS | posts.WORDS).get(name, name)
