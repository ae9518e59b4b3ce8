"""Queries that have a name and typed parameters. They run through the guard like any other."""

from graph.saved.arguments import bind
from graph.saved.catalogue import delete, find, is_name, library, listed, save
from graph.saved.cuts import cut_by, default_limits
from graph.saved.query import Definition, Parameter, SavedQuery

__all__ = [
    "Definition",
    "Parameter",
    "SavedQuery",
    "bind",
    "cut_by",
    "default_limits",
    "delete",
    "find",
    "is_name",
    "library",
    "listed",
    "save",
]
