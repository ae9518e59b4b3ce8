"""Follow Bluesky's Jetstream into the graph."""

import re
from dataclasses import asdict
from typing import Any

from pydantic import ByteSize, Field, TypeAdapter, ValidationError

from graph.core import clock
from graph.core.errors import Problem
from workers.operations.core import Context, Queued, Request, Role, job, operation
lazy from graph.ingest.formats.times import parse_time
lazy from workers.collect.bluesky import disk
lazy from workers.collect.bluesky import job as collector
lazy from workers.collect.bluesky import request as stream
lazy from workers.collect.bluesky.accounts import dids

MAX_WORDS = 1000


class BlueskyRequest(Request):
    accounts: list[str] = Field([], description="Keep these accounts' posts: DIDs or handles.")
    words: list[str] = Field([], description="Keep posts with such a word, phrase or #tag.")
    languages: list[str] = Field([], description="Only posts in these languages.")
    sample: float | str | None = Field(None, description="Only this share of posts: 0.01 or 1%.")
    readers: list[str] = Field([], description="Keep all that these accounts do.")
    since: str | None = Field(None, description="Start here, or `now`, not at the stored cursor.")
    until: str | None = Field(None, description="End when the stream reaches this time.")
    duration: str | None = Field(None, description="End after this long, such as 10m.")
    keep: str | None = Field(None, description="Expire collected events older than this, like 7d.")
    min_free: str = Field("2GB", description="Pause while less of the disk is free.")


@operation(
    "POST /collect/bluesky",
    Role.admin,
    options={
        "accounts": "--account DID,...",
        "words": "--word TEXT",
        "languages": "--lang CODE,...",
        "sample": "--sample SHARE",
        "readers": "--reader DID,...",
        "duration": "--for SPAN",
        "keep": "--keep SPAN",
        "min_free": "--min-free SIZE",
    },
    example={"words": ["#science"], "duration": "1m"},
)
def collect_bluesky(
    context: Context, request: BlueskyRequest, *, url: str | None = None, api_url: str | None = None
) -> Queued:
    """Follow Bluesky's Jetstream into the graph, from where the last collection ended.

    A post is kept if it matches any account or word, and any language, and is in the sample.
    Every engagement with a kept post is kept too. With none of these and no reader, the whole
    network is kept.
    """
    context.read_settings()
    settings = stream.BlueskySettings()
    api_url = api_url or settings.bluesky_api_url
    wanted = stream.Request(
        url=stream.stream_address(url or settings.jetstream_url),
        words=_words(request.words),
        languages=_languages(request.languages),
        sample=_share(request.sample),
        since=_time(request.since),
        until=_time(request.until),
        duration=_span(request.duration, "--for"),
        keep=_span(request.keep, "--keep"),
        min_free=_size(request.min_free),
        accounts=dids(request.accounts, api_url),
        readers=dids(request.readers, api_url),
    )
    if wanted.since and wanted.since > min(wanted.until or clock.now(), clock.now()):
        raise Problem("--since must be in the past, and before --until.")
    context.note(
        f"Expect the graph to grow by about {disk.size(disk.EVENT_BYTES * 1e6)} for each million "
        f"events kept. {disk.size(disk.free_bytes(context.db))} of disk is free, and collecting "
        f"pauses below {disk.size(wanted.min_free)}."
    )
    return context.submit(stream.TASK, asdict(wanted))


@job("collect-bluesky")
def follow_stream(context: Context) -> Any:
    return collector.run(context.db, context.job)


def _words(given: list[str]) -> list[str]:
    words = [word.strip() for word in given]
    if len(words) > MAX_WORDS or not all(0 < len(w) <= 100 and w.isprintable() for w in words):
        raise Problem(f"--word takes 1 to 100 printable characters, up to {MAX_WORDS:,} times.")
    return words


def _languages(given: list[str]) -> list[str]:
    codes = [code.strip().replace("_", "-") for code in given]
    for code in codes:
        if not re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*", code):
            raise Problem(f"{code[:40]!r} is not a language code; write it like en, ja or pt-BR.")
    return codes


def _share(text: float | str | None) -> float | None:
    if text is None:
        return None
    share = 0.0 if isinstance(text, str) else text
    if isinstance(text, str) and (
        match := re.fullmatch(r"([0-9]*[.,]?[0-9]+) ?(%?)", text.strip())
    ):
        share = float(match[1].replace(",", ".")) / (100 if match[2] else 1)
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
