"""The class of one account or post with its explanation, as it is sent."""

from typing import Annotated, TypedDict

from pydantic import Field


class Reason(TypedDict):
    input: str
    text: str
    effect: Annotated[float, Field(description="In log-odds; above 0 it raises the score.")]


class Neighbour(TypedDict):
    user_id: str
    handle: str | None
    relation: str
    effect: Annotated[float, Field(description="The log-odds that this neighbour adds.")]


class Explanation(TypedDict):
    known: bool
    note: str | None
    reasons: list[Reason]
    neighbours: list[Neighbour]
    model: str
    trained_on: str
    caveat: str


class Classified(Explanation):
    id: str
    label: Annotated[str | None, Field(description="Null where too little is known.")]
    probabilities: dict[str, float]
