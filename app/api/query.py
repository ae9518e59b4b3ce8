from typing import Any

from pydantic import BaseModel, ConfigDict

from app.api.routing import route
from app.api.state import state
from app.tokens import Role
from graph.guard import run_query


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cypher: str
    parameters: dict[str, Any] | None = None


class QueryResult(BaseModel):
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool


@route("POST", "/query", Role.reader, body=Query, replies={200: QueryResult})
def query(body: Query) -> dict[str, Any]:
    """Run a read-only Cypher query."""
    result = run_query(state().db, body.cypher, body.parameters)
    return {"columns": result.columns, "rows": result.rows, "truncated": result.truncated}
