"""Queries that have a name and typed parameters. They run through the guard like any other."""

from graph.query.saved.arguments import bind
from graph.query.saved.catalogue import delete, find, is_name, library, listed, save
from graph.query.saved.query import Definition, Parameter, SavedQuery
from graph.query.saved.running import SavedResult, cut_by, default_limits, run

__all__ = [
    "Definition",
    "Parameter",
    "SavedQuery",
    "SavedResult",
    "bind",
    "cut_by",
    "default_limits",
    "delete",
    "find",
    "is_name",
    "library",
    "listed",
    "run",
    "save",
]
