from app.cli.calls import Call
from app.cli.commands import prints, view
from app.cli.common import note, print_json, print_records, to_the_second
from app.cli.reports import headline, print_card
from workers.operations import models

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
