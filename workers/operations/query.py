"""Run a read-only Cypher query, or a saved one by its name."""

from typing import Any

from pydantic import Field

from graph.query.guard import Limits, QueryResult, query_result, run_query
from workers.operations.core import Context, Request, Role, operation

# The command has its own options for these.
REST_ONLY = dict.fromkeys(("parameters", "network"))


class QueryOptions(Request):
    parameters: dict[str, Any] | None = Field(None, description="A value for each $NAME.")
    network: bool = Field(False, description="Also list the result's nodes and edges, each once.")


class Query(QueryOptions):
    cypher: str = Field(description="The query.")


@operation(
    "POST /query",
    Role.reader,
    options=REST_ONLY | {"cypher": "CYPHER|NAME|-"},
    example={"cypher": "MATCH (u:User) RETURN u.id LIMIT $rows", "parameters": {"rows": 5}},
)
def query(context: Context, request: Query, *, limits: Limits | None = None) -> QueryResult:
    """Run a read-only Cypher query."""
    result = run_query(context.db, request.cypher, request.parameters, limits)
    return query_result(context.db, result, network=request.network)
