"""The archive that X gives the owner of an account. Only the parts listed here are ever parsed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from graph.core.errors import Problem
from graph.ingest.formats import text, x
from graph.ingest.formats.entities import STATUS
from graph.ingest.formats.reading import Options, Reading, Tables, TextFormat, UnknownFormat
from graph.ingest.formats.records import Records
from graph.ingest.formats.rows import Rows
from graph.ingest.formats.times import parse_time

_PART = re.compile(r"\s*window\.(?:YTD\.(\w+)\.part\d+|__THAR_CONFIG)\s*=")
# A long text is stored apart from its post, up to this many seconds from it.
_NOTE_SLACK = 2


@dataclass
class Archive:
    """Reads the entries of an archive's parts, with what the files beside them say."""

    reading: Reading

    @cached_property
    def owner(self) -> Any:
        ids = (_unwrapped(record).get("accountId") for record in self._beside("account.js"))
        if owner := next(ids, None) or self.reading.options.owner:
            return owner
        raise Problem(
            "Only account.js says whose archive this is; load the whole archive or add --owner ID."
        )

    @cached_property
    def generated_at(self) -> Any:
        manifests = self._beside("manifest.js")
        return next(((m.get("archiveInfo") or {}).get("generationDate") for m in manifests), None)

    @cached_property
    def notes(self) -> dict[Any, list[x.Object]]:
        """Long texts in the shape of an `extended_tweet`, by their second or their post's id."""
        notes: dict[Any, list[x.Object]] = {}
        for part in count():
            records = list(self._beside(f"note-tweet{f'-part{part}' if part else ''}.js"))
            if not records:
                break
            for note in map(_unwrapped, records):
                with suppress(Problem, KeyError, TypeError, AttributeError):
                    core = note.get("core") or note["noteTweetResults"]
                    entities = {
                        "hashtags": core.get("hashtags"),
                        "urls": [{"url": url.get("expandedUrl")} for url in core.get("urls") or ()],
                    }
                    key = note.get("tweetId") or _second(note["createdAt"])
                    notes.setdefault(key, []).append(
                        {"full_text": core["text"], "entities": entities}
                    )
        return notes

    def account(self, account: x.Object, rows: Rows) -> None:
        rows.user(
            account["accountId"],
            screen_name=account.get("username"),
            name=account.get("accountDisplayName"),
            created_at=account.get("createdAt"),
        )

    def profile(self, profile: x.Object, rows: Rows) -> None:
        about = profile.get("description") or {}
        rows.user(
            self.owner,
            description=about.get("bio"),
            location=about.get("location"),
            url=about.get("website"),
            default_profile_image=x.has_default_image(profile.get("avatarMediaUrl")),
        )

    def tweet(self, post: x.Object, rows: Rows) -> None:
        post = post | {"user": {"id_str": self.owner}, "truncated": False}
        written = post.get("full_text") or post.get("text") or ""
        if note := self._note(post, written):
            post |= {"extended_tweet": note, "entities_are_partial": True}
        # A quote shows only as a link to a post, after the text and before any media.
        links = (post.get("entities") or {}).get("urls") or [{}]
        quoted = re.match(rf"{STATUS}/?(\?|$)", links[-1].get("expanded_url") or "")
        after = written.rpartition(links[-1].get("url") or "\0")[2]
        if quoted and quoted[1] != x.id_of(post) and re.fullmatch(r"(\s+https?://\S+)*\s*", after):
            post.setdefault("quoted_status_id_str", quoted[1])
        x.status(post, rows)

    def like(self, like: x.Object, rows: Rows) -> None:
        rows.engage(self.owner, "like", like["tweetId"])
        # In place of a post that is gone, the archive holds a notice that ends like this.
        if (written := like.get("fullText")) and "{learnmore}" not in written:
            rows.post(like["tweetId"], None, {"text": x.unescaped(written), "observed_at": None})

    def follower(self, user: x.Object, rows: Rows) -> None:
        if other := x.identifier(user["accountId"]):
            rows.follow(other, self.owner)

    def following(self, user: x.Object, rows: Rows) -> None:
        if other := x.identifier(user["accountId"]):
            rows.follow(self.owner, other)

    def _note(self, post: x.Object, written: str) -> x.Object | None:
        """The long text of a post, found by its id or by its time and first words."""
        if not self.notes:
            return None
        if named := self.notes.get(x.id_of(post)):
            return named[0]
        start = re.split(r"…|https?://", re.sub(r"^(@\w+\s+)+", "", x.unescaped(written) or ""))[0]
        with suppress(Problem):
            second = _second(post["created_at"])
            for near in range(second - _NOTE_SLACK, second + _NOTE_SLACK + 1):
                for note in self.notes.get(near, ()):
                    if start.strip() in (x.unescaped(note["full_text"]) or ""):
                        return note
        return None

    def _beside(self, name: str) -> Iterator[x.Object]:
        if source := self.reading.source.beside(name):
            records = Records(text.chunks(source, self.reading.options.encoding))
            yield from (record for _, record in records if isinstance(record, dict))


_PUBLIC = {
    "account": Archive.account,
    "profile": Archive.profile,
    **dict.fromkeys(("tweet", "tweets", "community_tweet"), Archive.tweet),
    "like": Archive.like,
    "follower": Archive.follower,
    "following": Archive.following,
}


def matches(head: str, options: Options) -> bool:
    return bool(_PART.match(head))


def read(reading: Reading) -> Iterator[Tables]:
    source, encoding = reading.source, reading.options.encoding
    part = _PART.match(text.head(source, encoding))[1]  # type: ignore[index]
    if part not in _PUBLIC:
        raise UnknownFormat(
            "This part of an X archive is private or not loaded on its own; load the whole archive."
        )
    archive = Archive(reading)

    def read_entry(record: x.Object, rows: Rows) -> None:
        rows.set_crawl_time(archive.generated_at)
        _PUBLIC[part](archive, _unwrapped(record), rows)

    return Rows(reading).read(Records(text.chunks(source, encoding)), read_entry)


def _unwrapped(record: x.Object) -> x.Object:
    inner = next(iter(record.values())) if len(record) == 1 else None
    return inner if isinstance(inner, dict) else record


def _second(time: str) -> int:
    return int(parse_time(time).timestamp())


FORMATS = [TextFormat("x-archive", matches, read, rank=-2)]
