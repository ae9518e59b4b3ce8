"""Copy one database into another, empty one: all nodes, edges, indexes and constraints."""

from pathlib import Path

from graph.core.db import Database
from graph.core.errors import Unavailable
from graph.core.lookups import last_id
from graph.dump.reading import read_parts
from graph.dump.writing import id_map, write_parts

# A constraint makes its own index, and every database starts with the lookup indexes.
_SCHEMA = (
    "SHOW CONSTRAINTS YIELD createStatement",
    """SHOW INDEXES YIELD createStatement, owningConstraint, type
    WHERE owningConstraint IS NULL AND type <> 'LOOKUP' RETURN createStatement""",
)
# Listing and registering the names that migrations declare ahead of use; see `graph.state.edits`.
_NAMES = {"propertyKeys": "createProperty", "relationshipTypes": "createRelationshipType"}
_COUNTS = "RETURN COUNT { () } AS nodes, COUNT { ()-->() } AS edges"
_INDEX_SECONDS = 86_400


def copy(source: Database, target: Database, scratch: Path) -> None:
    """Nobody else may be using either database, and both must know Cypher 25."""
    parts = read_parts(source, with_local=True)
    write_parts(target, parts, id_map(last_id(source, "nodes"), scratch), lambda rows: None)
    # Cypher 5 cannot spell every kind of index that the owner may have made.
    with source.session() as reader, target.session(write=True) as writer:
        with writer.begin_transaction() as tx:
            for listing in _SCHEMA:
                for statement in reader.run(f"CYPHER 25 {listing}").value():
                    tx.run(f"CYPHER 25 {statement}").consume()
        for listing, creation in _NAMES.items():
            names = reader.run(f"CALL db.{listing}()").value()
            writer.run(f"UNWIND $names AS name CALL db.{creation}(name) FINISH", names=names)
        writer.run("CALL db.awaitIndexes($seconds)", seconds=_INDEX_SECONDS).consume()
    if target.read(_COUNTS) != source.read(_COUNTS):
        raise Unavailable("The copy of the graph lacks nodes or edges.")
