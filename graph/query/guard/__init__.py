"""Runs analysts' Cypher, which may only read the graph, and only within limits."""

from graph.query.guard.failures import Interrupted
from graph.query.guard.lexer import Located
from graph.query.guard.limits import Limits
from graph.query.guard.parameters import parameter_names, typed_parameters
from graph.query.guard.result_graph import QueryResult, network_of, query_result
from graph.query.guard.run import check_query, run_query
from graph.query.guard.scope import scope_ids

__all__ = [
    "Interrupted",
    "Limits",
    "Located",
    "QueryResult",
    "check_query",
    "network_of",
    "parameter_names",
    "query_result",
    "run_query",
    "scope_ids",
    "typed_parameters",
]
