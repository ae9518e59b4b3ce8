"""What `forget` removes from the graph along with the users and tweets that it is given."""

from collections.abc import Iterable
from itertools import batched
from typing import Annotated, NamedTuple, TypedDict

from pydantic import Field

from graph.core.db import Database
from graph.core.errors import NotFound, Problem
from graph.core.lookups import IDS_PER_QUERY, collect, existing_ids
from graph.forgetting.copies import copies_of
from graph.forgetting.handles import exclusive_handles
from graph.ingest.writer.transaction import MARKED, ids_by_hash


class Ids(NamedTuple):
    """Ids of users and of tweets. `tweets` may also name records behind edges, like retweets."""

    users: list[str]
    tweets: list[str]


NOBODY = Ids([], [])


class ForgetCounts(TypedDict):
    """How much `forget` removes. A dry run gives only this."""

    users: int
    tweets: int
    copies: Annotated[int, Field(description="Tweets that only repeat a removed tweet's text.")]
    unknown: Annotated[int, Field(description="Ids that name no user or tweet in the graph.")]


class Erased(ForgetCounts):
    edges: int
    records: Annotated[int, Field(description="Jobs, sources and the like that were cleared.")]
    files: Annotated[int, Field(description="Stored files, logs and reports that were cleared.")]


class ForgetResult(Erased):
    """What a `forget` job did."""

    running: Annotated[list[str], Field(description="Jobs that may yet store what they had read.")]
    remains: Annotated[str | None, Field(description="Where removed data is left, if anywhere.")]


class Removal(NamedTuple):
    """All that goes with some users and tweets, for good (`barred`) or reversibly (`hidden`).

    The tweets are those named and those by the users, and the copies are their retweets in plain
    text. `handles` are those that nobody else has held.
    """

    barred_tweets: list[str]
    hidden_tweets: list[str]
    barred_copies: list[str]
    hidden_copies: list[str]
    handles: set[str]
    counts: ForgetCounts


def plan_removal(db: Database, barred: Ids, hidden: Ids) -> Removal:
    """Find and count what forgetting these ids would remove. Changes nothing."""
    seen: set[str] = set()

    def unseen(ids: Iterable[str]) -> list[str]:
        fresh = sorted(set(ids) - seen)
        seen.update(fresh)
        return fresh

    barred_tweets = unseen([*barred.tweets, *posts_of(db, barred.users)])
    barred_copies = unseen(copies_of(db, barred_tweets, exclusive_handles(db, barred.users)))
    hidden_tweets = unseen([*hidden.tweets, *posts_of(db, hidden.users)])
    hidden_copies = unseen(copies_of(db, hidden_tweets, exclusive_handles(db, hidden.users)))
    users, named = list({*barred.users, *hidden.users}), list({*barred.tweets, *hidden.tweets})
    known_users = existing_ids(db, "User", users)
    known_tweets = set(existing_ids(db, "Tweet", list(seen)))
    counts: ForgetCounts = {
        "users": len(known_users),
        "tweets": len(known_tweets),
        "copies": len({*barred_copies, *hidden_copies}.difference(named)),
        "unknown": len(users) - len(known_users) + len(set(named) - known_tweets),
    }
    handles = exclusive_handles(db, users)
    return Removal(barred_tweets, hidden_tweets, barred_copies, hidden_copies, handles, counts)


def user_ids(db: Database, names: list[str]) -> list[str]:
    """The ids of users named by id or as `@handle`. An id need not be in the graph."""
    query = """
        UNWIND $names AS name WITH name WHERE NOT EXISTS { (:User {id: name[0]}) }
        MATCH (u:User {handle: name[1]}) RETURN name[0] AS name, collect(DISTINCT u.id) AS ids
    """
    pairs = [(name, name.removeprefix("@").casefold()) for name in names]
    holders = {row["name"]: row["ids"] for row in db.read(query, names=pairs)}
    for name, ids in holders.items():
        if len(ids) > 1 or not name.startswith("@"):
            raise Problem(f"{name!r} is the handle of user {' and '.join(ids)}; give the id.")
    handles = [name for name in names if name.startswith("@") and name not in holders]
    if unknown := set(handles) - set(existing_ids(db, "User", handles)):
        raise NotFound(f"No user has the handle {min(unknown)[:60]}; give the user's id.")
    return [holders.get(name, [name])[0] for name in names]


def posts_of(db: Database, users: list[str]) -> list[str]:
    """The ids of the users' posts, also of those that only a Bluesky address shows to be theirs."""
    query = """
        UNWIND $keys AS id
        CALL (id) {
            MATCH (:User {id: id})-[:POSTED]->(t) RETURN t
            UNION MATCH (t:Tweet) WHERE t.id STARTS WITH 'at://' + id + '/' RETURN t
        }
        RETURN collect(t.id)
    """
    return collect(db, query, users)


def pin(db: Database, ids: Ids) -> None:
    """Mark these ids' tombstones as `forgotten`, so that no unload lifts them."""
    hashes = [*ids_by_hash("user", ids.users), *ids_by_hash("record", ids.tweets)]
    query = "UNWIND $hashes AS hash MATCH (t:Tombstone {hash: hash}) SET t.forgotten = true"
    for part in batched(hashes, IDS_PER_QUERY, strict=False):
        db.write(query, hashes=list(part))


def deleted(db: Database, kind: str, ids: Iterable[str]) -> set[str]:
    """Those of `ids`, of the kind "user" or "record", that were deleted for good or reversibly."""
    return tombstoned(db, kind, ids) | withdrawn(db, kind, ids)


def tombstoned(db: Database, kind: str, ids: Iterable[str]) -> set[str]:
    """Those of `ids`, of the kind "user" or "record", that were deleted for good."""
    return _marked(db, "Tombstone", kind, ids)


def withdrawn(db: Database, kind: str, ids: Iterable[str]) -> set[str]:
    """Those of `ids` that were deleted reversibly, and have not returned."""
    noticed = _marked(db, "Notice", kind, ids)
    return noticed.difference(
        existing_ids(db, "User" if kind == "user" else "Tweet", list(noticed))
    )


def _marked(db: Database, label: str, kind: str, ids: Iterable[str]) -> set[str]:
    """Those of `ids` whose hash is on a node with the label `Tombstone` or `Notice`."""
    by_hash = ids_by_hash(kind, ids)
    return {by_hash[hashed] for hashed in collect(db, MARKED[label], sorted(by_hash))}
