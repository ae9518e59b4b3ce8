from typing import Annotated

import typer

from app.cli.answers import At, Explain, Limit, Model, Weights, ranker, show
from app.cli.common import AsJson, Study
from graph.core.errors import Problem


def command(
    tweet_id: Annotated[str | None, typer.Argument(metavar="[TWEET_ID]")] = None,
    draft: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A tweet not yet posted.")
    ] = None,
    author: Annotated[
        str | None, typer.Option(metavar="USER", help="The draft's author, by id or @handle.")
    ] = None,
    lang: Annotated[str | None, typer.Option(metavar="CODE", help="The draft's language.")] = None,
    limit: Limit = 20,
    weights: Weights = None,
    explain: Explain = False,
    at: At = None,
    model: Model = None,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """List the users most likely to engage with a tweet or a draft."""
    if not (tweet_id is None) == (draft is not None) == (author is not None):
        raise Problem("Give either a tweet's id, or --draft TEXT with --author ID.")
    source = ranker(model, at, weights, limit, explain)
    if tweet_id is None:
        show(source.draft_audience(author or "", draft or "", lang), source, as_json)
    else:
        show(source.audience(tweet_id), source, as_json)
