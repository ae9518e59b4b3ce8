from typing import Annotated

import typer

from app.cli.answers import At, Explain, Limit, Model, Weights, ranker, show
from app.cli.common import AsJson, Study


def command(
    user_id: Annotated[str, typer.Argument(help="The reader's id or @handle.")],
    tweet_ids: Annotated[list[str], typer.Argument(help="The tweets to order.")],
    limit: Limit = None,
    weights: Weights = None,
    explain: Explain = False,
    at: At = None,
    model: Model = None,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Order tweets for a reader, best first."""
    source = ranker(model, at, weights, limit, explain)
    show(source.feed(user_id, tweet_ids), source, as_json)
