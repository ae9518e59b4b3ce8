"""Run a read-only Cypher query, or a saved one by its name."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from pydantic import Field

from graph.query.guard import Limits, Result, network_of, run_query
from graph.query.guard.result_graph import Drawing
from workers.operations.core import Context, Request, Role, operation

# The command has its own options for these.
REST_ONLY = dict.fromkeys(("parameters", "network"))


class QueryOptions(Request):
    parameters: dict[str, Any] | None = Field(None, description="A value for each $NAME.")
    network: bool = Field(False, description="Also list the result's nodes and edges, each once.")


class Query(QueryOptions):
    cypher: str = Field(description="The query.")


class QueryResult(TypedDict):
    columns: list[str]
    rows: list[list[Any]]
    truncated: Annotated[bool, Field(description="The rows end at a limit.")]
    network: NotRequired[Drawing]


@operation(
    "POST /query",
    Role.reader,
    options=REST_ONLY | {"cypher": "CYPHER|NAME|-"},
    example={"cypher": "MATCH (u:User) RETURN u.id LIMIT $rows", "parameters": {"rows": 5}},
)
def query(context: Context, request: Query, *, limits: Limits | None = None) -> QueryResult:
    """Run a read-only Cypher query."""
    result = run_query(context.db, request.cypher, request.parameters, limits)
    return described(context, request, result)


def described(context: Context, options: QueryOptions, result: Result) -> QueryResult:
    reply = QueryResult(columns=result.columns, rows=result.rows, truncated=result.truncated)
    if options.network:
        reply["network"] = network_of(context.db, result)
    return reply
