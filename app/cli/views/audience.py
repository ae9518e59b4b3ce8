from typing import Annotated

import typer

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.views.rank import print_ranked
from graph.core.errors import Problem
from workers.operations.audience import audience, draft_audience


@view(audience)
def _audience(
    call: Call,
    id: Annotated[str | None, typer.Argument(metavar="TWEET_ID")] = None,
    draft: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A tweet not yet posted.")
    ] = None,
    author: Annotated[
        str | None, typer.Option(metavar="USER", help="The draft's author, by id or @handle.")
    ] = None,
    lang: Annotated[str | None, typer.Option(metavar="CODE", help="The draft's language.")] = None,
) -> None:
    if not (id is None) == (draft is not None) == (author is not None):
        raise Problem("Give either a tweet's id, or --draft TEXT with --author ID.")
    if id is None:
        call.operation = draft_audience
        call.values["tweet"] = {"author_id": author, "text": draft, "lang": lang}
        if action := call.values.pop("action", None):
            call.values["weights"] = {action: 1}
    else:
        call.values["id"] = id
    print_ranked(call)
