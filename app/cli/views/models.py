from app.cli.calls import Call
from app.cli.commands import prints, view
from app.cli.common import note, print_json, print_table
from app.cli.reports import headline, print_card
from workers.operations.models import (
    activate_model,
    get_model,
    list_models,
    previous_models,
    remove_model,
)

prints(get_model)(print_card)
prints(activate_model)(lambda card: print(f"{card['id']} is now the active {card['task']} model."))
prints(remove_model)(lambda card: print(f"Removed {card['id']}."))


@view(list_models)
def _list(call: Call) -> None:
    cards = call.run()["models"]
    if call.as_json:
        return print_json(cards)
    if not cards:
        return note("There are no models yet; `flockgraph train` makes one.")
    previous = call.also(previous_models).values()
    print_table(
        ("id", "task", "active", "trained", "data until", "test"),
        (
            (
                card["id"],
                card["task"],
                "yes" if card["active"] else "before" if card["id"] in previous else "",
                card["trained_at"][:19] + "Z",
                card["data"]["until"],
                headline(card, (card["metrics"]["test"] or {}).get(card["name"])),
            )
            for card in cards
        ),
    )
