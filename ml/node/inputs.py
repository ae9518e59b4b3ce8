"""An account's own inputs by name. Ids, labels, splits and groups are never among them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from graph.ingest.batch import FEATURE_PREFIX
from graph.snapshot.files import Snapshot
from ml.node import behaviour, profiles


def available(snapshot: Snapshot, users: np.ndarray) -> list[str]:
    """Our own inputs, then the `feature_*` columns that any of `users` has."""
    loaded = snapshot.tables.nodes["User"]["feature_names"][users].explode().drop_nulls()
    return [*profiles.INPUTS, *behaviour.WORDS, *loaded.unique().sort()]


def compute(snapshot: Snapshot, users: np.ndarray, names: Sequence[str], epoch: int) -> np.ndarray:
    """float32 [users, names], NaN where unknown."""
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
    return profiles.INPUTS[name][0] if name in profiles.INPUTS else behaviour.WORDS.get(name, name)
