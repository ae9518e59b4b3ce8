from typing import Annotated

import typer

from app.cli.common import AsJson, Study, note, print_json, print_table
from app.cli.reports import headline, print_card
from graph.core.errors import Problem
lazy from app.stack import servers
lazy from graph.state.store import Store
lazy from ml.core.live import with_history
lazy from ml.core.registry import Registry
lazy from workers.runtime.pruning import remove_model

command = typer.Typer()
Name = Annotated[str, typer.Argument(help="A model's id, or a kind for its newest.")]


@command.callback(invoke_without_command=True)
def listing(context: typer.Context, study: Study = None, as_json: AsJson = False) -> None:
    """List the trained models, newest first; or show, activate or remove one."""
    if context.invoked_subcommand:
        return
    store = _store()
    cards = Registry(store).cards()
    if as_json:
        print_json(cards)
    elif not cards:
        note("There are no models yet; `flockgraph train` makes one.")
    else:
        previous = set(map(Registry(store).previous, Registry(store).active_models()))
        print_table(
            ("id", "task", "active", "trained", "data until", "test"),
            (
                (
                    card["id"],
                    card["task"],
                    "yes" if card["active"] else "before" if card["id"] in previous else "",
                    card["trained_at"][:19] + "Z",
                    card["data"]["until"],
                    headline((card["metrics"]["test"] or {}).get(card["name"])),
                )
                for card in cards
            ),
        )


@command.command()
def show(name: Name, study: Study = None, as_json: AsJson = False) -> None:
    """Show what a model was trained on and how it did."""
    store = _store()
    (print_json if as_json else print_card)(with_history(store, Registry(store).find(name)))


@command.command()
def activate(name: Name, study: Study = None, as_json: AsJson = False) -> None:
    """Make this the model that is used by default."""
    store = _store()
    card = Registry(store).activate(Registry(store).find(name))
    if as_json:
        print_json(card)
    else:
        print(f"{card['id']} is now the active {card['task']} model.")


@command.command()
def remove(
    model_id: Annotated[str, typer.Argument(metavar="ID", help="A model's id.")],
    study: Study = None,
) -> None:
    """Delete a stored model that is not in use."""
    store = _store()
    if (card := Registry(store).find(model_id))["id"] != model_id:
        raise Problem(f"Name the model to remove by its id, such as {card['id']}.")
    remove_model(servers.connect(), store, card)
    print(f"Removed {model_id}.")


def _store() -> Store:
    servers.configure()
    return Store()
