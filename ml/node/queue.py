"""What to label next. A queue maps each user's or tweet's id to the reason for its place."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, zip_longest

import numpy as np
import polars as pl

from graph.core.db import Database
from graph.core.errors import NotReady
from graph.ingest.labels import BOTS
from graph.query import labels
from graph.query.labels import LabelTask
from graph.results import anomalies, coordination, review
from graph.results.analysis_runs import LATEST
from graph.snapshot.files import Snapshot
from graph.snapshot.tables import locate

type Queue = dict[str, str]

UNSURE = "The model gives {} {:.0%}, which is among its least sure scores."
NO_MODEL = "No model has picked it: without one, the queue ranges from busy to quiet."
COORDINATED = "The account is in coordination group {number}, which has {size:,} accounts."
ANOMALOUS = "The account is number {rank:,} in the ranking of anomalies."
RECODE = "Another coder has labelled it."
# A class with fewer labels is sought out, if it is `bot` or has under a third of an even share.
ENOUGH = 20
# A coordination group is given up after so many labels of which none has that class.
MISSES = 2


def next_to_label(
    db: Database, snapshot_of: Callable[[], Snapshot], task: LabelTask, limit: int
) -> tuple[Queue, str | None]:
    """The queue, and the id of the model whose doubts it follows, if there is one."""
    unsure, rare = review.least_sure(db, task, limit), _rare_class(task)
    subject = "it" if task.name == BOTS else "its likeliest class"
    queue = {id: UNSURE.format(subject, chance or 0) for id, chance, _ in unsure}
    if rare or not unsure:
        known, snapshot = labels.read(db, task), snapshot_of()
        queue = queue or dict.fromkeys(_busy_to_quiet(snapshot, task, known["id"], limit), NO_MODEL)
        if rare:
            leads = _leads(db, snapshot, task, dict(known.select("id", "label").rows()), rare)
            queue = _in_turn(*leads, queue.items())
    return dict(islice(queue.items(), limit)), unsure[0][2] if unsure else None


def to_recode(db: Database, task: LabelTask, coder: str, limit: int) -> Queue:
    """What has a label but none by `coder`, shuffled so that any number of them is a sample."""
    done = labels.codings(db, task).filter(coder=coder)
    ids = labels.read(db, task).join(done, on="id", how="anti").sort(pl.col("id").hash())["id"]
    return dict.fromkeys(ids.head(limit), RECODE)


def _rare_class(task: LabelTask) -> str | None:
    if not task.counts:
        return None
    name = "bot" if task.name == BOTS else list(task.counts)[-1]
    even_share = sum(task.counts.values()) / len(task.counts)
    # One more, since a class without a label is not yet rare after the first few.
    is_rare = task.name == BOTS or task.counts[name] + 1 < even_share / 3
    return name if is_rare and task.counts[name] < ENOUGH else None


def _leads(
    db: Database, snapshot: Snapshot, task: LabelTask, known: dict[str, str], rare: str
) -> Iterator[Iterable[tuple[str, str]]]:
    """A queue from each analysis that has been run, without what is `known` by its label."""

    def items(suspects: Queue) -> Queue:
        return suspects if task.entity == "user" else _a_post_each(snapshot, suspects)

    queues = []
    with suppress(NotReady):
        groups = [
            items({member["user_id"]: COORDINATED.format(**group) for member in group["members"]})
            for group in coordination.groups(db, LATEST)
        ]
        seen = ([known[id] for id in group if id in known] for group in groups)
        promising = (g for g, s in zip(groups, seen, strict=True) if rare in s or len(s) < MISSES)
        queues.append(_in_turn(*(group.items() for group in promising)))
    with suppress(NotReady):
        ranked = (one for one in anomalies.ranking(db, 100)["accounts"] if one["score"] > 0)
        queues.append(items({one["user_id"]: ANOMALOUS.format(**one) for one in ranked}))
    return ([(id, why) for id, why in queue.items() if id not in known] for queue in queues)


def _a_post_each(snapshot: Snapshot, users: Queue) -> Queue:
    numbers = snapshot.users(pl.Series(list(users), dtype=pl.String))
    authors = snapshot.arrays.content.author[:-1]
    tweets = np.flatnonzero(np.isin(authors, numbers[numbers < len(snapshot.user_ids)]))
    posts = dict(zip(snapshot.user_ids[authors[tweets]], snapshot.tweet_ids[tweets], strict=True))
    return {posts[user]: why for user, why in users.items() if user in posts}


def _in_turn(*queues: Iterable[tuple[str, str]]) -> Queue:
    merged: Queue = {}
    for id, why in filter(None, chain.from_iterable(zip_longest(*queues))):
        merged.setdefault(id, why)
    return merged


def _busy_to_quiet(snapshot: Snapshot, task: LabelTask, known: pl.Series, limit: int) -> pl.Series:
    """The ids of unlabelled users or tweets that can be judged, over the range of activity."""
    arrays, nodes = snapshot.arrays, snapshot.tables.nodes[task.entity.title()]
    if task.entity == "user":
        indexes = [arrays.events.of_user, arrays.follows.of_src, arrays.follows.of_dst]
        described = np.diff(arrays.profiles.start)[:-1] > 0
    else:
        indexes, described = [arrays.events.of_tweet], nodes["text"].is_not_null().to_numpy()
    activity = np.sum([np.diff(index.start)[:-1] for index in indexes], axis=0)
    judgeable = np.flatnonzero(described if described.any() else activity > 0)
    numbers = np.setdiff1d(judgeable, locate(nodes["key"], known), assume_unique=True)
    numbers = numbers[np.argsort(-activity[numbers], kind="stable")]
    # Steps of the golden ratio cover the range evenly, wherever the reviewer stops.
    places = (np.arange(2 * limit) * (5**0.5 - 1) / 2 % 1) ** 2 * len(numbers)
    picked = dict.fromkeys([*places.astype(int)[: len(numbers)], *range(min(limit, len(numbers)))])
    return nodes["key"][numbers[list(picked)[:limit]]]
