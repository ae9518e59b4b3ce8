from functools import cache
from typing import Any, Literal

from flask import Response
from pydantic import BaseModel, Field, RootModel

from app.tokens import Role
from app.web.rest.routing import route
from app.web.state import State, state
lazy from app.output.methods import markdown
lazy from workers.export.methods import facts
lazy from workers.operations.summary import LiveSummary


class Overview(BaseModel):
    summary: dict[str, Any] | None = Field(description="Null until the first one is made.")
    stale: bool = Field(description="The graph has changed since the summary's `made_at`.")
    refreshing: bool = Field(description="A new one is being made; ask again in a moment.")


class Methods(RootModel):
    root: dict[str, Any]


class Wording(BaseModel):
    format: Literal["json", "markdown"] = "json"


@route("GET", "/summary", Role.reader, replies={200: Overview})
def summary() -> Any:
    """Describe what is in the graph. Answers at once, if need be with the last summary."""
    return _live(state()).get()


@route("GET", "/methods", Role.reader, query=Wording, replies={200: Methods})
def methods(query: Wording) -> Any:
    """State the sources, counts, coverage, parameters, seeds and versions that a paper needs."""
    found = facts(state().db, state().store)
    return found if query.format == "json" else Response(markdown(found), mimetype="text/markdown")


@cache
def _live(process: State) -> LiveSummary:
    return LiveSummary(process.db, process.store)
