from collections.abc import Callable, Iterable
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import polars as pl

from app.cli.calls import Call, options_of
from app.cli.commands import prints, view
from app.cli.common import (
    note,
    one_line,
    output_option,
    print_json,
    print_records,
    print_table,
    to_the_second,
)
from graph.results.coordination import Group, edge_columns
from workers.operations.analyze import coordination
from workers.operations.browse import get_cards
lazy from app.cli.tables import save_rows

Limit = Annotated[int, typer.Option(min=1, max=10**9, help="How many to list.")]
EdgeFile = Annotated[Path | None, output_option("Write all edges here, as CSV or .json.")]

prints(coordination.remove_coordination_run)(
    lambda run: print(f"Removed run {run['id']} and its {run['edges']:,} edges.")
)


@view(coordination.start_coordination)
def _search(
    call: Call,
    write: Annotated[
        bool, typer.Option(help="Store the run on the graph; else only print it and fill --out.")
    ] = True,
    limit: Limit = 20,
    out: EdgeFile = None,
) -> None:
    request = call.request()
    if write:
        return _show(call, call.run(request)["run"], None, limit, out)
    preview = Call(coordination.preview_coordination, call.values | {"limit": limit}, call.context)
    _print_run(preview.run(save=out and partial(save_rows, out=out)), call.as_json)


@view(coordination.list_coordination_runs)
def _runs(call: Call) -> None:
    runs = call.run()["runs"]
    if call.as_json:
        return print_json(runs)
    print_records(
        ("run", "created", "groups", "accounts", "edges", "options"),
        runs,
        run=itemgetter("id"),
        created=lambda run: to_the_second(run["created_at"]),
        options=_options,
    )


@view(coordination.get_coordination_run)
def _show(
    call: Call,
    id: Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or latest.")] = "latest",
    group: Annotated[
        int | None, typer.Option(metavar="NUMBER", help="List this group's members and edges.")
    ] = None,
    limit: Limit = 20,
    out: EdgeFile = None,
) -> None:
    run = call.also(coordination.get_coordination_run, id=id)
    page = partial(call.also, id=run["id"], limit=limit)
    if group is None:
        shown = run | {"largest_groups": page(coordination.list_coordination_groups)["groups"]}
    else:
        shown = page(coordination.get_coordination_group, number=group)
        shown["heaviest_edges"] = page(coordination.list_coordination_edges, group=group)["edges"]
    if out:
        edges = pl.DataFrame(edge_columns(call.context.db, run["id"]))
        save_rows(edges if group is None else edges.filter(group=group), out)
    if group is None or call.as_json:
        return _print_run(shown, call.as_json)
    print_records(("user_id", "screen_name", "weight"), shown["members"])
    print()
    heaviest = shown["heaviest_edges"]
    name = _names(call, (edge[end] for edge in heaviest for end in ("source", "target")))
    print_records(
        ("source", "target", "kind", "weight", "expected"),
        heaviest,
        source=lambda edge: name(edge["source"]),
        target=lambda edge: name(edge["target"]),
    )
    note(f"Group {group} has {shown['size']:,} accounts and {shown['edges']:,} edges.")
    _note_cut(limit, max(shown["size"], shown["edges"]))


@view(coordination.get_coordination_evidence)
def _evidence(call: Call, limit: Limit = 20) -> None:
    evidence = call.also(call.operation, **call.values, limit=limit)
    if call.as_json:
        return print_json(evidence)
    name = _names(call, (evidence["source"], evidence["target"]))
    print_table(
        ("kind", "item", "account", "at", "tweet_id", "text"),
        (
            (
                *((edge["kind"], match["item"]) if side == "source" else (None, None)),
                name(evidence[side]),
                match[side]["at"],
                match[side]["tweet_id"],
                one_line(match[side]["text"]),
            )
            for edge in evidence["edges"]
            for match in edge["matches"]
            for side in ("source", "target")
        ),
    )
    for edge in evidence["edges"]:
        chance = "" if edge["expected"] is None else f", where chance gives {edge['expected']:g}"
        note(f"By {edge['kind']}: weight {edge['weight']:,}{chance}.")
        _note_cut(len(edge["matches"]), edge["total"])


def _print_run(run: Any, as_json: bool) -> None:
    if as_json:
        return print_json(run)
    if groups := run["largest_groups"]:
        print_records(
            ("group", "size", "edges", "weight", "kinds", "members"),
            groups,
            group=itemgetter("number"),
            kinds=lambda group: ", ".join(group["kinds"]),
            members=_members,
        )
    print(
        f"Groups: {run['groups']:,}. Accounts: {run['accounts']:,}. Edges: {run['edges']:,}. "
        f"Run: {run['id'] or 'not stored'}."
    )
    _note_cut(len(groups), run["groups"])
    if pairs := run.get("explained_by_chance"):
        note(
            f"Chance explains each pair that matched ({pairs:,} in all); --no-discount lists them."
        )
    if absent := [kind for kind, counts in run["kinds"].items() if not counts["actions"]]:
        note(f"There were no dated actions to match by {', '.join(absent)}.")
    if groups and run["id"]:
        note("`flockgraph analyze coordination evidence USER USER` shows a pair's posts.")


def _note_cut(listed: int, total: int) -> None:
    if listed < total:
        note(f"Only the first {listed:,} of {total:,} are listed; raise --limit for more.")


def _members(group: Group) -> str:
    names = [_name(member["user_id"], member["screen_name"]) for member in group["members"]]
    return ", ".join(names + ["…"] * (group["size"] > len(names)))


def _name(user_id: str, screen_name: str | None) -> str:
    return f"@{screen_name}" if screen_name else user_id


def _names(call: Call, ids: Iterable[str]) -> Callable[[str], str]:
    """What gives each of these users' handle, or else their id."""
    cards = call.also(get_cards, label="User", ids=list(ids))
    return lambda user_id: _name(user_id, cards.get(user_id, {}).get("screen_name"))


def _options(run: Any) -> str:
    """The options that repeat the run."""
    given = run["parameters"]
    words = [
        f"--kind {','.join(given['kinds'])} --window {given['window']:g}s",
        f"--min-weight {given['min_weight']}",
        "" if given["discount"] else "--no-discount",
        f"--similarity {given['similarity']:g}" if "text" in given["kinds"] else "",
        *options_of(given),
    ]
    return " ".join(filter(None, words))
