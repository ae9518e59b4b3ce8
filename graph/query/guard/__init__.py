"""Runs analysts' Cypher, which may only read the graph, and only within limits."""

from graph.query.guard.limits import Limits
from graph.query.guard.parameters import typed_parameters
from graph.query.guard.result_graph import QueryResult, query_result
from graph.query.guard.run import run_query
from graph.query.guard.scope import scope_ids

__all__ = ["Limits", "QueryResult", "query_result", "run_query", "scope_ids", "typed_parameters"]
