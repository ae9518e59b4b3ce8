"""Run a saved query, and tell when one of its own default limits ended the result."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, NotRequired

from pydantic import Field

from graph.core.db import Database
from graph.query.guard import Limits, QueryResult, query_result, run_query
from graph.query.saved.query import SavedQuery


class SavedResult(QueryResult):
    """A saved query's rows, with the `parameters` that it ran with."""

    parameters: dict[str, Any]
    cut_by: NotRequired[
        Annotated[str, Field(description="The parameter whose default ended the rows.")]
    ]


def run(
    db: Database,
    query: SavedQuery,
    values: dict[str, Any],
    limits: Limits | None = None,
    *,
    network: bool = False,
) -> SavedResult:
    """Run the query with the `values` that `bind` gave for it."""
    rows = query_result(db, run_query(db, query.cypher, values, limits), network=network)
    result: SavedResult = {**rows, "parameters": values}
    if name := cut_by(query, values, len(result["rows"])):
        result["cut_by"] = name
    return result


def default_limits(query: SavedQuery, values: Mapping[str, Any]) -> list[str]:
    """The parameters that follow a LIMIT and have their default in `values`."""
    limiting = re.findall(r"\bLIMIT\s+\$(\w+)", query.cypher, re.IGNORECASE)
    defaulted = (p for p in query.parameters if p.default and values[p.name] == p.read(None))
    return [parameter.name for parameter in defaulted if parameter.name in limiting]


def cut_by(query: SavedQuery, values: Mapping[str, Any], rows: int) -> str | None:
    """The parameter whose default a result of so many rows has reached, if there is one."""
    return next((name for name in default_limits(query, values) if values[name] == rows), None)
