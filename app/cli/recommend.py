from typing import Annotated

import typer

from app.cli.answers import At, Explain, Limit, Model, Weights, ranker, show
from app.cli.common import AsJson, Study


def command(
    user_id: Annotated[str, typer.Argument(help="The reader's id or @handle.")],
    limit: Limit = 20,
    weights: Weights = None,
    explain: Explain = False,
    at: At = None,
    model: Model = None,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """List the best tweets for a user, of those that they have not engaged with."""
    source = ranker(model, at, weights, limit, explain)
    show(source.recommendations(user_id), source, as_json)
