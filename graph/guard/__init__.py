"""Runs analysts' Cypher, which may only read the graph, and only within limits."""

from graph.guard.failures import Interrupted
from graph.guard.lexer import Located
from graph.guard.limits import Limits
from graph.guard.network import network_of
from graph.guard.parameters import parameter_names, typed_parameters
from graph.guard.run import Result, check_query, run_query
from graph.guard.scope import scope_ids

__all__ = [
    "Interrupted",
    "Limits",
    "Located",
    "Result",
    "check_query",
    "network_of",
    "parameter_names",
    "run_query",
    "scope_ids",
    "typed_parameters",
]
