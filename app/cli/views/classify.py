from typing import Annotated

import typer

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import Out, note, print_json, print_table
from app.cli.reports import print_explanation
from app.output.text_tables import percent
from graph.core.errors import Problem
from graph.snapshot.slice import filters_in
from ml.core.results import Scoring
from workers.operations.classify import classify, explain_class
lazy from app.cli.tables import save_rows, write_rows
lazy from workers.learning.batch import fetch


@view(classify)
def _classify(
    call: Call,
    out: Out = None,
    shares: Annotated[
        bool, typer.Option("--shares", help="Print the classes' shares in place of the rows.")
    ] = False,
    explain: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Explain this account's or post's class; write nothing."),
    ] = None,
) -> None:
    """Print each account's or post's class and probabilities as CSV, and write them to the graph.

    With --out or --shares, print each class's corrected share. A slice writes nothing.
    """
    if explain is not None:
        if out or shares or filters_in(call.values):
            raise Problem("--explain is about one account or post; give it no option but --model.")
        return _explain(call, explain)
    result = call.run()
    if out:
        save_rows(fetch(call.context.store, result["batch"]), out)
    if out or shares:
        (print_json if call.as_json else _print_shares)(result)
    else:
        write_rows(fetch(call.context.store, result["batch"]), None, as_json=call.as_json)
    if stubs := result["too_little_known"]:
        note(f"{stubs:,} have no class, as too little is known about them.")
    note(f"By {result['model']}. {result['trained_on']} {result['caveat']}")


def _print_shares(result: Scoring) -> None:
    print(f"Classified {result['scored']:,} in {result['slice']}.\n")
    rows = [
        [
            one["label"],
            f"{one['count']:,}",
            percent(one["share"]),
            f"{one['low']:.1%} to {one['high']:.1%}",
        ]
        for one in result["shares"]
    ]
    if rows:
        print_table(["class", "likeliest for", "corrected share", "95% interval"], rows)
    elif result["scored"]:
        note("This model cannot correct shares; train it again.")


def _explain(call: Call, id: str) -> None:
    answer = call.also(explain_class, id=id, **call.values)
    if call.as_json:
        return print_json(answer)
    if answer["known"]:
        ranked = sorted(answer["probabilities"].items(), key=lambda item: -item[1])
        print(f"{', '.join(f'{name} {p:.3f}' for name, p in ranked)}, by {answer['model']}.")
    print_explanation(answer)
