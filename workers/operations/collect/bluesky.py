"""Collect from Bluesky: follow its stream, or fetch its history."""

import re
from dataclasses import asdict
from typing import Any, Literal

from pydantic import ByteSize, Field, TypeAdapter, ValidationError

from graph.core import clock
from graph.core.errors import Problem
from workers.operations.core import Context, Queued, Request, Role, job, operation
lazy from graph.ingest.formats.times import parse_time
lazy from workers.collect.bluesky import disk, history, names
lazy from workers.collect.bluesky import job as collector
lazy from workers.collect.bluesky import request as stream
lazy from workers.collect.bluesky.api import Api

MAX_WORDS = 1000
Part = Literal["posts", "likes", "follows", "followers", "thread", "likers", "reposters", "quotes"]
# The fields that only the stream has, with their options.
_OF_STREAM = {
    "words": "--word",
    "languages": "--lang",
    "sample": "--sample",
    "duration": "--for",
    "keep": "--keep",
    "only_named": "--only-named",
}


class BlueskyRequest(Request):
    accounts: list[str] = Field([], description="Keep these accounts' posts: DIDs or handles.")
    lists: list[str] = Field([], description="Add the members of these lists to the accounts.")
    words: list[str] = Field([], description="Keep posts with such a word, phrase or #tag.")
    languages: list[str] = Field([], description="Only posts in these languages.")
    sample: float | str | None = Field(None, description="Only this share of posts: 0.01 or 1%.")
    readers: list[str] = Field([], description="Keep all that these accounts do.")
    only_named: bool = Field(
        False, description="Leave out what others do, which spares most of the download."
    )
    history: bool = Field(False, description="Fetch the past instead of following the stream.")
    posts: list[str] = Field([], description="Fetch these posts' history: their addresses.")
    only: list[Part] = Field([], description="The parts of the history; by default not followers.")
    limit: int = Field(100_000, ge=1, le=10**9, description="The most items of each such part.")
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
        "lists": "--list ADDRESS",
        "posts": "--post ADDRESS",
        "only": "--only PART,...",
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

    With `history`, it fetches the accounts' earlier posts, reposts, likes and follows, and each
    post's thread, likers, reposters and quotes. Repeating the request resumes it.
    """
    settings = stream.BlueskySettings()
    url = stream.stream_address(url or settings.jetstream_url)
    api_url = stream.api_address(api_url or settings.bluesky_api_url, url)
    common: dict[str, Any] = {
        "since": _time(request.since),
        "until": _time(request.until),
        "min_free": _size(request.min_free),
    }
    if common["since"] and common["since"] > min(common["until"] or clock.now(), clock.now()):
        raise Problem("--since must be in the past, and before --until.")
    with Api(api_url, tries=1) as api:
        if request.history or request.posts:
            parameters = asdict(_history(request, api, plc_url=settings.bluesky_plc_url, **common))
        else:
            parameters = asdict(_stream(request, api, url=url, **common))
    context.note(
        f"Expect the graph to grow by about {disk.size(disk.EVENT_BYTES * 1e6)} for each million "
        f"events kept. {disk.size(disk.free_bytes(context.db))} of disk is free, and collecting "
        f"pauses below {disk.size(common['min_free'])}."
    )
    return context.submit(stream.TASK, parameters)


@job("collect-bluesky")
def collect(context: Context) -> Any:
    run = history.run if "history" in context.job.parameters else collector.run
    return run(context.db, context.job)


def _stream(request: BlueskyRequest, api: Api, **common: Any) -> stream.Request:
    if request.only:
        raise Problem("--only chooses parts of the history; add --history.")
    if request.only_named and not (request.accounts or request.lists or request.readers):
        raise Problem("--only-named needs an --account, a --list or a --reader.")
    return stream.Request(
        words=_words(request.words),
        languages=_languages(request.languages),
        sample=_share(request.sample),
        duration=_span(request.duration, "--for"),
        keep=_span(request.keep, "--keep"),
        accounts=names.accounts(request.accounts, request.lists, api),
        readers=names.accounts(request.readers, [], api),
        api_url=api.url,
        from_now=(request.since or "").lower() == "now",
        only_named=request.only_named,
        **common,
    )


def _history(request: BlueskyRequest, api: Api, **common: Any) -> stream.HistoryRequest:
    if given := [option for name, option in _OF_STREAM.items() if getattr(request, name)]:
        raise Problem(f"{given[0]} is for the stream; a history is of an --account or a --post.")
    return stream.HistoryRequest(
        api_url=api.address,
        history=[part for part in history.PARTS if part in (request.only or history.USUAL)],
        limit=request.limit,
        accounts=names.accounts([*request.accounts, *request.readers], request.lists, api),
        posts=names.records(request.posts, "post", api),
        **common,
    )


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
        raise Problem(f"{text!r} is from before Bluesky; give a later time.")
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
