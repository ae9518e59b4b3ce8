"""Check that the Neo4j server answers, is recent enough and has LOAD CSV turned off."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from neo4j import exceptions

from graph.core.db import Database
from graph.core.errors import Problem, Unavailable

OLDEST = (5, 26)
NO_FILES = "dbms.security.allow_csv_import_from_file_urls"
NO_NETWORK = "internal.dbms.cypher_ip_blocklist"
# Neo4j does not list internal settings, but names the one that refuses a LOAD CSV. Where none
# does, nothing is opened either: there is no such file, and no such port can exist.
PROBES = {
    f"{NO_FILES}=false": "file:///flockgraph-probe/absent.csv",
    f"{NO_NETWORK}=0.0.0.0/0,::/0": "http://127.0.0.1:65536/",
}


class Unusable(Problem):
    """Neo4j runs, but waiting will not make it serve. The message is a clause that says why."""


@contextmanager
def diagnosed(db: Database) -> Iterator[None]:
    """Raise `Unusable` for a permanent fault, and `Unavailable` if Neo4j may be starting."""
    try:
        yield
    except (Unavailable, exceptions.Neo4jError, exceptions.DriverError) as error:
        cause = error.__cause__ if isinstance(error, Unavailable) else error
        if isinstance(cause, exceptions.ServiceUnavailable | exceptions.SessionExpired):
            raise
        if reason := _permanent_fault(db, cause):
            raise Unusable(reason.strip().splitlines()[0].rstrip(".")) from error
        raise


def await_answer(db: Database, is_alive: Callable[[], bool] = lambda: True) -> None:
    """Wait for a server that is starting, unless its process ends or ten minutes pass."""
    deadline = time.monotonic() + 600
    while True:
        try:
            with diagnosed(db):
                db.read("MATCH (m:Migration) RETURN count(m)")
            return
        except Unavailable:
            if not is_alive() or time.monotonic() > deadline:
                raise
        time.sleep(0.1)


def version(db: Database) -> str:
    """The server's version. Raises `Unusable` if it is older than OLDEST."""
    rows = db.read("CALL dbms.components() YIELD name, versions RETURN name, versions")
    release: str = next(row["versions"][0] for row in rows if row["name"] == "Neo4j Kernel")
    if tuple(map(int, release.partition("-")[0].split(".")[:2])) < OLDEST:
        raise Unusable(f"it is version {release}, older than {OLDEST[0]}.{OLDEST[1]}")
    return release


def missing_guards(db: Database) -> list[str]:
    """The lines that neo4j.conf lacks to keep LOAD CSV from files and from the network."""
    missing = []
    for line, url in PROBES.items():
        try:
            db.read("LOAD CSV FROM $url AS row RETURN row LIMIT 1", url=url)
        except exceptions.Neo4jError as error:
            if line.partition("=")[0] in (error.message or ""):
                continue
        missing.append(line)
    return missing


def _permanent_fault(db: Database, error: BaseException | None) -> str | None:
    """Why waiting will not cure `error`, or None if it may."""
    code = getattr(error, "code", None) or ""
    if isinstance(error, exceptions.AuthError) or code.endswith("AuthenticationRateLimit"):
        return "it refused the login"
    if isinstance(error, exceptions.ConnectionAcquisitionTimeoutError):
        return "it accepts connections but does not answer"
    if isinstance(error, exceptions.TransientError | exceptions.IncompleteCommit):
        return _store_fault(db)
    return error.message if isinstance(error, exceptions.Neo4jError) else str(error)


def _store_fault(db: Database) -> str | None:
    """Why the database's store does not open, if so. The server itself runs on without it."""
    with (
        suppress(exceptions.Neo4jError, exceptions.DriverError),
        db.driver.session(database="system") as session,
    ):
        for name, message in session.run("SHOW DATABASES YIELD name, statusMessage"):
            if name == db.settings.neo4j_database and message:
                return f"its store does not open: {message}"
    return None
