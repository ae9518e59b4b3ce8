"""Collections, the requests that they still owe, and their money, in millionths of a dollar.

A request is a node from before it is sent until its answer is in the graph. Its worst cost is set
aside in the transaction that hands it to a worker, so no number of workers can pass the cap.
"""

import secrets
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, TypedDict, cast

from neo4j import ManagedTransaction

from graph.core.db import Database
from graph.core.errors import NotReady
from graph.state.x import windows

# After this a request is taken to have lost its worker.
LEASE_MS = 60_000
# The id of the one collection that follows the present.
LIVE = "live"
COUNTERS = ("requests", "found", "missing", "failed", "rejected", "purged", "streamed")

FRESH = dict.fromkeys(("spent", "margin", "cursor", *COUNTERS), 0)
_LOCKED = "MATCH (c:XCollection {id: $id}) SET c.spent = c.spent + 0 WITH c"
_OWED = "MATCH (r:XRequest {collection: $id})"
_turn = threading.Lock()


@dataclass
class Request:
    """A call for `size` items: the first of `ids`, or a page of the only id's list."""

    endpoint: str
    ids: list[str]
    size: int
    page: str | None = None
    # How many more items of a list are wanted, if not all.
    wanted: int | None = None
    # For guesses: their window, what each id adds to its `covered`, and when they are too old.
    window: int | None = None
    weight: float = 0.0
    expires: int | None = None
    # Answers that left these ids open, and calls that got no answer.
    tries: int = 0
    failures: int = 0
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    # The ledger's own: money set aside, on which UTC day, and if X may have answered unheard.
    reserved: int = 0
    day: int = 0
    doubtful: bool = False


@dataclass
class Outcome:
    """What became of a claimed request. Unless `answered`, it is due again after `delay` ms."""

    request: Request
    answered: bool = False
    delay: int = 0
    cost: int = 0
    # How many of its ids are settled, as found or not.
    asked: int = 0
    counts: dict[str, int] = field(default_factory=dict)
    sequels: list[Request] = field(default_factory=list)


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
    """Make or resume a collection for `job`. `unit` is the most that one item can cost.

    With `again` it starts over, and so does its cap.
    """

    def work(tx: ManagedTransaction) -> None:
        query = """
            MERGE (c:XCollection {id: $id})
            ON CREATE SET c += $fresh, c.reserved = 0, c.streamed_until = 0
            SET c.what = $what, c.started_at = datetime()
            WITH c OPTIONAL MATCH (j:Job {id: c.job}) RETURN c.job AS job, j.state AS state
        """
        [last] = tx.run(query, id=id, what=what, fresh=FRESH).data()
        if last["job"] != job and last["state"] in ("queued", "running"):
            raise NotReady(
                f"Job {last['job']} is collecting this already; `flockgraph collect stop` ends it."
            )
        if again and last["job"] != job:
            tx.run(f"{_LOCKED} SET c += $fresh", id=id, fresh=FRESH)
            tx.run(f"{_OWED} WHERE r.reserved = 0 DELETE r", id=id)
            # Their samples stay, as the graph's own counts are no longer fair there.
            query = """
                MATCH (w:XWindow {collection: $id}) WHERE $id <> $live
                SET w += {since: null, planned: 0.0, covered: 0.0, asked: 0, found: 0}
            """
            tx.run(query, id=id, live=LIVE)
        # What was set aside at another price no longer covers its request.
        query = f"""
            {_LOCKED} {_OWED} SET r.due = 0, r.day = CASE c.unit WHEN $unit THEN r.day ELSE 0 END
        """
        tx.run(query, id=id, unit=unit)
        terms = {"job": job, "cap": cap, "unit": unit, "halt": None, "note": None}
        tx.run(f"{_LOCKED} SET c += $terms", id=id, terms=terms)

    _in_turn(db, work)


def state(db: Database, id: str) -> dict[str, Any]:
    """The collection, with how many requests it `owes` and how many are `due` or `leased`."""
    query = f"""
        MATCH (c:XCollection {{id: $id}}) OPTIONAL {_OWED}
        WITH c, count(r) AS owes,
            count(CASE WHEN r.due <= timestamp() THEN r END) AS due,
            count(CASE WHEN r.leased AND r.due > timestamp() THEN r END) AS leased
        RETURN c {{.*, owes, due, leased}} AS state
    """
    found: dict[str, Any] = db.read(query, id=id)[0]["state"]
    return found


def collections(db: Database) -> list[dict[str, Any]]:
    query = "MATCH (c:XCollection) RETURN c {.*} AS state ORDER BY c.started_at DESC"
    return [row["state"] for row in db.read(query)]


def described(state: dict[str, Any]) -> CollectionStatus:
    """A collection as users see it, with money in dollars."""
    money = {"spent": (state["spent"] + state["reserved"]) / 1e6, "max_spend": state["cap"] / 1e6}
    counters = {name: state[name] for name in COUNTERS}
    return cast(
        CollectionStatus, {"collection": state["id"], "what": state["what"], **counters, **money}
    )


def extend(
    db: Database,
    id: str,
    cursor: int,
    to: int,
    requests: list[Request],
    part: windows.Slice | None = None,
) -> None:
    """Move the cursor and queue the requests for what it passes: both, or neither."""

    def work(tx: ManagedTransaction) -> None:
        query = f"{_LOCKED} WHERE c.cursor = $cursor SET c.cursor = $to RETURN c.id"
        if tx.run(query, id=id, cursor=cursor, to=to).data():
            _queue(tx, id, requests)
            if part:
                windows.plan(tx, id, part)

    _in_turn(db, work)


def claim(db: Database, id: str, most: int) -> list[Request]:
    """Lease up to `most` due requests, as far as the cap allows."""

    def work(tx: ManagedTransaction) -> list[Request]:
        query = f"""
            {_LOCKED} WHERE c.halt IS NULL AND EXISTS {{ (:Job {{id: c.job, state: 'running'}}) }}
            CALL () {{
                {_OWED} WHERE r.due <= timestamp()
                WITH r ORDER BY r.reserved DESC, r.due LIMIT $most RETURN collect(r {{.*}}) AS due
            }}
            RETURN c.cap - c.margin AS cap, c.spent AS spent, c.reserved AS reserved, due,
                c.unit AS unit, timestamp() / 86400000 AS day
        """
        if not (book := tx.run(query, id=id, most=most).single()):
            return []
        spent, reserved, claimed, changed = book["spent"], book["reserved"], [], []
        for row in book["due"]:
            request = Request(**{k: v for k, v in row.items() if k in Request.__annotations__})
            request.doubtful |= row["leased"]
            request.expires = None if request.doubtful else request.expires
            # X bills an item once a day. Until then, asking again costs nothing more.
            if request.day != book["day"]:
                spent, reserved = spent + request.reserved, reserved - request.reserved
                request.reserved, request.day, request.doubtful = 0, book["day"], False
            if not request.reserved:
                fits = (book["cap"] - spent - reserved) // book["unit"]
                # A call is cut to size only when no money that is set aside can come back.
                if fits >= request.size or (fits > 0 and not reserved):
                    request.size = min(request.size, fits)
                    request.reserved = request.size * book["unit"]
                    reserved += request.reserved
            claimed += [request] * bool(request.reserved)
            changed.append((request, bool(request.reserved), LEASE_MS * bool(request.reserved)))
        _update(tx, changed)
        tx.run(f"{_LOCKED} SET c += $money", id=id, money={"spent": spent, "reserved": reserved})
        return claimed

    return _in_turn(db, work)


def settle(db: Database, id: str, outcomes: list[Outcome], note: str | None) -> None:
    """Book what claimed requests came to. Of two workers that held one, only the first counts."""

    def work(tx: ManagedTransaction) -> None:
        query = f"""
            {_LOCKED} SET c.note = $note WITH c
            MATCH (r:XRequest) WHERE r.id IN $ids RETURN r.id AS id, r.reserved AS reserved,
                r.doubtful AS doubtful
        """
        ids = [outcome.request.id for outcome in outcomes]
        held = {row["id"]: row for row in tx.run(query, id=id, ids=ids, note=note).data()}
        sums = dict.fromkeys(("spent", "reserved", *COUNTERS), 0)
        answered, waiting = [], []
        for outcome in outcomes:
            request = outcome.request
            if request.id not in held:
                continue
            request.reserved = held[request.id]["reserved"]
            request.doubtful |= held[request.id]["doubtful"]
            if outcome.answered:
                answered.append(outcome)
                # The answer that was lost may have held more than this one.
                sums["spent"] += max(outcome.cost, request.reserved * request.doubtful)
                for name, count in (outcome.counts | {"requests": 1}).items():
                    sums[name] += count
            else:
                waiting.append((request, False, outcome.delay))
            if outcome.answered or not request.doubtful:
                sums["reserved"] -= request.reserved
                request.reserved = 0
        _update(tx, waiting)
        _close(tx, id, answered)
        _add(tx, id, sums)

    _in_turn(db, work)


def charge_stream(db: Database, id: str, cost: int, posts: int, newest: int, margin: int) -> int:
    """Book the stream up to `newest`, keep requests `margin` short of the cap, and return what
    is left of it."""

    def work(tx: ManagedTransaction) -> int:
        _add(tx, id, {"spent": cost, "streamed": posts})
        query = f"""
            {_LOCKED} SET c.margin = $margin,
                c.streamed_until = CASE WHEN $newest > c.streamed_until THEN $newest
                    ELSE c.streamed_until END
            RETURN c.cap - c.spent - c.reserved
        """
        left: int = tx.run(query, id=id, margin=margin, newest=newest).value()[0]
        return left

    return _in_turn(db, work)


def pay(db: Database, id: str, what: str, cap: int, cost: int) -> bool:
    """Book one call that no job makes, unless it would pass the cap."""
    query = """
        MERGE (c:XCollection {id: $id}) ON CREATE SET c += $fresh, c.reserved = 0
        SET c.what = $what, c.cap = $cap, c.started_at = datetime()
        WITH c WHERE c.spent + $cost <= $cap
        SET c.spent = c.spent + $cost, c.requests = c.requests + 1 RETURN c.id
    """
    return bool(db.write(query, id=id, what=what, cap=cap, cost=cost, fresh=FRESH))


def expire(db: Database, id: str) -> None:
    """Drop guesses that are too old, but none that may have been paid for."""
    query = f"""
        {_LOCKED} {_OWED} WHERE r.expires < timestamp() AND r.reserved = 0
        MATCH (w:XWindow {{collection: $id, start: r.window}})
        SET w.expired = w.expired + size(r.ids) DELETE r
    """
    db.write(query, id=id)


def halt(db: Database, id: str, job: str, reason: str) -> None:
    """Hand out no more requests until the collection is started again."""
    query = f"{_LOCKED} WHERE c.job = $job SET c.halt = coalesce(c.halt, $reason)"
    db.write(query, id=id, job=job, reason=reason)


def _in_turn[T](db: Database, work: Callable[[ManagedTransaction], T]) -> T:
    """Threads wait here, as Neo4j takes a queue at one lock for a deadlock and backs off."""
    with _turn:
        return db.transact(work)


def _queue(tx: ManagedTransaction, id: str, requests: list[Request]) -> None:
    query = """
        UNWIND $rows AS row
        CREATE (r:XRequest {collection: $id, due: timestamp(), leased: false}) SET r += row
    """
    tx.run(query, id=id, rows=[vars(request) for request in requests])


def _update(tx: ManagedTransaction, changed: list[tuple[Request, bool, int]]) -> None:
    """Store each request with whether it is leased, and in how many milliseconds it is due."""
    query = """
        UNWIND $rows AS row MATCH (r:XRequest {id: row.request.id})
        SET r += row.request, r.leased = row.leased, r.due = timestamp() + row.delay
    """
    rows = [{"request": asdict(r), "leased": leased, "delay": ms} for r, leased, ms in changed]
    tx.run(query, rows=rows)


def _close(tx: ManagedTransaction, id: str, answered: list[Outcome]) -> None:
    query = """
        UNWIND $rows AS row MATCH (r:XRequest {id: row.id})
        OPTIONAL MATCH (w:XWindow {collection: $id, start: r.window})
        SET w.covered = w.covered + row.asked * r.weight,
            w.asked = w.asked + row.asked, w.found = w.found + row.found
        DELETE r
    """
    rows = [{"id": o.request.id, "asked": o.asked, "found": o.counts["found"]} for o in answered]
    tx.run(query, id=id, rows=rows)
    _queue(tx, id, [sequel for outcome in answered for sequel in outcome.sequels])


def _add(tx: ManagedTransaction, id: str, sums: dict[str, int]) -> None:
    sets = ", ".join(f"c.{name} = c.{name} + $sums.{name}" for name in sums)
    tx.run(f"{_LOCKED} SET {sets}", id=id, sums=sums)
