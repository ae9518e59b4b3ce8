"""Carry what X collections have spent across a restore, which takes their cursors back in time."""

from graph.core.db import Database
from graph.state.x.ledger import FRESH


def set_aside(db: Database) -> None:
    """Note each collection on a `Restoring` node. A repeated restore keeps the first note."""
    query = """
        MATCH (c:XCollection) MERGE (r:Restoring {id: c.id})
        ON CREATE SET r = properties(c), r.spent = c.spent + c.reserved
    """
    db.write(query)


def carry_over(db: Database) -> None:
    """Raise each restored collection's `spent` to the noted sum, and add those that it lacks."""
    query = """
        MATCH (r:Restoring) WHERE r.id IS NOT NULL MERGE (c:XCollection {id: r.id})
        ON CREATE SET c = properties(r), c += $fresh, c.reserved = 0, c.streamed_until = 0
        SET c.spent = CASE WHEN r.spent > c.spent THEN r.spent ELSE c.spent END
    """
    db.write(query, fresh=FRESH)
