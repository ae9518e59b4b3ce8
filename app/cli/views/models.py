from pathlib import Path
from typing import Annotated

import typer

from app.cli.calls import Call
from app.cli.commands import prints, view
from app.cli.common import (
    note,
    print_json,
    print_records,
    print_result,
    require_folder,
    to_the_second,
)
from app.cli.reports import headline, print_card
from workers.operations import models

DRIFT_ROWS = 8

prints(models.get_model)(print_card)
prints(models.activate_model)(
    lambda card: print(f"{card['id']} is now the active {card['task']} model.")
)
prints(models.remove_model)(lambda card: print(f"Removed {card['id']}."))


@view(models.list_models)
def _list(call: Call) -> None:
    cards = call.run()["models"]
    if call.as_json:
        return print_json(cards)
    if not cards:
        return note("There are no models yet; `flockgraph train` makes one.")
    previous = call.also(models.previous_models).values()
    print_records(
        ("id", "task", "active", "trained", "data until", "test"),
        cards,
        active=lambda card: "yes" if card["active"] else "before" if card["id"] in previous else "",
        trained=lambda card: to_the_second(card["trained_at"]),
        data_until=lambda card: card["data"]["until"],
        test=lambda card: headline(card, (card["metrics"]["test"] or {}).get(card["name"])),
    )


@view(models.export_model)
def _export(call: Call, file: Annotated[Path, typer.Argument(dir_okay=False)]) -> None:
    require_folder(file, "FILE")
    card = call.run(file=file)
    print_result(
        {"model": card["id"], "out": str(file)}, f"Wrote {card['id']} to {file}", call.as_json
    )


@view(models.import_model)
def _import(call: Call, file: Annotated[Path, typer.Argument(dir_okay=False, exists=True)]) -> None:
    card = call.run(file=file)
    if call.as_json:
        return print_json(card)
    state = f"Run `flockgraph models activate {card['id']}` to use it."
    if card["active"]:
        state = f"It is now the active {card['task']} model."
    print(f"Imported {card['id']}. {state}", "", *card["notes"], sep="\n")
    if drift := card["imported"]["drift"][:DRIFT_ROWS]:
        print()
        print_records(
            ("input", "median in training", "median here", "distance"),
            drift,
            median_in_training=lambda row: f"{row['trained']:,.4g}",
            median_here=lambda row: f"{row['here']:,.4g}",
            distance=lambda row: f"{row['distance']:.2f}",
        )
