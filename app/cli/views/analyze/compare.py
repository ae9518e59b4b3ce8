from typing import Any

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import note, print_json, print_records, print_table
from graph.core.errors import NotReady
from graph.snapshot.slice import described
from workers.operations.analyze.compare import TwoSlices, compare_communities, compare_slices


@view(compare_communities)
def _compare(call: Call) -> None:
    """Set two slices side by side: volume, terms, who rose and fell, and communities."""
    request = call.request()
    result = call.also(compare_slices, **request.model_dump(include=set(TwoSlices.model_fields)))
    try:
        changes = call.run(request)
    except NotReady as error:
        changes = None
        note(f"Communities are not compared. {error}")
    if call.as_json:
        return print_json(result | {"communities": changes})
    a, b = result["a"], result["b"]
    print(f"A: {described(a['filters'])}\nB: {described(b['filters'])}\n")
    rows = ((name, a["counts"][name], b["counts"][name]) for name in a["counts"])
    print_table(("", "A", "B"), ((name, f"{x:,}", f"{y:,}") for name, x, y in rows if x or y))
    shares = {"A": lambda row: f"{row['a']:.1%}", "B": lambda row: f"{row['b']:.1%}"}
    for name, side in (("A", a), ("B", b)):
        print()
        terms = side["terms"] + [row | {"term": f"#{row['term']}"} for row in side["hashtags"]]
        title = f"more in {name}"
        print_records((title, "A", "B"), [row | {title: row["term"]} for row in terms], **shares)
    for change in ("rose", "fell"):
        print()
        title = f"{change} in share of {result['measure']}"
        movers = [row | {title: _name(row["user"])} for row in result[change]]
        print_records((title, "A", "B"), movers, **shares)
    if changes:
        _print_communities(changes["a"], "A", "B")
        _print_communities(changes["b"], "B", "A")


def _print_communities(communities: list[Any], side: str, other: str) -> None:
    print()
    print_records(
        ("community", "accounts", "shared", "fate", "counterparts", "led by"),
        communities,
        community=lambda row: f"{side}{row['community']}",
        counterparts=lambda row: " ".join(f"{other}{number}" for number in row["counterparts"]),
        led_by=lambda row: ", ".join(map(_name, row["leaders"])),
    )


def _name(user: Any) -> str:
    return str(user["screen_name"] or user["id"])
