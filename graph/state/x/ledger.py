"""Collections from X as `XCollection` nodes: their counters, their spending and their cap.

Money is in microdollars. `reserved` is the worst cost of the requests under way, and `margin` is
kept back from the cap for the stream.
"""

import threading
from collections.abc import Callable
from typing import Any, TypedDict, cast

from neo4j import ManagedTransaction

from graph.core.db import Database
from graph.core.errors import NotReady

# The id of the one collection that follows the present.
LIVE = "live"
COUNTERS = ("requests", "found", "missing", "failed", "rejected", "purged", "streamed")

_ZEROS = dict.fromkeys(("spent", "margin", "cursor", *COUNTERS), 0)
# Cypher that locks the collection `$id` as `c`, and that matches its requests as `r`.
LOCKED = "MATCH (c:XCollection {id: $id}) SET c.spent = c.spent + 0 WITH c"
REQUESTS = "MATCH (r:XRequest {collection: $id})"
_thread_lock = threading.Lock()


class CollectionStatus(TypedDict):
    """A collection from X as users see it, with money in dollars."""

    collection: str
    what: str
    requests: int
    found: int
    missing: int
    failed: int
    rejected: int
    purged: int
    streamed: int
    spent: float
    max_spend: float


def start(db: Database, id: str, what: str, job: str, cap: int, unit: int, again: bool) -> None:
    """Create or resume a collection for `job`. With `again`, its cursor and spending restart.

    `what` describes it to users, and `unit` is the most that one item can cost.
    """

    def work(tx: ManagedTransaction) -> None:
        query = """
            MERGE (c:XCollection {id: $id})
            ON CREATE SET c += $fresh, c.reserved = 0, c.streamed_until = 0
            SET c.what = $what, c.started_at = datetime()
            WITH c OPTIONAL MATCH (j:Job {id: c.job}) RETURN c.job AS job, j.state AS state
        """
        [previous] = tx.run(query, id=id, what=what, fresh=_ZEROS).data()
        if previous["job"] != job and previous["state"] in ("queued", "running"):
            raise NotReady(
                f"Job {previous['job']} is collecting this already; "
                "`flockgraph collect stop` ends it."
            )
        if again and previous["job"] != job:
            tx.run(f"{LOCKED} SET c += $fresh", id=id, fresh=_ZEROS)
            tx.run(f"{REQUESTS} WHERE r.reserved = 0 DELETE r", id=id)
            # The windows keep their samples, since guessed posts now bias the graph's own counts.
            query = """
                MATCH (w:XWindow {collection: $id}) WHERE $id <> $live
                SET w += {since: null, planned: 0.0, covered: 0.0, asked: 0, found: 0}
            """
            tx.run(query, id=id, live=LIVE)
        # Money that was reserved at another price no longer covers its request.
        query = f"""
            {LOCKED} {REQUESTS} SET r.due = 0, r.day = CASE c.unit WHEN $unit THEN r.day ELSE 0 END
        """
        tx.run(query, id=id, unit=unit)
        terms = {"job": job, "cap": cap, "unit": unit, "halt": None, "note": None}
        tx.run(f"{LOCKED} SET c += $terms", id=id, terms=terms)

    transact(db, work)


def state(db: Database, id: str) -> dict[str, Any]:
    """The collection's properties, with its numbers of `pending`, `due` and `leased` requests."""
    query = f"""
        MATCH (c:XCollection {{id: $id}}) OPTIONAL {REQUESTS}
        WITH c, count(r) AS pending,
            count(CASE WHEN r.due <= timestamp() THEN r END) AS due,
            count(CASE WHEN r.leased AND r.due > timestamp() THEN r END) AS leased
        RETURN c {{.*, pending, due, leased}} AS state
    """
    return db.read(query, id=id)[0]["state"]


def is_begun(db: Database, id: str) -> bool:
    return db.value("RETURN EXISTS { (c:XCollection {id: $id}) WHERE c.cursor > 0 }", id=id)


def collections(db: Database) -> list[dict[str, Any]]:
    """The properties of every collection, the most recently started first."""
    query = "MATCH (c:XCollection) RETURN c {.*} AS state ORDER BY c.started_at DESC"
    return [row["state"] for row in db.read(query)]


def described(state: dict[str, Any]) -> CollectionStatus:
    money = {"spent": (state["spent"] + state["reserved"]) / 1e6, "max_spend": state["cap"] / 1e6}
    status = {"collection": state["id"], **{name: state[name] for name in ("what", *COUNTERS)}}
    return cast(CollectionStatus, status | money)


def charge_stream(db: Database, id: str, cost: int, posts: int, newest: int, margin: int) -> int:
    """Book streamed `posts` up to the time `newest`, and return the money left under the cap.

    Requests must from now on stay `margin` short of the cap.
    """
    query = f"""
        {LOCKED} SET c.spent = c.spent + $cost, c.streamed = c.streamed + $posts, c.margin = $margin
        SET c.streamed_until = CASE WHEN $newest > c.streamed_until THEN $newest
            ELSE c.streamed_until END
        RETURN c.cap - c.spent - c.reserved
    """
    values = {"id": id, "cost": cost, "posts": posts, "newest": newest, "margin": margin}
    return transact(db, lambda tx: tx.run(query, values).value()[0])


def pay(db: Database, id: str, what: str, cap: int, cost: int) -> bool:
    """Book one call that is made outside a job. False if it would pass the cap."""
    query = """
        MERGE (c:XCollection {id: $id}) ON CREATE SET c += $fresh, c.reserved = 0
        SET c.what = $what, c.cap = $cap, c.started_at = datetime()
        WITH c WHERE c.spent + $cost <= $cap
        SET c.spent = c.spent + $cost, c.requests = c.requests + 1 RETURN c.id
    """
    return bool(db.write(query, id=id, what=what, cap=cap, cost=cost, fresh=_ZEROS))


def halt(db: Database, id: str, job: str, reason: str) -> None:
    """Hand out no more requests until the collection is started again."""
    query = f"{LOCKED} WHERE c.job = $job SET c.halt = coalesce(c.halt, $reason)"
    db.write(query, id=id, job=job, reason=reason)


def save_spending(db: Database) -> None:
    """Before a restore, copy each collection to a `Restoring` node. A repeat keeps the first."""
    query = """
        MATCH (c:XCollection) MERGE (r:Restoring {id: c.id})
        ON CREATE SET r = properties(c), r.spent = c.spent + c.reserved
    """
    db.write(query)


def restore_spending(db: Database) -> None:
    """After a restore, raise each collection's `spent` to the saved sum, and add missing ones."""
    query = """
        MATCH (r:Restoring) WHERE r.id IS NOT NULL MERGE (c:XCollection {id: r.id})
        ON CREATE SET c = properties(r), c += $fresh, c.reserved = 0, c.streamed_until = 0
        SET c.spent = CASE WHEN r.spent > c.spent THEN r.spent ELSE c.spent END
    """
    db.write(query, fresh=_ZEROS)


def transact[T](db: Database, work: Callable[[ManagedTransaction], T]) -> T:
    """One thread at a time, since Neo4j takes a queue at one lock for a deadlock and backs off."""
    with _thread_lock:
        return db.transact(work)
