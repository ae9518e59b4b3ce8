import re
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
lazy from pydantic import ByteSize, TypeAdapter, ValidationError

from app.cli.collecting import Background, collect
from app.cli.common import AsJson, Study, note, print_json
from graph.core import clock
from graph.core.errors import Problem
lazy from app.stack import servers
lazy from graph.core.db import Database
lazy from graph.ingest.formats.id_lists import read_ids
lazy from graph.ingest.formats.times import parse_time
lazy from graph.state import jobs
lazy from workers.collect.bluesky import disk
lazy from workers.collect.bluesky.accounts import dids
lazy from workers.collect.bluesky.disk import size
lazy from workers.collect.bluesky.request import TASK, BlueskySettings, Request, stream_address

MAX_WORDS = 1000
# How long `--background` waits to see whether the address answers.
START_SECONDS = 20


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help)


Many = list[str] | None


def command(
    url: Annotated[
        str | None, _option("--url", "URL", "The Jetstream (default: FLOCKGRAPH_JETSTREAM_URL).")
    ] = None,
    account: Annotated[Many, _option("--account", "DID", "Keep this account's posts.")] = None,
    accounts: Annotated[Path | None, _option("--accounts", "FILE", "A list of them.")] = None,
    word: Annotated[
        Many, _option("--word", "TEXT", "Keep posts with this word, phrase or #tag.")
    ] = None,
    lang: Annotated[Many, _option("--lang", "CODE", "Only posts in this language.")] = None,
    sample: Annotated[
        str | None, _option("--sample", "SHARE", "Only this share of posts, like 0.01 or 1%.")
    ] = None,
    reader: Annotated[Many, _option("--reader", "DID", "Keep all that this account does.")] = None,
    readers: Annotated[Path | None, _option("--readers", "FILE", "A list of them.")] = None,
    api_url: Annotated[
        str | None, _option("--api-url", "URL", "Where to look up accounts named by handle.")
    ] = None,
    since: Annotated[
        str | None, _option("--since", "TIME", "Start here, or `now`, not at the stored cursor.")
    ] = None,
    until: Annotated[
        str | None, _option("--until", "TIME", "End when the stream reaches this time.")
    ] = None,
    duration: Annotated[
        str | None, _option("--for", "SPAN", "End after this long, such as 10m.")
    ] = None,
    keep: Annotated[
        str | None, _option("--keep", "SPAN", "Expire collected events older than this, like 7d.")
    ] = None,
    min_free: Annotated[
        str, _option("--min-free", "SIZE", "Pause while less of the disk is free.")
    ] = "2GB",
    background: Background = False,
    as_json: AsJson = False,
    study: Study = None,
) -> None:
    """Follow Bluesky's Jetstream into the graph, from where the last collection ended.

    A post is kept if it matches any --account or --word, and any --lang, and is in the --sample.
    Every engagement with a kept post is kept too. With none of these and no --reader, the whole
    network is kept. Repeat an option to give several values.
    """
    settings = BlueskySettings()
    api_url = api_url or settings.bluesky_api_url
    request = Request(
        url=stream_address(url or settings.jetstream_url),
        words=_words(word or []),
        languages=_languages(lang or []),
        sample=_share(sample),
        since=_time(since),
        until=_time(until),
        duration=_span(duration, "--for"),
        keep=_span(keep, "--keep"),
        min_free=_size(min_free),
        accounts=_dids(account, accounts, api_url),
        readers=_dids(reader, readers, api_url),
    )
    if request.since and request.since > min(request.until or clock.now(), clock.now()):
        raise Problem("--since must be in the past, and before --until.")
    db = servers.connect("redis", "collector")
    note(
        f"Expect the graph to grow by about {disk.size(disk.EVENT_BYTES * 1e6)} for each million "
        f"events kept. {disk.size(disk.free_bytes(db))} of disk is free, and collecting pauses "
        f"below {disk.size(request.min_free)}."
    )
    result = collect(db, TASK, asdict(request), background=background)
    if background:
        result |= _started(db, result["job"])
    if as_json:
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
    for gap in result["gaps"]:
        note(f"Jetstream no longer had the events from {gap.replace('/', ' to ')}.")
    if result["paused"]:
        note("It ended paused for lack of disk; free some, or lower --min-free.")
    more = "".join(f", {result[n]:,} {n}" for n in ("rejected", "expired") if result[n])
    print(f"Kept {result['kept']:,} of {result['events']:,} events{more}.")
    if result["bytes_per_day"]:
        print(f"At this rate the graph grows by about {size(result['bytes_per_day'])} a day.")


def _dids(names: Many, file: Path | None, api_url: str | None) -> list[str]:
    listed = read_ids(file, ("did", "user_id", "id", "handle", "screen_name")) if file else []
    return dids([*(part for name in names or () for part in name.split(",")), *listed], api_url)


def _words(given: list[str]) -> list[str]:
    words = [word.strip() for word in given]
    if len(words) > MAX_WORDS or not all(0 < len(w) <= 100 and w.isprintable() for w in words):
        raise Problem(f"--word takes 1 to 100 printable characters, up to {MAX_WORDS:,} times.")
    return words


def _languages(given: list[str]) -> list[str]:
    codes = [code.strip().replace("_", "-") for text in given for code in text.split(",")]
    for code in codes:
        if not re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*", code):
            raise Problem(f"{code[:40]!r} is not a language code; write it like en, ja or pt-BR.")
    return codes


def _share(text: str | None) -> float | None:
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]*[.,]?[0-9]+) ?(%?)", text.strip())
    share = float(found[1].replace(",", ".")) / (100 if found[2] else 1) if found else 0
    if not 0 < share <= 1:
        raise Problem("--sample takes a share above 0 and up to 1; write it like 0.05 or 5%.")
    return share


def _time(text: str | None) -> int | None:
    if text is None:
        return None
    millis = clock.now() if text.lower() == "now" else clock.to_millis(parse_time(text))
    # Jetstream would take so small a cursor for a sequence number.
    if millis <= 10**12:
        raise Problem(f"{text!r} is from before Bluesky; give a time in the last 36 hours.")
    return millis


def _span(text: str | None, option: str) -> int | None:
    if text is None:
        return None
    # Taken as seconds, `--keep 7` would expire the whole collection.
    if option == "--keep" and text.strip()[-1:].isdigit():
        raise Problem("--keep needs a unit; write it like 12h or 7d.")
    if not (span := clock.parse_span(text)):
        raise Problem(f"{option} must be longer than nothing; write it like 10m or 7d.")
    return span


def _size(text: str) -> int:
    try:
        return int(TypeAdapter(ByteSize).validate_python(text))
    except ValidationError:
        raise Problem(f"{text[:40]!r} is not a size; write --min-free like 500MB or 5GB.") from None
