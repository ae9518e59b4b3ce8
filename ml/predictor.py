"""Score pairs of ids with a stored model. The CLI, REST and workers all come through here."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from graph.batch import ACTIONS
from graph.snapshot.content import draft_content
from graph.snapshot.files import Snapshot
from ml.model import EngagementModel, Setup, model_class
from ml.pairs import Pairs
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


@dataclass
class Predictions:
    """`rows` has `user_id`, `tweet_id`, `at`, the actions and `cold_start`, in the order asked."""

    card: Card
    rows: pl.DataFrame
    reasons: list[dict[str, Any] | None] | None


def predict(
    store: Store,
    snapshot: Snapshot,
    asked: pl.DataFrame,
    model_id: str,
    *,
    explain: bool = False,
) -> Predictions:
    """Score `asked`, which has the columns of REQUEST, the last three only if it has drafts."""
    card, model = _load(store, model_id)
    times = asked["at"].fill_null(snapshot.present()) if asked["at"].has_nulls() else asked["at"]
    users, at = snapshot.users(asked["user_id"]), times.to_numpy(writable=True)
    is_draft = asked["tweet_id"].is_null().to_numpy()
    stored = Pairs(users, snapshot.tweets(asked["tweet_id"]), at)
    cold = stored.tweet == len(snapshot.tweet_ids)

    parts = [(np.flatnonzero(~is_draft), stored[~is_draft])]
    if is_draft.any():
        drafts = _drafts(snapshot, asked.filter(is_draft), stored[is_draft])
        parts.append((np.flatnonzero(is_draft), drafts))
        cold[is_draft] = snapshot.users(asked["author_id"].filter(is_draft)) == len(
            snapshot.user_ids
        )

    scores = np.empty((len(users), len(ACTIONS)))
    reasons: list[dict[str, Any] | None] = [None] * (len(users) if explain else 0)
    for places, pairs in parts:
        scores[places] = model.predict(snapshot.arrays, pairs)
        if explain and len(pairs):
            for place, found in zip(
                places, model.explain(snapshot.arrays, pairs) or (), strict=False
            ):
                reasons[place] = found
    columns = zip(ACTIONS, scores.round(DIGITS).T.copy(), strict=True)
    rows = pl.DataFrame(
        [
            asked["user_id"],
            asked["tweet_id"],
            times,
            *(pl.Series(action, column, nan_to_null=True) for action, column in columns),
            pl.Series("cold_start", cold | (users == len(snapshot.user_ids))),
        ]
    )
    return Predictions(card, rows, reasons if explain else None)


def _drafts(snapshot: Snapshot, rows: pl.DataFrame, pairs: Pairs) -> Pairs:
    """Each draft is scored as if it were posted at `at`."""
    from graph.formats.entities import from_text

    numbered = rows.select("text", id=pl.int_range(pl.len()).cast(pl.String))
    described = rows.select("author_id", "text", "lang", created_at=pairs.at)
    content = draft_content(snapshot.tables, described, from_text(numbered))
    return Pairs(pairs.user, np.arange(rows.height, dtype=np.int32), pairs.at, content)


@lru_cache(maxsize=4)
def _load(store: Store, model_id: str) -> tuple[Card, EngagementModel]:
    card = store.find_model(model_id)
    files = store.model_files(card)
    setup = Setup(**card["setup"] | {"actions": tuple(card["setup"]["actions"])})
    model = model_class(card["name"])(setup, card["settings"])
    model.restore(files)
    return card, model
