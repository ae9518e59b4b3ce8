"""Queries that have a name and typed parameters. They run through the guard like any other."""

from graph.query.saved.catalogue import (
    delete,
    find,
    is_name,
    is_saved_by_another,
    library,
    listed,
    save,
)
from graph.query.saved.definition import Definition, SavedQuery
from graph.query.saved.running import SavedResult, bind, default_limits, require_values, run

__all__ = [
    "Definition",
    "SavedQuery",
    "SavedResult",
    "bind",
    "default_limits",
    "delete",
    "find",
    "is_name",
    "is_saved_by_another",
    "library",
    "listed",
    "require_values",
    "run",
    "save",
]
