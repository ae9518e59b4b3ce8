import time
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import file_option, note, print_json
from app.cli.views.collect.following import Background, collect
from graph.core.errors import Problem
from workers.operations.collect.bluesky import collect_bluesky
lazy from graph.core.db import Database
lazy from graph.ingest.formats.id_lists import read_ids
lazy from graph.state import jobs
lazy from workers.collect.bluesky.disk import size
lazy from workers.collect.bluesky.history import PARTS

# How long `--background` waits to see whether the address answers.
START_SECONDS = 20
_COLUMNS = ("did", "user_id", "id", "handle", "screen_name")


@view(collect_bluesky)
def _collect(
    call: Call,
    account_file: Annotated[Path | None, file_option("A list of accounts.", "--accounts")] = None,
    reader_file: Annotated[Path | None, file_option("A list of readers.", "--readers")] = None,
    url: Annotated[str | None, typer.Option(help="The Jetstream, if not Bluesky's own.")] = None,
    api_url: Annotated[
        str | None, typer.Option(help="Where to look up profiles, posts and history.")
    ] = None,
    background: Background = False,
) -> None:
    for name, file in (("accounts", account_file), ("readers", reader_file)):
        if file:
            call.values[name] = call.values.get(name, []) + read_ids(file, _COLUMNS)
    result = collect(call, background, url=url, api_url=api_url)
    if background:
        result |= _started(call.context.db, result["job"])
    if call.as_json:
        return print_json(result)
    if result["state"] == "succeeded":
        _print(result)
    elif background:
        print(f"Job {result['job']} is {result['state']}.")


def _started(db: Database, job_id: str) -> dict[str, Any]:
    """Wait for the first connection, so that a wrong address does not go unnoticed."""
    deadline = time.monotonic() + START_SECONDS
    while (job := jobs.get(db, job_id))["state"] not in jobs.FINISHED:
        is_connected = job["progress"] and not job["progress"].startswith("Connecting")
        if is_connected or time.monotonic() > deadline:
            break
        time.sleep(0.3)
    if job["error"]:
        raise Problem(job["error"])
    note(job["progress"] or "The collector has not taken the job yet.")
    return {"state": job["state"], **(job["result"] or {})}


def _print(result: dict[str, Any]) -> None:
    if result["unfilled"]:
        note(
            f"{result['unfilled']:,} profiles and posts are not filled in yet; "
            "`flockgraph collect bluesky --history` fetches them."
        )
    (_print_history if "incomplete" in result else _print_stream)(result)


def _print_history(result: dict[str, Any]) -> None:
    for reason in result["incomplete"]:
        note(reason)
    parts = [f"{result[part]:,} {part}" for part in (*PARTS, "rejected") if result.get(part)]
    print(f"Fetched {', '.join(parts) or 'no lists'}; filled in {result['filled']:,} stubs.")


def _print_stream(result: dict[str, Any]) -> None:
    for gap in result["gaps"]:
        note(f"Jetstream no longer had the events from {gap.replace('/', ' to ')}.")
    if result["paused"]:
        note("It ended paused for lack of disk; free some, or lower --min-free.")
    more = "".join(f", {result[n]:,} {n}" for n in ("rejected", "expired") if result[n])
    print(f"Kept {result['kept']:,} of {result['events']:,} events{more}.")
    if result["bytes_per_day"]:
        print(f"At this rate the graph grows by about {size(result['bytes_per_day'])} a day.")
