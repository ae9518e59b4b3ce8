"""The connection to Neo4j, and its failures in plain words."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from neo4j import (
    READ_ACCESS,
    WRITE_ACCESS,
    GraphDatabase,
    ManagedTransaction,
    NotificationMinimumSeverity,
    Result,
    Session,
    exceptions,
    unit_of_work,
)

from graph.core.errors import Down, Problem, TooLarge, Unavailable
from graph.core.settings import GraphSettings

# Without a handler, the driver prints each dropped connection and retry on stderr.
logging.getLogger("neo4j").addHandler(logging.NullHandler())

# Seconds. A stalled writer holds the change log's lock, which blocks every other writer.
WRITE_TIMEOUT = 300
# Seconds to retry a write: long enough for the supervisor to restart a crashed server.
WRITE_PATIENCE = 90
DEADLOCK_RETRIES = 50
# The node on which our commits are counted, so that `graph.state.edits` can tell those of others.
OWN_COMMITS = "(c:Counter {id: 'commits'})"


class Database:
    """A pool of Bolt connections. Thread-safe; connects on first use.

    No write waits longer than `patience` seconds for a server that is down.
    """

    def __init__(
        self, settings: GraphSettings | None = None, patience: float = WRITE_PATIENCE
    ) -> None:
        self.settings, self.patience = settings or GraphSettings(), patience
        try:
            self.driver = GraphDatabase.driver(
                self.settings.neo4j_uri,
                auth=(self.settings.neo4j_user, self.settings.neo4j_password.get_secret_value()),
                connection_timeout=5,
                # Otherwise the first call after a restart would meet a dead socket.
                liveness_check_timeout=2,
                notifications_min_severity=NotificationMinimumSeverity.OFF,
                telemetry_disabled=True,
            )
        except (exceptions.ConfigurationError, ValueError) as error:
            raise Problem(
                "FLOCKGRAPH_NEO4J_URI is not a Bolt address; write it like bolt://HOST:7687."
            ) from error

    def close(self) -> None:
        self.driver.close()

    @contextmanager
    def session(
        self, *, write: bool = False, patience: float = 0, **options: Any
    ) -> Iterator[Session]:
        """A session whose transaction functions are retried for `patience` seconds."""
        try:
            with self.driver.session(
                database=self.settings.neo4j_database,
                default_access_mode=WRITE_ACCESS if write else READ_ACCESS,
                max_transaction_retry_time=min(patience, self.patience),
                initial_retry_delay=0.1,
                retry_delay_multiplier=1.3,
                **options,
            ) as session:
                yield session
        except exceptions.AuthError as error:
            raise Unavailable(
                "Neo4j refused the login; check FLOCKGRAPH_NEO4J_USER and "
                "FLOCKGRAPH_NEO4J_PASSWORD."
            ) from error
        except (
            exceptions.ServiceUnavailable,
            exceptions.SessionExpired,
            exceptions.TransientError,
            exceptions.IncompleteCommit,
            exceptions.ConnectionAcquisitionTimeoutError,
        ) as error:
            raise Down(
                "Neo4j is not answering; start it (`flockgraph up` for a local one) "
                "or run `flockgraph doctor`."
            ) from error
        except exceptions.DatabaseError as error:
            raise Unavailable(
                f"Neo4j failed ({(error.code or '').rpartition('.')[2]}), as it does when its disk "
                "is full; free some space and restart it (`flockgraph down`, then `up`)."
            ) from error

    def read(self, cypher: str, **parameters: Any) -> list[dict[str, Any]]:
        with self.session() as session:
            return session.execute_read(lambda tx: _rows(tx.run(cypher, parameters)))

    def values(self, cypher: str, **parameters: Any) -> list[list[Any]]:
        """A read's rows as lists, in one round trip. For bulk reads, which collect few records."""
        with self.session() as session:
            return [list(record) for record in session.run(cypher, parameters)]

    def value(self, cypher: str, **parameters: Any) -> Any:
        """The only value of a read that returns one, such as a count or a collected list."""
        return self.values(cypher, **parameters)[0][0]

    def write(self, cypher: str, **parameters: Any) -> list[dict[str, Any]]:
        """Run one write and return its rows. It must be idempotent, since it may be retried."""

        def work(tx: ManagedTransaction) -> list[dict[str, Any]]:
            result = tx.run(cypher, parameters)
            rows = _rows(result)
            # A transaction that changes the schema cannot also write data.
            if result.consume().query_type != "s":
                _count_commit(tx)
            return rows

        return self._with_retries(work, WRITE_PATIENCE)

    def transact[T](
        self, work: Callable[[ManagedTransaction], T], patience: float = WRITE_PATIENCE
    ) -> T:
        """Run `work` in a write transaction, retrying through outages of `patience` seconds."""

        def counted(tx: ManagedTransaction) -> T:
            outcome = work(tx)
            _count_commit(tx)
            return outcome

        return self._with_retries(counted, patience)

    def _with_retries[T](self, work: Callable[[ManagedTransaction], T], patience: float) -> T:
        @unit_of_work(timeout=WRITE_TIMEOUT)
        def attempt(tx: ManagedTransaction) -> T:
            try:
                return work(tx)
            except exceptions.Neo4jError as error:
                # The driver would retry this, though only a smaller transaction helps.
                if "MemoryPoolOutOfMemory" in (error.code or ""):
                    raise TooLarge(
                        "Neo4j has too little memory for this write; give it a larger heap."
                    ) from error
                raise

        with self.session(write=True, patience=patience) as session:
            # A deadlock is no outage, so it is retried even when `patience` is 0.
            for _ in range(DEADLOCK_RETRIES):
                try:
                    return session.execute_write(attempt)
                except exceptions.TransientError as error:
                    if "DeadlockDetected" not in (error.code or ""):
                        raise
            return session.execute_write(attempt)


def _count_commit(tx: ManagedTransaction) -> None:
    """Count this commit as ours. Call it last, so that the counter is locked only briefly."""
    tx.run(f"MATCH {OWN_COMMITS} SET c.own = c.own + 1").consume()


def _rows(result: Result) -> list[dict[str, Any]]:
    """The records as dicts. Unlike `Result.data`, this does not copy lists item by item."""
    names = result.keys()
    return [dict(zip(names, record, strict=True)) for record in result]
