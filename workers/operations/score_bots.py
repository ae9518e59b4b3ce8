"""Give every user a bot score, print them as CSV and write them to the graph."""

from contextlib import suppress
from typing import Annotated, Any, cast

from pydantic import Field

from graph.core.errors import NotFound
from ml.node.results import Explanation
from ml.tasks import bots
from workers.operations.core import ById, Context, Role, operation
lazy from ml.node.answers import explained


class ScoredAccount(ById):
    model: str | None = Field(None, description="A model's id or kind; by default the active one.")


class BotScore(Explanation):
    user_id: str
    bot_score: Annotated[float | None, Field(description="Null where too little is known.")]


@operation("GET /users/<path:id>/bot-score", Role.reader, options={"id": None})
def bot_score(context: Context, request: ScoredAccount) -> BotScore:
    """Score an account now, with the reasons and the neighbours that weighed most."""
    model_id = context.registry.model_id(bots.TASK.name, request.model)

    def score(*, latest: bool) -> BotScore:
        snapshot = context.snapshot(latest=latest)
        answer: dict[str, Any] = {**explained(context.store, snapshot, request.id, model_id)}
        own = {"user_id": answer.pop("id"), "bot_score": answer.pop("probabilities").get("bot")}
        del answer["label"]
        return cast(BotScore, own | answer)

    with suppress(NotFound):
        if (answer := score(latest=False))["known"]:
            return answer
    return score(latest=True)  # The account, or its profile, may have arrived a moment ago.
