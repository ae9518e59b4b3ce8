"""The users that a query picks out, as the scope of a slice."""

import reprlib
import sys
from typing import Any

from neo4j.graph import Node

from graph.core.db import Database
from graph.core.errors import Problem
from graph.query.guard.json_values import to_json
from graph.query.guard.limits import Limits
from graph.query.guard.run import run_query

_CURE = "return User nodes or their ids, as in MATCH (u:User) WHERE u.verified RETURN u.id"
_ANY_USER = "UNWIND $ids AS id MATCH (u:User {id: id}) RETURN u.id LIMIT 1"


def scope_ids(db: Database, cypher: str) -> list[str]:
    """The sorted, distinct user ids in a query's one column. Nulls are skipped."""
    limits = Limits.with_defaults(timeout=600).model_copy(
        update={"rows": sys.maxsize, "bytes": 2_000_000_000}
    )
    result = run_query(db, cypher, limits=limits, convert=_ids)
    if len(result.columns) != 1:
        raise Problem(f"The scope returns {len(result.columns)} columns, not one; {_CURE}.")
    if result.truncated:
        raise Problem("The scope returns too much; use RETURN DISTINCT u.id.")
    ids = sorted({id for (cell,) in result.rows for id in cell})
    if not db.read(_ANY_USER, ids=ids):
        raise Problem(f"The scope matches no user; {_CURE}.")
    return ids


def _ids(value: Any) -> list[str]:
    match value:
        case None:
            return []
        case str():
            return [value]
        case list():
            return [id for item in value for id in _ids(item)]
        case Node() if "User" in value.labels and "id" in value:
            return [value["id"]]
        case Node():
            described = f"a {':'.join(sorted(value.labels))} node"
        case _:
            described = reprlib.repr(to_json(value))
    raise Problem(f"The scope returns {described}, which is no user or id (ids are text); {_CURE}.")
