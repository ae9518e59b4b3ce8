"""Score pairs of ids with a stored model. The CLI, REST and workers all come through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from graph.batch import ACTIONS, Batch
from graph.clock import iso
from graph.snapshot.content import draft_content
from graph.snapshot.files import Snapshot
from ml.model import EngagementModel, Setup, model_class
from ml.pairs import Drafts, Pairs
from ml.reasons import reasons
from ml.store import Card, Store

# `at` is epoch milliseconds, null for the present. A draft has no `tweet_id`, but the last three.
REQUEST = pl.Schema(
    {
        "user_id": pl.String,
        "tweet_id": pl.String,
        "at": pl.Int64,
        "author_id": pl.String,
        "text": pl.String,
        "lang": pl.String,
    }
)
DIGITS = 10
EXPLAINED_ROWS = 1_000

Reasons = Sequence[dict[str, Any] | None]


@dataclass
class Predictions:
    """`rows` has `user_id`, `tweet_id`, `at`, the actions and `cold_start`, in the order asked."""

    card: Card
    rows: pl.DataFrame
    reasons: Reasons | None


def predict(
    store: Store, snapshot: Snapshot, asked: pl.DataFrame, model_id: str, *, explain: bool = False
) -> Predictions:
    """Score `asked`, which has the columns of REQUEST, the last three only if it has drafts."""
    card, model = _load(store, model_id)
    user_ids, tweet_ids, times = asked["user_id"], asked["tweet_id"], asked["at"]
    if times.has_nulls():
        times = times.fill_null(snapshot.present())
    users, tweets = snapshot.users(user_ids), snapshot.tweets(tweet_ids)
    ids = pl.DataFrame([user_ids, tweet_ids])
    every = Pairs(users, tweets, times.to_numpy(writable=True), ids=ids)
    cold = tweets == len(snapshot.tweet_ids)

    parts = [(np.arange(len(every)), every)]
    if tweet_ids.has_nulls():
        stored, drafted = (
            np.flatnonzero(rows) for rows in (tweet_ids.is_not_null(), tweet_ids.is_null())
        )
        drafts = _drafts(snapshot, asked[drafted], every[drafted])
        parts = [(stored, every[stored]), (drafted, drafts)]
        cold[drafted] = drafts.content(snapshot.arrays).author[drafts.tweet] == len(
            snapshot.user_ids
        )

    scores = np.empty((len(ACTIONS), len(every)))
    why: list[dict[str, Any] | None] = [None] * (len(every) if explain else 0)
    for places, pairs in parts:
        scores[:, places] = model.predict(snapshot, pairs).T.round(DIGITS)
        for first in range(0, len(pairs) if explain else 0, EXPLAINED_ROWS):
            if effects := model.effects(snapshot, pairs[first : first + EXPLAINED_ROWS]):
                for place, found in zip(
                    places[first:], reasons(effects, model.setup.actions), strict=False
                ):
                    why[place] = found
    columns = (
        pl.Series(a, column, nan_to_null=True) for a, column in zip(ACTIONS, scores, strict=True)
    )
    cold_start = pl.Series("cold_start", cold | (users == len(snapshot.user_ids)))
    rows = pl.DataFrame([user_ids, tweet_ids, times, *columns, cold_start])
    return Predictions(card, rows, why if explain else None)


def records(rows: pl.DataFrame, why: Reasons | None = None) -> list[dict[str, Any]]:
    """Predictions as they are sent, with `at` in ISO 8601."""
    found = rows.to_dicts()
    spelled = {at: iso(at) for at in {row["at"] for row in found}}
    for row in found:
        row["at"] = spelled[row["at"]]
    for row, own in zip(found, why or (), strict=False):
        row["reasons"] = own
    return found


def _drafts(snapshot: Snapshot, rows: pl.DataFrame, pairs: Pairs) -> Pairs:
    """Each distinct draft is read once, and scored as if it were posted at `at`."""
    from graph.formats.entities import from_text

    described = rows.select("author_id", "text", "lang", created_at=pairs.at)
    table = described.unique(maintain_order=True).with_row_index("id")
    places = described.join(table, on=described.columns, nulls_equal=True, maintain_order="left")[
        "id"
    ]
    entities = Batch(from_text(table.select(pl.col("id").cast(pl.String), "text")))
    table = table.drop("id").with_columns(tokens=pl.lit(None, pl.List(pl.Int64)))
    drafts = Drafts(draft_content(snapshot.tables, table, entities), table)
    return Pairs(pairs.user, places.to_numpy().astype(np.int32), pairs.at, drafts, pairs.ids)


@lru_cache(maxsize=4)
def _load(store: Store, model_id: str) -> tuple[Card, EngagementModel]:
    card = store.find_model(model_id)
    files = store.model_files(card)
    setup = Setup(**card["setup"] | {"actions": tuple(card["setup"]["actions"])})
    model = model_class(card["name"])(setup, card["settings"])
    model.restore(files)
    return card, model
