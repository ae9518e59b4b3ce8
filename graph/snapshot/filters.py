"""The users and the tweets that each filter of a slice selects, as a snapshot's row numbers."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from graph.core.db import Database
from graph.core.errors import NotFound, Problem
from graph.snapshot.files import Snapshot
from graph.snapshot.tables import locate
from graph.text.words import having
lazy from graph.ingest.sources.posts import posts_of
lazy from graph.query import column_values
lazy from graph.query.guard import scope_ids
lazy from graph.results import communities, topics
lazy from graph.state.store import Store

# A label, User or Tweet, and the numbers of its nodes that pass a test.
type Selections = Iterator[tuple[str, np.ndarray]]


def selected(
    snapshot: Snapshot, db: Database | None, filters: Mapping[str, Any]
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The users and the tweets that pass all `filters`, ascending; None where none tests them."""
    passed: dict[str, np.ndarray] = {}
    for name, select in _FILTERS.items():
        for label, numbers in select(snapshot, db, filters[name]) if name in filters else ():
            # The last flag is the blank row's, which stands for ids that the snapshot lacks.
            flags = np.zeros(snapshot.tables.nodes[label].height + 1, bool)
            flags[numbers] = True
            passed[label] = flags[:-1] & passed.get(label, True)
    numbered = {label: np.flatnonzero(flags).astype(np.int32) for label, flags in passed.items()}
    return numbered.get("User"), numbered.get("Tweet")


def _tagged(snapshot: Snapshot, db: Database, hashtags: list[str]) -> Selections:
    known = snapshot.tables.nodes["Hashtag"]["key"]
    tags = locate(known, pl.Series(hashtags))
    if (tags == len(known)).all():
        raise NotFound(
            f"No tweet has the hashtag {' or '.join(map(repr, hashtags))[:200]}; "
            "`flockgraph analyze summary` lists the most used."
        )
    uses = snapshot.tables.edges["TAGGED"].filter(pl.col("dst").is_in(tags.tolist()))
    yield "Tweet", uses["src"].to_numpy()


def _with_words(snapshot: Snapshot, db: Database, words: list[str]) -> Selections:
    yield "Tweet", having(snapshot.tables.nodes["Tweet"]["text"], words).to_numpy()


def _in_languages(snapshot: Snapshot, db: Database, langs: list[str]) -> Selections:
    """`pt` also selects `pt-BR`."""
    tags = snapshot.tables.nodes["Tweet"]["lang"]
    known = tags.drop_nulls().unique()
    wanted = [tag for tag in known if {tag.lower(), tag.lower().partition("-")[0]} & set(langs)]
    yield "Tweet", tags.is_in(wanted).arg_true().to_numpy()


def _from_sources(snapshot: Snapshot, db: Database, names: list[str]) -> Selections:
    tweets = snapshot.tweets(posts_of(db, Store(), names))
    if (tweets == len(snapshot.tweet_ids)).all():
        raise Problem(f"A slice selects posts, and {' and '.join(names)[:200]} gave none.")
    yield "Tweet", tweets


def _with_values(snapshot: Snapshot, db: Database, conditions: list[str]) -> Selections:
    """Every column must match, each with any of the values given for it."""
    wanted = defaultdict(list)
    for column, value in (condition.split("=", 1) for condition in conditions):
        wanted[column].append(value)
    for column, values in wanted.items():
        label, ids = column_values.matching(db, column, values)
        yield label, locate(snapshot.tables.nodes[label]["key"], pl.Series(ids, dtype=pl.String))


def _of_topic(snapshot: Snapshot, db: Database, topic: str) -> Selections:
    run_id, _, number = topic.rpartition(":")
    if run_id in ("", topics.LATEST):  # A saved slice would change its meaning with each run.
        raise Problem(
            f"Name a topic as RUN:NUMBER, not {topic[:40]!r}; "
            "`flockgraph analyze topics runs` lists the runs."
        )
    run = topics.get(store := Store(), run_id)
    if number not in map(str, range(count := run["topic_count"])):
        raise NotFound(f"Run {run_id} has topics 0 to {count - 1}, not {number[:20]!r}.")
    yield "Tweet", np.flatnonzero(topics.topics_of(store, run, snapshot) == int(number))


def _in_scope(snapshot: Snapshot, db: Database, cypher: str) -> Selections:
    users = snapshot.users(pl.Series(scope_ids(db, cypher), dtype=pl.String))
    if (users == len(snapshot.user_ids)).all():
        raise Problem("The scope returns no user of this graph; try it with `flockgraph query`.")
    yield "User", users


def _in_community(snapshot: Snapshot, db: Database, name: str) -> Selections:
    ids = communities.member_ids(db, *communities.find(db, name))
    yield "User", snapshot.users(pl.Series(ids, dtype=pl.String))


# By the field of `Slice`.
_FILTERS: dict[str, Callable[[Snapshot, Any, Any], Selections]] = {
    "hashtags": _tagged,
    "words": _with_words,
    "langs": _in_languages,
    "sources": _from_sources,
    "where": _with_values,
    "topic": _of_topic,
    "scope": _in_scope,
    "community": _in_community,
}
