"""An account's own inputs by name. Ids, labels, splits and groups are never among them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from graph.ingest.batch import FEATURE_PREFIX
from graph.snapshot.files import Snapshot
from ml.node import behaviour, profiles


def available(snapshot: Snapshot, users: np.ndarray) -> list[str]:
    """Our own inputs, then the `feature_*` columns that any of `users` has."""
    given = snapshot.tables.nodes["User"]["feature_names"][users].explode().drop_nulls()
    return [*profiles.INPUTS, *behaviour.WORDS, *given.unique().sort()]


def compute(snapshot: Snapshot, users: np.ndarray, names: Sequence[str], epoch: int) -> np.ndarray:
    """float32 [users, names], NaN where unknown."""
    out = np.full((len(users), len(names)), np.nan, np.float32)
    places = {name: place for place, name in enumerate(names)}
    stated = [name for name in names if name in profiles.INPUTS]
    for values in profiles.compute(snapshot, users, stated, epoch):
        out[:, places[values.name]] = values.to_numpy()
    for name in places.keys() & behaviour.WORDS:
        out[:, places[name]] = behaviour.column(snapshot, name)[users]
    if given := {name: place for name, place in places.items() if is_given(name)}:
        cells = (
            snapshot.tables.nodes["User"]
            .select(name="feature_names", value="feature_values")[users]
            .with_row_index()
            .explode("name", "value")
            .with_columns(pl.col("name").replace_strict(given, default=None))
            .drop_nulls()
        )
        out[cells["index"].to_numpy(), cells["name"].to_numpy()] = cells["value"].clip(-3e38, 3e38)
    return out


def is_given(name: str) -> bool:
    return name.startswith(FEATURE_PREFIX)


def words(name: str) -> str:
    return profiles.INPUTS[name][0] if name in profiles.INPUTS else behaviour.WORDS.get(name, name)


def squashed(values: np.ndarray) -> np.ndarray:
    """A signed logarithm, since counts span many orders."""
    found: np.ndarray = np.sign(values) * np.log1p(np.abs(values))
    return found
