from typing import Any, Literal

from flask import Response
from pydantic import BaseModel, ConfigDict, Field

from app.tokens import Role
from app.web.rest.routing import route
from app.web.state import state
from graph.query.guard import Result, network_of, run_query
from workers.export.csv_file import rows_as_csv
lazy from graph.query.outline import outline


class Asked(BaseModel):
    model_config = ConfigDict(extra="forbid")

    parameters: dict[str, Any] | None = None
    network: bool = Field(False, description="Also list the result's nodes and edges, each once.")
    format: Literal["json", "csv"] = "json"


class Query(Asked):
    cypher: str


class DrawnNode(BaseModel):
    id: str
    label: str | None
    key: Any
    caption: str
    properties: dict[str, Any]


class DrawnEdge(BaseModel):
    id: str
    type: str | None
    source: str
    target: str
    properties: dict[str, Any]


class Drawing(BaseModel):
    nodes: list[DrawnNode]
    edges: list[DrawnEdge]
    truncated: bool


class QueryResult(BaseModel):
    columns: list[str]
    rows: list[list[Any]]
    truncated: bool
    network: Drawing | None = None


class Outline(BaseModel):
    labels: list[dict[str, Any]] = Field(description="Each with `name`, `count` and `properties`.")
    edges: list[dict[str, Any]] = Field(description="The same, and the labels `from` and `to`.")


@route("POST", "/query", Role.reader, body=Query, replies={200: QueryResult})
def query(body: Query) -> Any:
    """Run a read-only Cypher query."""
    return answer(body, "query", run_query(state().db, body.cypher, body.parameters))


@route("GET", "/schema", Role.reader, replies={200: Outline})
def schema() -> Any:
    """List the graph's labels and edge types, with their counts and properties."""
    return outline(state().db)


def answer(asked: Asked, name: str, result: Result, cut_by: str | None = None, **more: Any) -> Any:
    """The rows as the file `name`.csv, or as JSON with the fields of `more`."""
    if asked.format == "csv":
        headers = {
            "Content-Disposition": f'attachment; filename="{name}.csv"',
            "X-Truncated": str(result.truncated or bool(cut_by)).lower(),
        }
        return Response(
            rows_as_csv(result.columns, result.rows), mimetype="text/csv", headers=headers
        )
    if cut_by:
        more["cut_by"] = cut_by
    if asked.network:
        more["network"] = network_of(state().db, result)
    return vars(result) | more
