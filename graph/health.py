"""Questions about the Neo4j server itself."""

from neo4j import exceptions

from graph.db import Database
from graph.errors import Unavailable

NO_FILES = "dbms.security.allow_csv_import_from_file_urls"
NO_NETWORK = "internal.dbms.cypher_ip_blocklist"


def lasting_fault(db: Database, error: Unavailable) -> str | None:
    """Why waiting will not cure `error`, or None if the server may only be starting."""
    if isinstance(error.__cause__, exceptions.AuthError):
        return "it refused the login"
    if isinstance(error.__cause__, exceptions.ServiceUnavailable):
        return None
    # With a broken store the server runs on and only the database stays offline.
    try:
        with db.driver.session(database="system") as session:
            rows = session.run("SHOW DATABASES YIELD name, statusMessage").values()
    except (exceptions.Neo4jError, exceptions.DriverError):
        return None
    message = dict(rows).get(db.settings.neo4j_database)
    return f"its store does not open: {message}" if message else None
