"""Where a saved query's own defaults, rather than its caller, end its result."""

import re
from collections.abc import Mapping
from typing import Any

from graph.query.saved.query import SavedQuery


def default_limits(query: SavedQuery, values: Mapping[str, Any]) -> list[str]:
    """The parameters that follow a LIMIT and have their default in `values`."""
    limiting = re.findall(r"\bLIMIT\s+\$(\w+)", query.cypher, re.IGNORECASE)
    defaulted = (p for p in query.parameters if p.default and values[p.name] == p.read(None))
    return [parameter.name for parameter in defaulted if parameter.name in limiting]


def cut_by(query: SavedQuery, values: Mapping[str, Any], rows: int) -> str | None:
    """The parameter whose default a result of so many rows has reached, if there is one."""
    return next((name for name in default_limits(query, values) if values[name] == rows), None)
