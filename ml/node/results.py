"""The explanation of an account's score, as it is sent."""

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
