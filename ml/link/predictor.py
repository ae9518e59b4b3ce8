"""Score pairs of ids with a stored model. The CLI, REST and workers all come through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import polars as pl

from graph.core.clock import iso, now
from graph.ingest.batch import ACTIONS, Batch
from graph.query.handles import ids_of_handles
from graph.snapshot.content import draft_content
from graph.snapshot.files import Snapshot
from graph.snapshot.segmented import Segmented
from graph.state.store import Store
from ml.core.registry import load
from ml.core.results import Card
from ml.link.lookup import find
from ml.link.pairs import Drafts, Pairs
from ml.link.reasons import reasons
from ml.link.results import Prediction
lazy from graph.ingest.formats.entities import from_text
lazy from ml.link.audience.ranker import AudienceRanker
lazy from ml.link.model import PairModel

# A user is an id or a handle. `at` is in epoch milliseconds, and null for the present.
_PAIR = {"user_id": pl.String, "tweet_id": pl.String, "at": pl.Int64}
# A draft has no `tweet_id`, but the last three.
REQUEST = pl.Schema(_PAIR | dict.fromkeys(("author_id", "text", "lang"), pl.String))
_SCORES = dict.fromkeys(ACTIONS, pl.Float64)
# `note` says why a pair has no score.
ANSWER = pl.Schema({**_PAIR, **_SCORES, "cold_start": pl.Boolean, "note": pl.String})
DIGITS = 10
EXPLAINED_ROWS = 1_000

# Plain lists by name: for a request's few rows, making frames costs as much as scoring them.
Columns = Mapping[str, list[Any]]
Reasons = Sequence[dict[str, Any] | None]


@dataclass
class Predictions:
    """`columns` are those of ANSWER, in the order of the request."""

    card: Card
    columns: Columns
    reasons: Reasons | None

    @cached_property
    def rows(self) -> pl.DataFrame:
        return pl.DataFrame(self.columns, ANSWER)


def predict(
    store: Store,
    snapshot: Snapshot,
    request: Columns | pl.DataFrame,
    model_id: str,
    *,
    explain: bool = False,
) -> Predictions:
    """Score `request`, which has the columns of REQUEST, the last three only if it has drafts."""
    card, model = load(store, model_id)
    inputs = request.to_dict(as_series=False) if isinstance(request, pl.DataFrame) else request
    (user_ids, users), tweet_ids = named_users(snapshot, inputs["user_id"]), inputs["tweet_id"]
    tweets, times = find(snapshot, "Tweet", tweet_ids), inputs["at"]
    if None in times:
        defaults = default_times(snapshot, tweets).tolist()
        times = [default if at is None else at for at, default in zip(times, defaults, strict=True)]
    if isinstance(snapshot, Segmented) and not (
        model.reads_segments and None not in tweet_ids and snapshot.answers(times)
    ):
        return predict(store, snapshot.merged(), request, model_id, explain=explain)
    ids = np.array([user_ids, tweet_ids], object).T
    all_pairs = Pairs(users, tweets, np.array(times, np.int64), ids=ids)
    nobody, cold = snapshot.arrays.content.author[-1], tweets == len(snapshot.tweet_ids)

    parts = [(np.arange(len(all_pairs)), all_pairs)]
    if None in tweet_ids:
        is_draft = np.array([tweet is None for tweet in tweet_ids])
        stored, drafted = np.flatnonzero(~is_draft), np.flatnonzero(is_draft)
        drafts = all_pairs[drafted]
        unposted, numbers = read_drafts(snapshot, as_frame(inputs)[drafted], drafts.at)
        drafts = replace(drafts, tweet=numbers, drafts=unposted)
        parts = [(stored, all_pairs[stored]), (drafted, drafts)]
        cold[drafted] = drafts.content(snapshot.arrays).author[drafts.tweet] == nobody

    scores = np.empty((len(all_pairs), len(ACTIONS)))
    why = np.full(len(all_pairs), None)
    for places, pairs in parts:
        scores[places] = model.predict(snapshot, pairs)
        if explain:
            why[places] = explanations(model, snapshot, pairs)
    columns: dict[str, list[Any]] = {"user_id": user_ids, "tweet_id": tweet_ids, "at": times}
    columns |= score_columns(card, scores)
    columns["cold_start"] = (cold | (users == nobody)).tolist()
    columns["note"] = [None] * len(all_pairs)
    created = snapshot.arrays.content.created_at[tweets]
    for place in np.flatnonzero(all_pairs.at < created).tolist():
        columns["note"][place] = too_early(int(created[place]))
        for action in ACTIONS:
            columns[action][place] = None
        why[place] = None
    return Predictions(card, columns, why.tolist() if explain else None)


def score_columns(card: Card, scores: np.ndarray) -> dict[str, list[Any]]:
    """`scores` [pairs, 4] by action, rounded, and null for an action that was not learned."""
    return {
        action: column.tolist() if action in card["actions"] else [None] * len(column)
        for action, column in zip(ACTIONS, scores.round(DIGITS).T, strict=True)
    }


def explanations(model: PairModel | AudienceRanker, snapshot: Snapshot, pairs: Pairs) -> Reasons:
    """Each pair's reasons, or None where the model gives none."""
    why: list[dict[str, Any] | None] = []
    for first in range(0, len(pairs), EXPLAINED_ROWS):
        part = pairs[first : first + EXPLAINED_ROWS]
        effects = model.effects(snapshot, part)
        why += reasons(effects, model.setup.actions) if effects else [None] * len(part)
    return why


def named_users(snapshot: Snapshot, names: list[str]) -> tuple[list[str], np.ndarray]:
    """The ids of users who are named by id or handle, and their numbers in the snapshot."""
    users = find(snapshot, "User", names)
    nobody = snapshot.arrays.content.author[-1]
    unknown = dict.fromkeys(names[place] for place in np.flatnonzero(users == nobody).tolist())
    if unknown and (holders := ids_of_handles(snapshot.handles, unknown)):
        names = [holders.get(name, name) for name in names]
        users = find(snapshot, "User", names)
    return names, users


def default_times(snapshot: Snapshot, tweets: np.ndarray) -> np.ndarray:
    """Each tweet's default `at`: the graph's present, or just after the tweet if that is later."""
    created, present = snapshot.arrays.content.created_at[tweets], snapshot.present()
    return np.where((present <= created) & (created <= now()), created + 1, present)


def too_early(created_at: int) -> str:
    """Why a pair whose `at` precedes its tweet has no score."""
    return f"There is no score for a time before the tweet was posted, at {iso(created_at)}."


def as_frame(request: Columns) -> pl.DataFrame:
    return pl.DataFrame(request, {name: REQUEST[name] for name in request})


def records(columns: Columns, why: Reasons | None = None) -> list[Prediction]:
    """Predictions as they are sent, with `at` in ISO 8601, and `note` only where there is one."""
    spelled = {at: iso(at) for at in set(columns["at"])}
    sent = {**columns, "at": [spelled[at] for at in columns["at"]]}
    notes = sent.pop("note", [])
    if why is not None:
        sent["reasons"] = list(why)
    rows = [dict(zip(sent, row, strict=True)) for row in zip(*sent.values(), strict=True)]
    for row, note in zip(rows, notes, strict=False):
        if note:
            row["note"] = note
    return cast(list[Prediction], rows)


def read_drafts(
    snapshot: Snapshot, rows: pl.DataFrame, at: np.ndarray
) -> tuple[Drafts, np.ndarray]:
    """The distinct drafts of `rows` as if posted at `at` [rows], and each row's among them."""
    authors = pl.Series("author_id", named_users(snapshot, rows["author_id"].to_list())[0])
    described = rows.select(authors, "text", "lang", created_at=at)
    table = described.unique(maintain_order=True).with_row_index("id")
    joined = described.join(table, on=described.columns, nulls_equal=True, maintain_order="left")
    entities = Batch(from_text(table.select(pl.col("id").cast(pl.String), "text")))
    table = table.drop("id").with_columns(tokens=pl.lit(None, pl.List(pl.Int64)))
    drafts = Drafts(draft_content(snapshot.tables, table, entities), table)
    return drafts, joined["id"].to_numpy().astype(np.int32)
