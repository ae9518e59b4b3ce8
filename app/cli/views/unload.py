from collections.abc import Mapping
from typing import Annotated, Any

import typer

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import confirm, print_json
from workers.operations.unload import unload
lazy from app.output.text_tables import counted

_ALSO = {
    "changed": ("change to another user or tweet", "changes to other users and tweets"),
    "labels": ("label", "labels"),
    "deletes": ("delete", "deletes"),
    "analyses": ("run of an analysis", "runs of analyses"),
}


@view(unload)
def _unload(
    call: Call,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Unload without asking.")] = False,
) -> None:
    request = call.request()
    if not (yes or request.dry_run):
        plan = call.run(request.model_copy(update={"dry_run": True}))
        confirm(f"Unloading {plan['name']!r} would take back {_in_words(plan)}")
        request.source = plan["id"]
    result = call.run(request)
    if call.as_json:
        return print_json(result)
    if request.dry_run:
        return print(f"Dry run: unloading {result['name']!r} would take back {_in_words(result)}.")
    print(f"Unloaded {result['name']!r}, which took back {_in_words(result)}.")
    if result["kept"]:
        print(f"{result['kept']:,} nodes stay, with only what was added to them over Bolt.")


def _in_words(counts: Mapping[str, Any]) -> str:
    parts = [counted(counts[f"{noun}s"], noun) for noun in ("user", "tweet", "edge")]
    parts += [counted(counts[name], *nouns) for name, nouns in _ALSO.items() if counts[name]]
    return f"{', '.join(parts[:-1])} and {parts[-1]}"
