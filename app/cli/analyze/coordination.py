from pathlib import Path
from typing import Annotated, Any

import typer
lazy import polars as pl
lazy from pydantic import ValidationError

from app.cli.answers import one_line
from app.cli.common import AsJson, Study, note, print_json, print_table, progress, require_folder
from app.cli.waiting import run_on_worker
from app.startup_time import skip_array_libraries
from graph.core.errors import Problem
lazy from app.cli.pairs import write_rows
lazy from app.stack import servers
lazy from graph.core.db import Database
lazy from graph.results import coordination
lazy from graph.results.coordination import TASK, edge_columns
lazy from graph.snapshot.cache import SnapshotCache
lazy from ml.analyses.coordination.evidence import evidence as pair_evidence
lazy from ml.analyses.coordination.search import KINDS, Search
lazy from workers.operations.coordination import preview

command = typer.Typer(invoke_without_command=True)

RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or latest.")]
Limit = Annotated[int, typer.Option(min=1, max=10**9, help="How many to list.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", dir_okay=False, help="Write all edges here, as CSV or .json."),
]


@command.callback()
def find(
    context: typer.Context,
    kinds: Annotated[
        list[str] | None,
        typer.Option(
            "--kind", metavar="KIND", help="retweet, link, hashtags, reply or text; all by default."
        ),
    ] = None,
    window: Annotated[
        str, typer.Option(metavar="SPAN", help="How far apart two actions may be.")
    ] = "60s",
    min_weight: Annotated[int, typer.Option(help="The fewest matches for an edge.")] = 2,
    discount: Annotated[
        bool, typer.Option(help="Keep only the pairs that chance does not explain.")
    ] = True,
    similarity: Annotated[
        float, typer.Option(help="The share of words that near-identical texts have in common.")
    ] = 0.7,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="Only from then on.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Only before then.")] = None,
    write: Annotated[
        bool, typer.Option(help="Store the run on the graph; else only print it and fill --out.")
    ] = True,
    limit: Limit = 20,
    out: Out = None,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Find accounts that repeatedly do the same thing at the same time."""
    if context.invoked_subcommand:
        return
    skip_array_libraries(keep_numpy=bool(out or since or until or not write))
    require_folder(out, "--out")
    search = _search(context.params)
    if write:
        db = servers.connect("redis", "worker")
        _show(db, run_on_worker(db, TASK, search.model_dump())["run"], limit, out, as_json)
        return
    with progress("") as report:
        run, groups, edges = preview(servers.connect(), search, limit, report)
    if out:
        save_rows(edges, out)
    _print_run(run, groups, as_json)


@command.command()
def runs(study: Study = None, as_json: AsJson = False) -> None:
    """List the runs, newest first."""
    found = coordination.runs(servers.connect())
    if as_json:
        print_json(found)
        return
    counts = ("groups", "accounts", "edges")
    print_table(
        ("run", "created", *counts, "options"),
        ((r["id"], r["created_at"][:19] + "Z", *map(r.get, counts), _options(r)) for r in found),
    )


@command.command()
def show(
    run: RunId = "latest",
    group: Annotated[
        int | None, typer.Option(metavar="NUMBER", help="List this group's members and edges.")
    ] = None,
    limit: Limit = 20,
    out: Out = None,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Show a run's groups again, or one of them whole."""
    require_folder(out, "--out")
    db = servers.connect()
    if group is None:
        _show(db, run, limit, out, as_json)
        return
    found = coordination.group(db, run, group, limit)
    edges = coordination.edges(db, run, group, limit=limit)
    _save(db, run, out, group)
    if as_json:
        print_json(found | {"heaviest_edges": edges})
        return
    _print_rows(("user_id", "screen_name", "weight"), found["members"])
    print()
    _print_rows(("source", "target", "kind", "weight", "expected"), edges)
    note(f"Group {group} has {found['size']:,} accounts and {found['edges']:,} edges.")
    _note_cut(limit, max(found["size"], found["edges"]))


@command.command()
def evidence(
    source: Annotated[str, typer.Argument(metavar="USER")],
    target: Annotated[str, typer.Argument(metavar="USER")],
    run: Annotated[str, typer.Option("--run", metavar="RUN", help="A run's id.")] = "latest",
    limit: Limit = 20,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Show the posts behind the edges between two accounts."""
    db = servers.connect()
    found = pair_evidence(db, SnapshotCache(db).catch_up(), run, source, target, limit)
    if as_json:
        print_json(found)
        return
    print_table(
        ("kind", "item", "user_id", "at", "tweet_id", "text"),
        (
            (
                *((edge["kind"], match["item"]) if side == "source" else (None, None)),
                found[side],
                match[side]["at"],
                match[side]["tweet_id"],
                one_line(match[side]["text"]),
            )
            for edge in found["edges"]
            for match in edge["matches"]
            for side in ("source", "target")
        ),
    )
    for edge in found["edges"]:
        chance = "" if edge["expected"] is None else f", where chance gives {edge['expected']:g}"
        note(f"By {edge['kind']}: weight {edge['weight']:,}{chance}.")
        _note_cut(len(edge["matches"]), edge["total"])


@command.command()
def remove(run: RunId, study: Study = None, as_json: AsJson = False) -> None:
    """Remove a run with its edges and groups."""
    removed = coordination.remove_run(servers.connect(), run)
    if as_json:
        print_json(removed)
    else:
        print(f"Removed run {removed['id']} and its {removed['edges']:,} edges.")


def _search(given: Any) -> Search:
    kinds = [kind.strip().lower() for item in given["kinds"] or KINDS for kind in item.split(",")]
    try:
        return Search(**{name: given[name] for name in Search.model_fields} | {"kinds": kinds})
    except ValidationError as error:
        first = error.errors()[0]
        option = str(first["loc"][0]).replace("kinds", "kind").replace("_", "-")
        raise Problem(f"--{option} is not valid: {first['msg']}.") from error


def _show(db: Database, run_id: str, limit: int, out: Path | None, as_json: bool) -> None:
    run = coordination.get_run(db, run_id)
    _save(db, run["id"], out)
    _print_run(run, coordination.groups(db, run["id"], limit), as_json)


def _print_run(run: Any, groups: list[Any], as_json: bool) -> None:
    if as_json:
        print_json(run | {"largest_groups": groups})
        return
    if groups:
        _print_rows(
            ("group", "size", "edges", "weight", "kinds", "members"),
            [
                group
                | {"group": group["number"], "kinds": ", ".join(group["kinds"])}
                | {"members": _members(group)}
                for group in groups
            ],
        )
    print(
        f"Groups: {run['groups']:,}. Accounts: {run['accounts']:,}. Edges: {run['edges']:,}. "
        f"Run: {run['id'] or 'not stored'}."
    )
    _note_cut(len(groups), run["groups"])
    if absent := [kind for kind, counts in run["kinds"].items() if not counts["actions"]]:
        note(f"There were no dated actions to match by {', '.join(absent)}.")
    if groups and run["id"]:
        note("`flockgraph analyze coordination evidence USER USER` shows a pair's posts.")


def _note_cut(listed: int, total: int) -> None:
    if listed < total:
        note(f"Only the first {listed:,} of {total:,} are listed; raise --limit for more.")


def _members(group: Any) -> str:
    ids = [member["user_id"] for member in group["members"]]
    return ", ".join(ids + ["…"] * (group["size"] > len(ids)))


def _print_rows(columns: tuple[str, ...], rows: list[Any]) -> None:
    print_table(columns, ([row[name] for name in columns] for row in rows))


def _save(db: Database, run_id: str, out: Path | None, group: int | None = None) -> None:
    if out:
        edges = pl.DataFrame(edge_columns(db, run_id))
        save_rows(edges if group is None else edges.filter(group=group), out)


def save_rows(rows: pl.DataFrame, out: Path) -> None:
    write_rows(rows, out, as_json=out.suffix.lower() == ".json")


def _options(run: Any) -> str:
    """What repeats the run."""
    given = run["parameters"]
    words = [
        f"--kind {','.join(given['kinds'])} --window {given['window']:g}s",
        f"--min-weight {given['min_weight']}",
        "" if given["discount"] else "--no-discount",
        f"--similarity {given['similarity']:g}" if "text" in given["kinds"] else "",
        *(f"--{name} {given[name]}" for name in ("since", "until") if given[name]),
    ]
    return " ".join(filter(None, words))
