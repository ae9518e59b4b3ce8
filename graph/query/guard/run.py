"""Runs a query that passed the rules: planned first, read-only, never retried, and bounded."""

import json
import logging
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from neo4j import NotificationMinimumSeverity, ResultSummary, Transaction
from neo4j.exceptions import CypherSyntaxError

from graph.core.db import Database
from graph.core.errors import Problem, TooLarge
from graph.query.guard import rules, suspects
from graph.query.guard.failures import explained, timed_out
from graph.query.guard.json_values import to_json
from graph.query.guard.limits import Limits
from graph.query.guard.slots import Slots
from graph.query.guard.wire import Overflow, Wire

# Seconds for which a query that Neo4j fails to stop keeps its slot, so that such cannot pile up.
LINGER = 60
FIRST_WITH_CYPHER_25 = (2025, 6)
_CLAUSE_OF_25 = re.compile(r"Invalid input '(LET|FILTER|NEXT|FOR)'", re.IGNORECASE)
_NO_CYPHER_25 = (
    "This server does not speak Cypher 25; write the query in Cypher 5, or use Neo4j 2025.06 or "
    "later."
)
# By their GQL status codes, the warnings about a name that the graph does not have.
_UNKNOWN_NAMES = {"01N50": "label", "01N51": "relationship type", "01N52": "property"}

# Warnings go to whoever asked, and not to the log as well.
logging.getLogger("neo4j.notifications").setLevel(logging.ERROR)
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@dataclass
class Result:
    columns: list[str] = field(default_factory=list)
    rows: list[list[Any]] = field(default_factory=list)
    truncated: bool = False
    warnings: list[str] = field(default_factory=list)


_slots = Slots()


def run_query(
    db: Database,
    cypher: str,
    parameters: Mapping[str, Any] | None = None,
    limits: Limits | None = None,
    *,
    convert: Callable[[Any], Any] = to_json,
) -> Result:
    """Return the rows of a read-only query, or raise a Problem. `convert` makes a value JSON."""
    limits = limits or Limits()
    query = rules.check(cypher, parameters or {}, limits)
    outcome: Future[Result] = Future()
    asker = suspects.witness()

    def work() -> None:
        try:
            with suspects.watched(db, asker, cypher, query.parameters):
                result = _read(db, query, convert)
            outcome.set_result(result)
        except Exception as error:
            outcome.set_exception(error)
        finally:
            _slots.give_back(asker.id)

    # Neo4j looks at the clock only between rows, so the caller waits on a clock of its own.
    _slots.take(asker.id, limits)
    threading.Thread(target=work, name="query", daemon=True).start()
    try:
        return outcome.result(limits.timeout)
    except TimeoutError:
        raise timed_out(limits) from None


def check_query(db: Database, cypher: str) -> None:
    """Raise the Problem that running the query would, as far as that shows without running it."""
    with planned(db, rules.check(cypher, {}, Limits())):
        pass


class Planned(NamedTuple):
    """An open transaction in which Neo4j has classed `statement` as read-only."""

    tx: Transaction
    wire: Wire
    statement: str  # the query, with its language named
    summary: ResultSummary  # of the planning


@contextmanager
def planned(db: Database, query: rules.Checked) -> Iterator[Planned]:
    """Plan a query in the language that it names, or else in the first that accepts it."""
    cypher, parameters, limits, explain, language = query
    prefixes = [""] if language else [f"CYPHER {number}\n" for number in rules.LANGUAGES]
    for prefix in prefixes:
        with transaction(db, limits.timeout) as (tx, wire):
            is_old = wire.server_version() < FIRST_WITH_CYPHER_25
            if is_old and language == "25":
                raise Problem(_NO_CYPHER_25)
            added = prefix + ("" if explain else "EXPLAIN\n")
            with explained(limits, cypher, added.count("\n")):
                try:
                    summary = tx.run(added + cypher, parameters).consume()
                except CypherSyntaxError as error:
                    if is_old and _CLAUSE_OF_25.match(error.message or ""):
                        raise Problem(_NO_CYPHER_25) from error
                    if prefix == prefixes[-1] or is_old:
                        raise
                    continue
            if summary.query_type != "r":
                raise Problem(rules.READ_ONLY)
            yield Planned(tx, wire, prefix + cypher, summary)
            return


def _read(db: Database, query: rules.Checked, convert: Callable[[Any], Any]) -> Result:
    limits, result = query.limits, Result()
    deadline = time.monotonic() + limits.timeout

    def keep(rows: Iterable[Iterable[Any]]) -> None:
        room = limits.bytes
        for values in rows:
            if time.monotonic() > deadline:
                raise timed_out(limits)
            row = [convert(value) for value in values]
            room -= len(_encode(row).encode()) + 1
            if room < 0 or len(result.rows) == limits.rows:
                raise Overflow
            result.rows.append(row)

    with planned(db, query) as (tx, wire, statement, summary):
        result.warnings = sorted(set(_unknown_names(summary)))
        # Bolt can take up to three times the bytes of JSON, as it does for a list of 0.0.
        wire.allowance = 3 * limits.bytes + 2**16
        try:
            with explained(limits):
                if query.explain:
                    result.columns = ["operator", "details", "estimated_rows"]
                    keep(_plan_rows(summary.plan or {}))
                else:
                    records = tx.run(statement, query.parameters)
                    result.columns = list(records.keys())
                    keep(records)
        except Overflow:
            result.truncated = True
        else:
            tx.rollback()

    if result.truncated and not result.rows:
        raise TooLarge(
            f"The first row alone is over {limits.bytes:,} bytes; return rows rather than one "
            "collected list, or raise FLOCKGRAPH_QUERY_BYTES."
        )
    return result


@contextmanager
def transaction(db: Database, timeout: float) -> Iterator[tuple[Transaction, Wire]]:
    """A read-mode transaction, which the driver does not retry and nothing commits.

    It has a connection of its own, so that hanging up harms no one else, and so that one gone
    stale in a pool is never mistaken for a crash that this query caused.
    """
    with (
        closing(Database(db.settings)) as own,
        own.session(notifications_min_severity=NotificationMinimumSeverity.WARNING) as session,
    ):
        tx = session.begin_transaction(timeout=timeout)
        with closing(Wire(tx, timeout + LINGER)) as wire:
            yield tx, wire


def _unknown_names(summary: ResultSummary) -> Iterator[str]:
    for status in summary.gql_status_objects:
        if kind := _UNKNOWN_NAMES.get(status.gql_status):
            names = re.findall("`.*?`", status.status_description) or ["of that name"]
            yield f"The graph has no {kind} {names[0]}; check the spelling."


def _plan_rows(step: dict[str, Any]) -> Iterator[list[Any]]:
    facts = step["args"]
    operator = step["operatorType"].partition("@")[0]
    yield [operator, facts.get("Details"), round(facts.get("EstimatedRows", 0))]
    for child in step.get("children", ()):
        yield from _plan_rows(child)
