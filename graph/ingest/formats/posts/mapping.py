"""Which column of a file holds which field, and whether the file shows that it holds posts."""

import re
from collections.abc import Iterable
from functools import cache

import polars as pl

from graph.ingest.batch import TWEET_COUNTS, USER_COUNTS, USER_FLAGS
from graph.ingest.formats.entities import STATUS
from graph.ingest.formats.handles import HANDLE
from graph.ingest.formats.posts import names, snowflakes
from graph.ingest.formats.posts.names import NAMES, ROLES, squashed
from graph.ingest.formats.tabular import key

SAMPLE = 200
# The columns of flockgraph's own tweets table, which hold what they are called.
TWEETS_TABLE = (
    *("id", "author_id", "created_at", "text", "lang", "reply_to_id", "quote_of_id"),
    *("observed_at", "client", "promoted", *TWEET_COUNTS),
)
_FLAG = r"(?i)^(t(rue)?|f(alse)?|y(es)?|no?|[01](\.0)?|wahr|falsch|vrai|faux|verdadero|falso)$"
_TIME = r"^\d{5}|\d{4}.*\d|\d.*\d{4}|\d[/.-]\d+[/.-]\d"
_ID = r"""^[x'="]*-?\d[\d.,eE+]*["']*$|^did:|^at://"""
# What the values of a column must look like to be taken for a field, and for what share of them.
_SHAPES = {
    "screen_name": (f"^{HANDLE}$", 0.75),
    "lang": (r"^\w{2,3}([-_]\w+)?\.?$", 0.6),
    "clock": (r"^\d\d?:\d\d", 0.8),
    "thread_id": (_ID, 0.8),
    "kind": (r"(?i)tweet|repost|repl|quot|mention|original", 0.5),
    "media": (r"(?i)^[\[{]|http|photo|video|gif", 0.8),
    **dict.fromkeys(("created_at", "joined_at", "observed_at", "retweeted_at"), (_TIME, 0.5)),
    **dict.fromkeys(("is_retweet", "promoted"), (_FLAG, 1.0)),
    **dict.fromkeys((*USER_FLAGS, "protected", "default_profile"), (_FLAG, 1.0)),
    **dict.fromkeys(TWEET_COUNTS + USER_COUNTS, (r"^-?\d", 0.5)),
    **dict.fromkeys(("hashtags", "links", "mentions"), (r"[^\d.]", 0.01)),
}
_NO_TEXT = r"(?is)^(true|false|[\d.e+]+|\{.*\})$"
_CLIENT = r"(?i)twitter|tweet|^<a |iphone|android|\bweb\b|\bapp\b"
_POST_URI = r"^at://[^/]+/app\.bsky\.feed\.post/"
_ONLY_OF_POSTS = ("url", "retweet_count", "reply_count", "thread_id", "reply_to_id", "is_retweet")
_AUTHORS = ("author_id", "screen_name", "url")
_SHOWN_COLUMNS = 30
_NO_LABEL = re.compile(r"\d{9}|\d:\d\d|://")


class Mapping:
    """The column of each field. It grows as columns that were empty show what they hold.

    `labels` are the columns' names as typed. The user has settled the `chosen` fields: each is the
    column of its own name, or has none.
    """

    def __init__(self, labels: dict[str, str], chosen: dict[str, str]) -> None:
        self.labels, self.chosen = dict(labels), chosen
        self.is_own = {"id", "author_id"} <= labels.keys()
        exact = (*chosen, *(TWEETS_TABLE if self.is_own else ()))
        self.fields = {field: field for field in exact if field in labels and field in NAMES}
        self.filled: set[str] = set()
        given = set(map(squashed, labels.values()))
        tools = (tool for tool, signs in names.TOOLS.items() if given >= set(names.listed(signs)))
        self.tool = next(tools, None)

    def extend(self, rows: pl.DataFrame) -> None:
        """Give fields to the columns that have their first values in `rows`."""
        filled = [c for c in self.labels if c in rows and c not in self.filled and rows[c].count()]
        self.filled.update(filled)
        by_name: dict[str, list[str]] = {}
        for column in filled:
            if not self.labels[column].startswith("_"):
                by_name.setdefault(squashed(self.labels[column]), []).append(column)
        special = names.TOOL_NAMES.get(self.tool or "", {})
        for field in NAMES if by_name else ():
            if field in self.fields or field in self.chosen:
                continue
            called = (*names.listed(special.get(field, "")), *NAMES[field])
            for column in (column for name in called for column in by_name.get(name, ())):
                if column not in self.fields.values() and self._fits(field, rows, column):
                    self.fields[field] = column
                    break
        if self._has_handles_as_ids(rows):
            self.fields["screen_name"] = self.fields.pop("author_id")

    @property
    def format(self) -> str:
        return self.tool or ("tweets table" if self.is_own else "posts table")

    @property
    def has_author(self) -> bool:
        return self.has(*_AUTHORS) or {"name", "joined_at"} <= self.fields.keys()

    def own_columns(self) -> dict[str, str]:
        """The columns that no tool wrote, with the names that they are kept under."""
        own = {}
        for column, label in self.labels.items():
            if column not in self.filled or column in self.fields.values() or label[:1] == "_":
                continue
            name = squashed(label)
            is_part = re.search(r"[./]", column) or any(
                other.startswith(f"{column}.") for other in self.labels
            )
            # A language that is spelt out is no code, but still of use.
            is_known = name in names.KNOWN and (self.has("lang") or name not in NAMES["lang"])
            is_repeat = "#" in column and label in map(self.labels.get, self.fields.values())
            is_tools = name in _first_names() or (self.tool and is_known) or is_repeat
            is_clutter = names.CLUTTER.search(name) and not (self.format == "tweets table" and name)
            if not (is_part or is_tools or is_clutter):
                own[column] = key(label)
        return own

    def shows_posts(self, rows: pl.DataFrame) -> bool:
        """Whether the columns and values are those of posts from X or Bluesky."""
        if self.chosen:
            is_said = "text" in self.chosen or is_post_id(self.chosen.get("id", ""))
            return is_said or self.is_own or self.has("text", "long_text") or self._is_bare_posts()
        given = list(map(squashed, self.labels.values()))
        if any(map(names.FOREIGN_NAME.search, given)):
            return False
        if self.is_own:
            return True
        if not (self.has("text", "long_text") or self._is_bare_posts()):
            return False
        if self.has("url") or self._share(rows, "id", _POST_URI):
            return True
        if not self.has("id") and self._is_from_other_sites(rows):
            return False
        return (
            any(map(names.X_NAME.search, given))
            or self._share(rows, "text", r"^RT @\w+:|://t\.co/") >= 0.05
            or self._share(rows, "author_id", "^did:") > 0
            or self._share(rows, "screen_name", r"\.bsky\.social$") > 0
            or (
                {"id", "created_at"} <= self.fields.keys()
                and bool(snowflakes.orders(*(rows[self.fields[f]] for f in ("id", "created_at"))))
            )
        )

    def advice(self) -> str:
        """The columns, and the options that would load them as posts."""
        labels = [label.strip()[:40] for label in self.labels.values() if label.strip()]
        more = " and more" * (len(labels) > _SHOWN_COLUMNS)
        columns = f"{', '.join(labels[:_SHOWN_COLUMNS])}{more}"
        if not self.fields and any(map(_NO_LABEL.search, labels)):
            return f"Its first row is {columns}. If that is data, add a row that names the columns."
        author = next(filter(self.has, ("author_id", "screen_name")), "screen_name")
        options = [self._option(field) for field in ("id", author, "text")]
        if not self.has("id"):
            del options[0]
        elif not self.has("text"):
            # An id and a handle alone could be a user's.
            options[2:] = [] if author == "author_id" else ["text="]
        user = self.labels.get(self.fields.get("author_id") or self.fields.get("id") or "", "")
        as_users = f"id={_quoted(user)}" if user else self._option("screen_name")
        are_posts = self.has("text") or is_post_id(user)
        return (
            f"Its columns are {columns}. "
            f"If its rows are posts, add --column {' --column '.join(options)}"
            + ("." if are_posts else f"; if they are users, --column {as_users}.")
        )

    def _option(self, field: str) -> str:
        return f"{field}={_quoted(self.labels.get(self.fields.get(field, ''), 'NAME'))}"

    def has(self, *fields: str) -> bool:
        return not self.fields.keys().isdisjoint(fields)

    def _share(self, rows: pl.DataFrame, field: str, pattern: str) -> float:
        column = self.fields.get(field)
        return _share(rows[column], pattern) if column and column in rows else 0

    def _is_bare_posts(self) -> bool:
        """Whether it lists posts without their texts. A table of users has ids and handles too."""
        is_profile = self.has("followers_count", "description") and not self.has("url")
        is_post = self.has(*_ONLY_OF_POSTS) or ("id" in self.chosen and "author_id" in self.fields)
        return self.has("id", "url") and self.has(*_AUTHORS) and is_post and not is_profile

    def _is_from_other_sites(self, rows: pl.DataFrame) -> bool:
        addresses = (rows[c] for c in self.filled if squashed(self.labels[c]) in NAMES["url"])
        return any(
            not column.has_nulls() and not _share(column, r"(twitter|\bx)\.com|t\.co/|bsky\.app")
            for column in addresses
        )

    def _has_handles_as_ids(self, rows: pl.DataFrame) -> bool:
        """Whether a table without any id gives handles under a name such as `author_id`."""
        return (
            not (self.has("id", "screen_name") or self.chosen)
            and self._share(rows, "author_id", r"^@?\w{1,15}$") == 1
            and self._share(rows, "author_id", r"\d$") < 0.9
        )

    def _fits(self, field: str, rows: pl.DataFrame, column: str) -> bool:
        """Whether the column's values, and the fields found so far, allow it to be `field`."""
        role = next((role for role in ROLES if field.startswith(role)), "")
        values, name = rows[column], squashed(self.labels[column])
        match field.removeprefix(role):
            case "id" if name == "uri" or (role and name in names.listed(ROLES[role])):
                return _share(values, _POST_URI) > 0.5
            case "id" if _share(values, "^did:"):
                return False
            case "id" if name in ("id", "ids", "sid") and not self.tool:
                return _share(values, r"^\d{1,6}$") < 1  # These only number the rows.
            case "url":
                return _share(values, STATUS) > 0.5 if role else self._is_address(rows, values)
            case "author_id" if name.endswith("did"):
                return _share(values, "^did:") > 0.5
            case "author_id" if name.endswith(("user", "author")):
                ids, handles = (_share(values, p) for p in (_ID, _SHAPES["screen_name"][0]))
                return ids > 0.95 or (ids > 0.5 and not handles)
            case "screen_name" if name == "name" and self.has("author_id", "url", "joined_at"):
                return False
            case "name" if name == "username":
                return not squashed(self.fields.get("screen_name", "")).endswith("username")
            case "screen_name" if name.endswith(("screenname", "handle")) or self.tool:
                return _share(values, _SHAPES["screen_name"][0]) > 0.6
            case "text" if name.endswith("tweets"):
                return _share(values, r"^[^\d\[].*\s") > 0.5  # Not a count, nor a list.
            case "text" | "long_text":
                return _share(values, _NO_TEXT) < 0.8
            case "client" if name in ("source", "sourcename", "device") and not self.tool:
                return _share(values, _CLIENT) > 0
            case "name" | "description" | "location" if name == field:
                return self.has("screen_name")
            case base if base in _SHAPES:
                pattern, least = _SHAPES[base]
                return _share(values, pattern) >= least
        return True

    def _is_address(self, rows: pl.DataFrame, values: pl.Series) -> bool:
        """Whether the column holds each post's own address, rather than a link in the post."""
        if not self.has("id"):
            return values.count() >= 0.9 * len(values) and _share(values, STATUS) > 0
        digits = pl.col(self.fields["id"]).str.replace_all(r"\D", "").str.head(12)
        status = pl.col(values.name).str.extract(STATUS)
        # A spreadsheet may have left only 1.29E+18.
        agree = status.str.head(2) == digits.str.head(2)
        agree &= status.str.starts_with(digits) | pl.col(self.fields["id"]).str.contains("[eE]")
        sample = rows.drop_nulls(self.fields["id"]).head(SAMPLE)
        return bool(sample.select(agree.sum() > 0.3 * pl.len()).item())


def has_text(labels: Iterable[str]) -> bool:
    """Whether one of the names is that of a post's text. `tweets` may be a count."""
    return any(name in NAMES["text"] and name != "tweets" for name in map(squashed, labels))


def is_post_id(label: str) -> bool:
    return bool(names.POST_ID.search(squashed(label)))


@cache
def _first_names() -> set[str]:
    """Names that say nothing new once their field has a column, such as `date`."""
    fields = ("id", "url", "text", "created_at", "author_id", "thread_id")
    ambiguous = {"user", "author", "message", "tweets"}
    return {name for field in fields for name in NAMES[field]} - ambiguous


def _share(values: pl.Series, pattern: str) -> float:
    """The share of the column's first values that match."""
    matches = values.drop_nulls().head(SAMPLE).str.contains(pattern)
    return int(matches.sum()) / max(len(matches), 1)


def _quoted(label: str) -> str:
    return label if re.fullmatch(r"[\w./]+", label) else f'"{label.strip()}"'
