from typing import Annotated, Any

import typer

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import Out, note, print_json
from app.cli.reports import print_explanation
from ml.tasks.bots import TASK
from workers.operations.score_bots import bot_score
lazy from app.cli.tables import write_rows
lazy from workers.learning.batch import fetch
lazy from workers.operations.train import SCORINGS


@view(bot_score)
def _score(
    call: Call,
    out: Out = None,
    user: Annotated[
        str | None,
        typer.Option(metavar="USER", help="Explain this account's score; write nothing."),
    ] = None,
) -> None:
    """Give every user a bot score, print them as CSV and write them to the graph."""
    if user is not None:
        call.values["id"] = user
        return (print_json if call.as_json else _explain)(call.run())
    model_id = call.context.registry.model_id(TASK.name, call.values.get("model"))
    result = call.also(SCORINGS[TASK.name], model=model_id)
    write_rows(fetch(call.context.store, result["batch"]), out, as_json=call.as_json)
    note(f"Wrote bot_score for {result['scored']:,} accounts with {model_id}.")
    if stubs := result["too_little_known"]:
        note(f"{stubs:,} accounts have no score, as too little is known about them.")
    note(f"{result['trained_on']} {result['caveat']}")


def _explain(score: Any) -> None:
    if score["known"]:
        print(f"Bot score {score['bot_score']:.3f}, by {score['model']}.")
    print_explanation(score)
