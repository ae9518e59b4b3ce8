from typing import Any

from flask import Response
from pydantic import BaseModel, ConfigDict, Field

from app.tokens import Role
from app.web.rest.query import Asked, QueryResult, answer
from app.web.rest.routing import route
from app.web.state import state
from graph.query import saved
from graph.query.guard import Limits, run_query
from graph.query.saved import Definition, SavedQuery


class SavedQueries(BaseModel):
    queries: list[SavedQuery]


class SavedResult(QueryResult):
    parameters: dict[str, Any]
    cut_by: str | None = Field(None, description="The parameter whose default ended the rows.")


class Saving(BaseModel):
    model_config = ConfigDict(extra="forbid")

    replace: bool = Field(False, description="Replace another query of that name.")


@route("GET", "/saved", Role.reader, replies={200: SavedQueries})
def list_saved() -> dict[str, Any]:
    """List the library's queries, then users' own."""
    return {"queries": saved.listed(state().db)}


@route("GET", "/saved/<name>", Role.reader, replies={200: SavedQuery})
def get_saved(name: str) -> SavedQuery:
    """Show a saved query."""
    return saved.find(state().db, name)


@route(
    "PUT", "/saved/<name>", Role.writer, body=Definition, query=Saving, replies={200: SavedQuery}
)
def put_saved(name: str, body: Definition, query: Saving) -> SavedQuery:
    """Save a query. A name that another has gives 409, unless `replace` is true."""
    return saved.save(state().db, name, body, replace=query.replace)


@route("DELETE", "/saved/<name>", Role.writer, replies={200: SavedQuery})
def delete_saved(name: str) -> SavedQuery:
    """Delete a saved query, and show what it was."""
    return saved.delete(state().db, name)


@route("POST", "/saved/<name>/run", Role.reader, body=Asked, replies={200: SavedResult})
def run_saved(name: str, body: Asked) -> dict[str, Any] | Response:
    """Run a saved query. The reply has the `parameters` that it ran with."""
    return saved_answer(body, saved.find(state().db, name))


def saved_answer(
    asked: Asked, query: SavedQuery, limits: Limits | None = None
) -> dict[str, Any] | Response:
    db = state().db
    values = saved.bind(db, query, asked.parameters or {})
    result = run_query(db, query.cypher, values, limits)
    cut_by = saved.cut_by(query, values, len(result.rows))
    return answer(asked, query.name, result, cut_by, parameters=values)
