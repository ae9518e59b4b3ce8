"""Bring a database's schema up to this version's."""

from importlib.resources import files
from importlib.resources.abc import Traversable

from graph.core.db import Database
from graph.core.errors import NotReady, Problem


class Restoring(NotReady):
    """A restore is under way or was cut off, so the graph is incomplete."""


def scripts() -> dict[int, Traversable]:
    """This version's Cypher migrations, by their number."""
    return {
        int(script.name.partition("_")[0]): script
        for script in files("migrations").iterdir()
        if script.name.endswith(".cypher")
    }


def applied(db: Database) -> set[int]:
    """The numbers of the migrations that the database has had."""
    return {row["version"] for row in db.read("MATCH (m:Migration) RETURN m.version AS version")}


def migrate(db: Database) -> list[int]:
    """Apply the migrations that the database lacks and return their numbers.

    Schema statements cannot share a transaction with their record, so each must be safe to repeat.
    """
    available, done = scripts(), applied(db)
    if done - available.keys():
        raise Problem("This graph was written by a newer flockgraph; upgrade flockgraph to use it.")
    missing = sorted(available.keys() - done)
    for version in missing:
        for statement in available[version].read_text("utf-8").split(";\n"):
            if statement.strip():
                db.write(statement)
    if missing:
        db.write("CALL db.awaitIndexes()")
        db.write("UNWIND $missing AS n MERGE (:Migration {version: n})", missing=missing)
    return missing


def is_restoring(db: Database) -> bool:
    return bool(db.read("MATCH (r:Restoring) RETURN 1 LIMIT 1"))


def require_not_restoring(db: Database) -> None:
    if is_restoring(db):
        raise Restoring(
            "A restore of this study is under way or was cut off; "
            "wait for it, or run `flockgraph restore FILE` again."
        )
