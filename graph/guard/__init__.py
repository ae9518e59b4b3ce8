"""Runs analysts' Cypher, which may only read the graph, and only within limits."""

from graph.guard.failures import Interrupted
from graph.guard.limits import Limits
from graph.guard.parameters import typed_parameters
from graph.guard.run import Result, run_query
from graph.guard.scope import scope_ids

__all__ = ["Interrupted", "Limits", "Result", "run_query", "scope_ids", "typed_parameters"]
