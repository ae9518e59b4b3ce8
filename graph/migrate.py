"""Bring a database's schema up to this version's."""

from importlib.resources import files

from graph.db import Database
from graph.errors import Problem


def migrate(db: Database) -> list[int]:
    """Apply the migrations that the database lacks and return their numbers.

    Schema statements cannot share a transaction with their record, so each must be safe to repeat.
    """
    scripts = {
        int(script.name.partition("_")[0]): script
        for script in files("migrations").iterdir()
        if script.name.endswith(".cypher")
    }
    applied = {row["version"] for row in db.read("MATCH (m:Migration) RETURN m.version AS version")}
    if applied - scripts.keys():
        raise Problem("This graph was written by a newer flockgraph; upgrade flockgraph to use it.")
    missing = sorted(scripts.keys() - applied)
    for version in missing:
        for statement in scripts[version].read_text("utf-8").split(";\n"):
            if statement.strip():
                db.write(statement)
        db.write("CALL db.awaitIndexes()")
        db.write("MERGE (:Migration {version: $version})", version=version)
    return missing
