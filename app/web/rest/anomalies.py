from typing import Any, Literal

from flask import Response
from pydantic import BaseModel, Field

from app.tokens import Role
from app.web.rest.coordination import Slice
from app.web.rest.jobs import Job, accepted
from app.web.rest.routing import route
from app.web.state import state
from graph.core.errors import NotFound
from graph.results import anomalies


class SignValue(BaseModel):
    value: float | None = Field(description="From 0 to 1; null with too few observations.")
    observations: int


class RankedAccount(BaseModel):
    rank: int
    user_id: str
    screen_name: str | None
    score: float
    signs: dict[str, SignValue]


class SignVerdict(BaseModel):
    ranks: bool
    verdict: Literal["passed", "failed", "untested"]
    why: str
    measured: int
    shown: int
    labelled: dict[str, float] | None


class AnomalyRanking(BaseModel):
    run: str
    created_at: str
    assessed: int
    flagged: int
    signs: dict[str, SignVerdict]
    accounts: list[RankedAccount]


@route("POST", "/anomalies", Role.writer, replies={202: Job})
def start_anomalies() -> Response:
    """Rank accounts by signs of automation, in place of the last ranking."""
    return accepted(anomalies.TASK, {})


@route("GET", "/anomalies", Role.reader, query=Slice, replies={200: AnomalyRanking})
def get_anomalies(query: Slice) -> Any:
    """Show the ranking, highest score first, and which signs it rests on."""
    return anomalies.ranking(state().db, **query.model_dump())


@route("GET", "/users/<path:id>/anomalies", Role.reader, replies={200: RankedAccount})
def get_user_anomalies(id: str) -> Any:
    """Show a user's signs and place in the ranking."""
    if found := anomalies.account(state().db, id):
        return found
    raise NotFound(
        f"The ranking has no user {id[:80]!r}; it holds those that `flockgraph analyze anomalies` "
        "last had enough observations of."
    )
