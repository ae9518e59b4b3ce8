"""The queue of calls to X that a collection has yet to make, as `XRequest` nodes.

A request is a node from before it is sent until its answer is in the graph. The transaction that
leases it to a worker reserves its worst cost, so no number of workers can pass the cap.
"""

import secrets
from dataclasses import asdict, dataclass, field

from neo4j import ManagedTransaction

from graph.core.db import Database
from graph.state.x import windows
from graph.state.x.ledger import COUNTERS, LOCKED, REQUESTS, transact

# After this, a request is taken to have lost its worker.
LEASE_MS = 60_000


@dataclass
class Request:
    """One call for `size` items: the first of `ids`, or a page of the list of the only id."""

    endpoint: str
    ids: list[str]
    size: int
    page: str | None = None
    # The smallest `size` that X takes.
    least: int = 1
    # How many more items of a list are wanted, if not all.
    wanted: int | None = None
    # For guessed ids: their window's start, what each adds to its coverage, and when they expire.
    window: int | None = None
    weight: float = 0.0
    expires: int | None = None
    # How many answers left these ids unsettled, and how many calls got no answer.
    tries: int = 0
    failures: int = 0
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    # The microdollars reserved, on which UTC day, and whether X may have billed a lost answer.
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
    # How many of its ids are now known to exist or not.
    settled: int = 0
    # Additions to the collection's COUNTERS.
    counts: dict[str, int] = field(default_factory=dict)
    # Requests for the next page, the remaining ids, or ids that X failed on.
    follow_ups: list[Request] = field(default_factory=list)


def enqueue(
    db: Database,
    id: str,
    cursor: int,
    to: int,
    requests: list[Request],
    interval: windows.Interval | None = None,
) -> None:
    """Queue `requests` and move the collection's cursor `to`, unless it has left `cursor`."""

    def work(tx: ManagedTransaction) -> None:
        query = f"{LOCKED} WHERE c.cursor = $cursor SET c.cursor = $to RETURN c.id"
        if tx.run(query, id=id, cursor=cursor, to=to).data():
            _create(tx, id, requests)
            if interval:
                windows.add_interval(tx, id, interval)

    transact(db, work)


def claim(db: Database, id: str, limit: int) -> list[Request]:
    """Lease up to `limit` due requests of the collection `id`, as far as its cap allows."""

    def work(tx: ManagedTransaction) -> list[Request]:
        query = f"""
            {LOCKED} WHERE c.halt IS NULL AND EXISTS {{ (:Job {{id: c.job, state: 'running'}}) }}
            CALL () {{
                {REQUESTS} WHERE r.due <= timestamp()
                WITH r ORDER BY r.reserved DESC, r.due LIMIT $limit RETURN collect(r {{.*}}) AS due
            }}
            RETURN c.cap - c.margin, c.spent, c.reserved, c.unit, timestamp() / 86400000, due
        """
        if not (balance := tx.run(query, id=id, limit=limit).single()):
            return []
        cap, spent, reserved, item_cost, today, due = balance
        requests = []
        for row in due:
            request = Request(**{k: v for k, v in row.items() if k in Request.__annotations__})
            request.doubtful |= row["leased"]
            request.expires = None if request.doubtful else request.expires
            # X bills an item once a day. Until then, asking again costs nothing more.
            if request.day != today:
                spent, reserved = spent + request.reserved, reserved - request.reserved
                request.reserved, request.day, request.doubtful = 0, today, False
            if not request.reserved:
                affordable = (cap - spent - reserved) // item_cost
                # A call is cut to size only when no reserved money can come back.
                if affordable >= request.size or (affordable >= request.least and not reserved):
                    request.size = min(request.size, affordable)
                    request.reserved = request.size * item_cost
                    reserved += request.reserved
            requests.append(request)
        _update(tx, [(r, bool(r.reserved), LEASE_MS if r.reserved else 0) for r in requests])
        tx.run(f"{LOCKED} SET c += $money", id=id, money={"spent": spent, "reserved": reserved})
        return [request for request in requests if request.reserved]

    return transact(db, work)


def settle(db: Database, id: str, outcomes: list[Outcome], note: str | None) -> None:
    """Book the outcomes' costs and counts. Of two workers that held a request, the first counts."""

    def work(tx: ManagedTransaction) -> None:
        query = f"""
            {LOCKED} SET c.note = $note WITH c
            MATCH (r:XRequest) WHERE r.id IN $ids RETURN r.id AS id, r.reserved AS reserved,
                r.doubtful AS doubtful
        """
        ids = [outcome.request.id for outcome in outcomes]
        stored = {row["id"]: row for row in tx.run(query, id=id, ids=ids, note=note).data()}
        totals = dict.fromkeys(("spent", "reserved", *COUNTERS), 0)
        answered, postponed = [], []
        for outcome in outcomes:
            request = outcome.request
            if request.id not in stored:
                continue
            request.reserved = stored[request.id]["reserved"]
            request.doubtful |= stored[request.id]["doubtful"]
            if outcome.answered:
                answered.append(outcome)
                # An answer that was lost may have held more than this one.
                totals["spent"] += max(outcome.cost, request.reserved * request.doubtful)
                for name, count in (outcome.counts | {"requests": 1}).items():
                    totals[name] += count
            else:
                postponed.append((request, False, outcome.delay))
            if outcome.answered or not request.doubtful:
                totals["reserved"] -= request.reserved
                request.reserved = 0
        _update(tx, postponed)
        _complete(tx, id, answered)
        sums = ", ".join(f"c.{name} = c.{name} + $totals.{name}" for name in totals)
        tx.run(f"{LOCKED} SET {sums}", id=id, totals=totals)

    transact(db, work)


def expire(db: Database, id: str) -> None:
    """Drop guesses that are too old, but none that may have been paid for."""
    query = f"""
        {LOCKED} {REQUESTS} WHERE r.expires < timestamp() AND r.reserved = 0
        MATCH (w:XWindow {{collection: $id, start: r.window}})
        SET w.expired = w.expired + size(r.ids) DELETE r
    """
    db.write(query, id=id)


def _create(tx: ManagedTransaction, id: str, requests: list[Request]) -> None:
    query = """
        UNWIND $rows AS row
        CREATE (r:XRequest {collection: $id, due: timestamp(), leased: false}) SET r += row
    """
    tx.run(query, id=id, rows=[vars(request) for request in requests])


def _update(tx: ManagedTransaction, changes: list[tuple[Request, bool, int]]) -> None:
    """Store each request with whether it is leased, and in how many milliseconds it is due."""
    query = """
        UNWIND $rows AS row MATCH (r:XRequest {id: row.request.id})
        SET r += row.request, r.leased = row.leased, r.due = timestamp() + row.delay
    """
    rows = [{"request": asdict(r), "leased": leased, "delay": ms} for r, leased, ms in changes]
    tx.run(query, rows=rows)


def _complete(tx: ManagedTransaction, id: str, answered: list[Outcome]) -> None:
    """Replace answered requests by their follow-ups, and add them to their windows' coverage."""
    query = """
        UNWIND $rows AS row MATCH (r:XRequest {id: row.id})
        OPTIONAL MATCH (w:XWindow {collection: $id, start: r.window})
        SET w.covered = w.covered + row.asked * r.weight,
            w.asked = w.asked + row.asked, w.found = w.found + row.found
        DELETE r
    """
    rows = [{"id": o.request.id, "asked": o.settled, "found": o.counts["found"]} for o in answered]
    tx.run(query, id=id, rows=rows)
    _create(tx, id, [request for outcome in answered for request in outcome.follow_ups])
