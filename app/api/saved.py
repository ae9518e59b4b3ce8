from typing import Any

from flask import Response
from pydantic import BaseModel

from app.api.query import Asked, QueryResult, answer
from app.api.routing import route
from app.api.state import state
from app.tokens import Role
from graph import saved
from graph.saved import Definition, SavedQuery


class SavedQueries(BaseModel):
    queries: list[SavedQuery]


class SavedResult(QueryResult):
    parameters: dict[str, Any]


@route("GET", "/saved", Role.reader, replies={200: SavedQueries})
def list_saved() -> dict[str, Any]:
    """List the library's queries, then users' own."""
    return {"queries": saved.listed(state().db)}


@route("GET", "/saved/<name>", Role.reader, replies={200: SavedQuery})
def get_saved(name: str) -> SavedQuery:
    """Show a saved query."""
    return saved.find(state().db, name)


@route("PUT", "/saved/<name>", Role.writer, body=Definition, replies={200: SavedQuery})
def put_saved(name: str, body: Definition) -> SavedQuery:
    """Save a query, or replace it."""
    return saved.save(state().db, name, body)


@route("DELETE", "/saved/<name>", Role.writer, replies={200: SavedQuery})
def delete_saved(name: str) -> SavedQuery:
    """Delete a saved query, and show what it was."""
    return saved.delete(state().db, name)


@route("POST", "/saved/<name>/run", Role.reader, body=Asked, replies={200: SavedResult})
def run_saved(name: str, body: Asked) -> dict[str, Any] | Response:
    """Run a saved query. The reply has the `parameters` that it ran with."""
    db = state().db
    query = saved.find(db, name)
    values = saved.bind(db, query, body.parameters or {})
    return answer(body, query.name, query.cypher, values, parameters=values)
