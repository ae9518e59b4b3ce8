from typing import Annotated, Any

import typer

from app.cli.common import AsJson, Study, note, print_json, print_table
from app.cli.x_jobs import post_id
from graph.core.clock import parse_span, to_millis
from graph.core.errors import Problem
lazy from app.stack import servers
lazy from graph.ingest.formats.times import parse_time
lazy from graph.state.x import windows
lazy from workers.collect.x import snowflake
lazy from workers.collect.x.samples import graph_ids
lazy from workers.collect.x.stats import stats as id_stats

command = typer.Typer(help="Explain X's ids: one, or all in the graph.", no_args_is_help=True)

TOP = 10
_BLOCKS = " ▁▂▃▄▅▆▇█"


@command.command()
def decode(
    id: Annotated[str, typer.Argument(metavar="ID", help="An id, or a link to a post.")],
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Show when an id was made, and by which of X's servers."""
    found = snowflake.decode(post_id(id))
    if as_json:
        return print_json(found)
    found["in_sampled_stream"] = "yes" if found["in_sampled_stream"] else "no"
    for name, value in found.items():
        print(f"{name.replace('_', ' '):<19}{value}")


@command.command()
def stats(
    since: Annotated[str | None, typer.Option("--from", metavar="TIME")] = None,
    until: Annotated[str | None, typer.Option("--to", metavar="TIME")] = None,
    interval: Annotated[
        str | None, typer.Option(metavar="SPAN", help="The step over time, such as 1h.")
    ] = None,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    """Show how the graph's posts spread over triplets, servers, datacenters and milliseconds."""
    step = parse_span(interval) if interval else None
    if step == 0:
        raise Problem("--interval must be longer than nothing, such as 10m.")
    start, end = (to_millis(parse_time(time)) if time else 0 for time in (since, until))
    db = servers.connect()
    found = id_stats(graph_ids(db, start, end), step)
    if windows.latest(db, 1):
        note("Guessed posts are among these, so the triplets that were tried weigh too much.")
    if as_json:
        print_json(found)
    else:
        _print(found)


def _print(found: dict[str, Any]) -> None:
    print(f"{found['tweets']:,} posts from {found['since']} to {found['until']}")
    _table("Datacenters", found["datacenters"])
    _table("Servers", found["servers"])
    _table("First sequences", found["sequences"][:TOP])
    _table(f"Best of {len(found['triplets']):,} triplets", found["triplets"][:TOP])
    nothing = {f"datacenter {row['datacenter']} %": 0.0 for row in found["datacenters"]}
    _table(
        "Over time",
        [
            {"start": step["start"], "tweets": step["tweets"], **nothing}
            | {
                f"datacenter {r['datacenter']} %": r["percent_of_tweets"]
                for r in step["datacenters"]
            }
            for step in found["over_time"]
        ],
    )
    bins = [sum(found["milliseconds"][at : at + 20]) for at in range(0, 1000, 20)]
    bars = "".join(_BLOCKS[-(-8 * count // max(bins))] for count in bins)
    print(f"\nMilliseconds\n0 |{bars}| 999")
    if sampled := found["sampled_milliseconds"]:
        print(f"The ids keep to {sampled[0]}–{sampled[1]}, as those of a sampled stream do.")


def _table(title: str, rows: list[dict[str, Any]]) -> None:
    print(f"\n{title}")
    print_table(
        [name.replace("_", " ") for name in rows[0]],
        ([f"{v:.3f}" if isinstance(v, float) else v for v in row.values()] for row in rows),
    )
