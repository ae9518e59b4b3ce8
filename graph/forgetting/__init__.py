"""What `forget` asks of the graph, beyond the writer's deletes."""

from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple, TypedDict

from pydantic import Field

from graph.core.db import Database
from graph.core.errors import NotFound, Problem
from graph.core.schema import KEYS
from graph.forgetting.copies import copies_of
from graph.forgetting.handles import held_only_by
from graph.ingest.writer.transaction import NOTICES, TOMBSTONES, tombstone

ROWS = 50_000
# The writer sees to the social graph, and the others hold no text.
_NOT_NOTES = {*KEYS, "Change", "Counter", "Migration", "Tombstone", "Notice", "Restoring"}


class Ids(NamedTuple):
    """`tweets` may also name the records behind edges, such as retweets."""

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


class Reach(NamedTuple):
    """What goes along with some users and tweets, for good (`barred`) or not (`hidden`).

    The tweets are those named and the users' own, and `handles` are those that only they held.
    """

    barred_tweets: list[str]
    hidden_tweets: list[str]
    barred_copies: list[str]
    hidden_copies: list[str]
    handles: set[str]
    counts: ForgetCounts


def reach(db: Database, barred: Ids, hidden: Ids) -> Reach:
    """Its `counts` are the `users` and `tweets` that would go, the `copies` among those tweets,
    and the `unknown` ids that name neither."""
    taken: set[str] = set()

    def new(ids: Iterable[str]) -> list[str]:
        fresh = sorted(set(ids) - taken)
        taken.update(fresh)
        return fresh

    barred_tweets = new([*barred.tweets, *posts_of(db, barred.users)])
    barred_copies = new(copies_of(db, barred_tweets, held_only_by(db, barred.users)))
    hidden_tweets = new([*hidden.tweets, *posts_of(db, hidden.users)])
    hidden_copies = new(copies_of(db, hidden_tweets, held_only_by(db, hidden.users)))
    users, named = list({*barred.users, *hidden.users}), list({*barred.tweets, *hidden.tweets})
    known_users, known_tweets = stored(db, "User", users), set(stored(db, "Tweet", list(taken)))
    counts: ForgetCounts = {
        "users": len(known_users),
        "tweets": len(known_tweets),
        "copies": len({*barred_copies, *hidden_copies}.difference(named)),
        "unknown": len(users) - len(known_users) + len(set(named) - known_tweets),
    }
    handles = held_only_by(db, users)
    return Reach(barred_tweets, hidden_tweets, barred_copies, hidden_copies, handles, counts)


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
    if unknown := set(handles) - set(stored(db, "User", handles)):
        raise NotFound(f"No user has the handle {min(unknown)[:60]}; give the user's id.")
    return [holders.get(name, [name])[0] for name in names]


def stored(db: Database, label: str, ids: list[str]) -> list[str]:
    query = f"UNWIND $keys AS id MATCH (n:{label} {{id: id}}) RETURN collect(id)"
    return _collected(db, query, ids)


def posts_of(db: Database, users: list[str]) -> list[str]:
    """Also those that only their Bluesky address shows to be theirs."""
    query = """
        UNWIND $keys AS id
        CALL (id) {
            MATCH (:User {id: id})-[:POSTED]->(t) RETURN t
            UNION MATCH (t:Tweet) WHERE t.id STARTS WITH 'at://' + id + '/' RETURN t
        }
        RETURN collect(t.id)
    """
    return _collected(db, query, users)


def deleted(db: Database, kind: str, ids: Iterable[str]) -> set[str]:
    """Those of `ids`, of the kind "user" or "record", that are barred or withdrawn."""
    return tombstoned(db, kind, ids) | withdrawn(db, kind, ids)


def tombstoned(db: Database, kind: str, ids: Iterable[str]) -> set[str]:
    return _marked(db, TOMBSTONES, kind, ids)


def withdrawn(db: Database, kind: str, ids: Iterable[str]) -> set[str]:
    """Those of `ids` that were removed without being barred, and have not returned."""
    noticed = _marked(db, NOTICES, kind, ids)
    return noticed.difference(stored(db, "User" if kind == "user" else "Tweet", list(noticed)))


def _marked(db: Database, query: str, kind: str, ids: Iterable[str]) -> set[str]:
    by_hash = {tombstone(kind, key): key for key in ids}
    return {by_hash[hashed] for hashed in _collected(db, query, sorted(by_hash))}


def notes(db: Database) -> dict[str, dict[str, Any]]:
    """The texts and lists of texts, but for its key, on each node outside the social graph."""
    found: dict[str, dict[str, Any]] = {}
    for label in {row["label"] for row in db.read("CALL db.labels()")} - _NOT_NOTES:
        query = """
            MATCH (n:`LABEL`) WHERE NOT n:User|Tweet
            RETURN elementId(n) AS node, [key IN keys(n)
                WHERE key <> 'id' AND (n[key] IS :: STRING | LIST<STRING>)
                | [key, n[key]]] AS texts
        """.replace("LABEL", label.replace("`", "``"))
        found |= {row["node"]: dict(row["texts"]) for row in db.read(query)}
    return found


def amend(db: Database, node: str, old: dict[str, Any], new: dict[str, Any]) -> None:
    """Change those of a node's `notes` that differ, unless their owner has changed them since."""
    query = """
        MATCH (n) WHERE elementId(n) = $node
        UNWIND $keys AS key WITH n, key WHERE n[key] = $old[key] SET n[key] = $new[key]
    """
    keys = [key for key in old if old[key] != new[key]]
    db.write(query, node=node, keys=keys, old=old, new=new)


def _collected(db: Database, query: str, keys: list[str]) -> list[str]:
    found: list[str] = []
    for first in range(0, len(keys), ROWS):
        (row,) = db.read(query, keys=keys[first : first + ROWS])
        found += next(iter(row.values()))
    return found
