"""The posts or accounts that have some value in a column, for `--where`."""

from contextlib import suppress

from graph.core.db import Database
from graph.core.errors import NotFound
from graph.ingest.fields import own_property

_LABELS = ("Tweet", "User")
# Nodes of each label whose columns an error lists.
SAMPLE = 10_000


def matching(db: Database, column: str, values: list[str]) -> tuple[str, list[str]]:
    """The label that has the column, Tweet before User, and the ids with any of its `values`.

    Letter case counts neither in the name nor in the values, and 1 is the same number as 1.0.
    """
    label, key = _find(db, column)
    query = f"""
        MATCH (n:{label}) WITH n, n[$key] AS value
        WHERE value IS NOT NULL AND (value IN $numbers OR toLower(toStringOrNull(value)) IN $texts)
        RETURN collect(n.id)
    """
    numbers = [number for value in values if (number := _number(value)) is not None]
    return label, db.value(query, key=key, numbers=numbers, texts=[v.lower() for v in values])


def _find(db: Database, column: str) -> tuple[str, str]:
    keys = db.value("CALL db.propertyKeys() YIELD propertyKey RETURN collect(propertyKey)")
    # The user's column goes before a property of ours that has taken its name.
    for name in dict.fromkeys((own_property(column), column)):
        alike = sorted((key for key in keys if key.lower() == name.lower()), key=name.__ne__)
        for key in alike:
            for label in _LABELS:
                if db.value(f"RETURN EXISTS {{ (n:{label}) WHERE n[$key] IS NOT NULL }}", key=key):
                    return label, key
    own = ", ".join(own_columns(db)[:30]) or "none"
    raise NotFound(f"No post or account has a column {column[:80]!r}; your own are: {own}.")


def own_columns(db: Database) -> list[str]:
    """The names of the user's own columns, as far as a sample of the nodes shows them."""
    query = """
        MATCH (n:{}) WHERE n.own_columns IS NOT NULL WITH n LIMIT $sample
        UNWIND n.own_columns AS key RETURN collect(DISTINCT key)
    """
    return sorted(
        {key for label in _LABELS for key in db.value(query.format(label), sample=SAMPLE)}
    )


def _number(text: str) -> int | float | None:
    for kind in (int, float):
        with suppress(ValueError):
            return number if abs(number := kind(text)) < 2**63 else None
    return None
