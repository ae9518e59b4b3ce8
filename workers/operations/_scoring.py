"""The requests that predictions and ranked lists share."""

from typing import Annotated, Any, Literal

from pydantic import Field

from graph.core.clock import to_millis
from graph.core.schema import ACTION_EDGES
from ml.tasks import engagement
from workers.operations.core import Context, Id, RemoteLimit, Request
lazy from graph.ingest.formats.times import parse_time
lazy from graph.snapshot.files import Snapshot
lazy from ml.link.answers import Ranker

_ACTIONS = [action for action in ACTION_EDGES if action != "shown"]
Action: Any = Literal[*_ACTIONS]
WEIGHT_OPTION = {"weights": "--weight ACTION=NUMBER"}
Weights = Annotated[
    dict[str, Annotated[float, Field(ge=-1e6, le=1e6)]],
    Field(json_schema_extra={"propertyNames": {"enum": [*_ACTIONS]}}),
]


class Scoring(Request):
    model: str | None = Field(None, description="A model's id or kind; by default the active one.")
    explain: bool = Field(False, description="Add the reasons for each score.")

    def model_id(self, context: Context) -> str:
        return context.registry.model_id(engagement.TASK.name, self.model)


class Draft(Request):
    """A tweet that is not posted yet."""

    author_id: Id
    text: str = Field(max_length=25_000)
    lang: str | None = Field(None, max_length=35)


class Ranking(Scoring):
    limit: Annotated[int | None, RemoteLimit(1000)] = Field(
        20, ge=1, description="How many to list."
    )
    at: Id | None = Field(
        None, description="By default just after the newest event; without impressions, 15m later."
    )
    weights: Weights | None = Field(None, description="1 each by default; else 0 if left out.")

    def ranker(self, context: Context) -> Ranker:
        at = None if self.at is None else to_millis(parse_time(self.at))
        model_id, weights = self.model_id(context), self.weights or {}
        snapshot = self.snapshot(context)
        return Ranker(context.store, snapshot, model_id, at, weights, self.limit, self.explain)

    def snapshot(self, context: Context) -> Snapshot:
        return context.snapshot()


class Lookup(Ranking):
    id: str
    action: Action | None = Field(None, description="Rank by this action alone.")

    def ranker(self, context: Context) -> Ranker:
        self.weights = {self.action: 1} if self.action else self.weights
        return super().ranker(context)
