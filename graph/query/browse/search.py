"""Find users and tweets by scanning the snapshot. A full-text index would slow every load."""

import re
import unicodedata
from typing import TypedDict

import numpy as np
import polars as pl

from graph.core.errors import Problem
from graph.query.browse import cards
from graph.snapshot.arrays import Index
from graph.snapshot.files import Snapshot
from graph.snapshot.tables import locate

MAX_WORDS = 12
# The address of a post or a profile stands for its id or handle.
_ADDRESS = re.compile(
    r"(?:https?://)?(?:\w+\.)?(?:(?:x|twitter)\.com|bsky\.app/profile)/"
    r"(?:\S+/status/)?([^/?#\s]+)\S*"
)


class Matches(TypedDict):
    """A page of each kind of match, and the `total` number of each."""

    users: list[cards.UserCard]
    tweets: list[cards.TweetCard]
    total: dict[str, int]


def search(snapshot: Snapshot, text: str, limit: int, offset: int = 0) -> Matches:
    """Exact ids and handles first; then whatever has every word, by followers or engagements."""
    text = text.strip()
    if address := _ADDRESS.fullmatch(text):
        text = address[1]
    words = [a or b for a, b in re.findall(r'"([^"]+)"|(\S+)', text)]
    if len(words) > MAX_WORDS:
        raise Problem(f"A search takes up to {MAX_WORDS} words; put a longer phrase in quotes.")
    nodes, arrays, page = snapshot.tables.nodes, snapshot.arrays, slice(offset, offset + limit)

    handle, is_id = text.removeprefix("@").casefold(), pl.col("key") == text
    names = [word.removeprefix("@") or word for word in words]
    users = _ranked(
        nodes["User"],
        arrays.follows.of_dst,
        is_id | (pl.col("handle") == handle),
        _has_all(names, "screen_name", "name"),
        _has_all(names, "screen_name", "name", "description"),
    )
    tweets = _ranked(
        nodes["Tweet"],
        arrays.events.of_tweet,
        is_id,
        _has_all(words, "text") | _is_tagged(snapshot, text),
    )
    return {
        "users": cards.users(snapshot, users[page]),
        "tweets": cards.tweets(snapshot, tweets[page]),
        "total": {"users": len(users), "tweets": len(tweets)},
    }


def _ranked(nodes: pl.DataFrame, popularity: Index, *tests: pl.Expr) -> np.ndarray:
    """The rows that pass a test, by the first that they pass and then by their degree."""
    tier = pl.coalesce(pl.when(test).then(place) for place, test in enumerate(tests))
    matches = nodes.lazy().select(tier=tier).with_row_index("row").drop_nulls().collect()
    matches = matches.with_columns(degree=-cards.degrees(popularity, matches["row"]))
    return matches.sort("tier", "degree", maintain_order=True)["row"].to_numpy()


def _has_all(words: list[str], *columns: str) -> pl.Expr:
    def has(word: str) -> pl.Expr:
        # An accent may be typed as part of its letter or after it.
        forms = {pl.escape_regex(unicodedata.normalize(form, word)) for form in ("NFC", "NFD")}
        pattern = f"(?i){'|'.join(sorted({pl.escape_regex(word), *forms}))}"
        return pl.any_horizontal(pl.col(columns).str.contains(pattern))

    return pl.all_horizontal(map(has, words)) if words else pl.lit(False)


def _is_tagged(snapshot: Snapshot, text: str) -> pl.Expr:
    """Some formats give a tweet's hashtags without its text."""
    if not text.startswith("#"):
        return pl.lit(False)
    tag = locate(snapshot.tables.nodes["Hashtag"]["key"], pl.Series([text[1:].casefold()]))[0]
    tagged = snapshot.tables.edges["TAGGED"].filter(dst=tag)["src"]
    return pl.int_range(pl.len(), dtype=pl.Int32).is_in(tagged.implode())
