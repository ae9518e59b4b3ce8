"""Find users and tweets by scanning the snapshot. A full-text index would slow every load."""

import re
import unicodedata
from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import polars as pl

from graph.core.db import Database
from graph.core.errors import Problem
from graph.query.browse import cards
from graph.snapshot.files import Snapshot
from graph.snapshot.slice import Cut, mask
from graph.snapshot.tables import locate

MAX_WORDS = 12
# The address of a post or a profile stands for its id or handle.
_ADDRESS = re.compile(
    r"(?:https?://)?(?:\w+\.)?(?:(?:x|twitter)\.com|bsky\.app/profile)/"
    r"(?:\S+/status(?:es)?/|i/user/)?(?P<name>[^/?#\s]+)(?:/post/(?P<post>[^/?#\s]+))?\S*"
)
_BLUESKY_POST = "/app.bsky.feed.post/"
_QUOTES, _APOSTROPHES = '"“”„«»', "'’‘ʼ"
_WORD = re.compile(rf"[{_QUOTES}]([^{_QUOTES}]+)[{_QUOTES}]|(\S+)")
# What may stand in a text for a typed character.
_ALIKE = {
    **dict.fromkeys(_QUOTES, f"[{_QUOTES}]"),
    **dict.fromkeys(_APOSTROPHES, f"[{_APOSTROPHES}]"),
    **dict.fromkeys("#＃", "[#＃]"),
    " ": r"\s+",
}
_RECORD_ID = re.compile(r"[0-9]{5,}|at://\S+")


class Matches(TypedDict):
    """A page of each kind of match, and the `total` number of each."""

    users: list[cards.UserCard]
    tweets: list[cards.TweetCard]
    total: dict[str, int]


def search(
    snapshot: Snapshot,
    text: str,
    limit: int,
    offset: int = 0,
    cut: Cut | None = None,
    db: Database | None = None,
) -> Matches:
    """Exact ids and handles first; then whatever has every word, by followers or engagements.

    With a `cut`, only its posts and the accounts that act in it match, and all of them match a
    blank text. With `db`, a retweet's id finds the tweet that was retweeted.
    """
    text = _without_address(text.strip())
    words = [" ".join((a or b).split()) for a, b in _WORD.findall(text) if (a or b).strip()]
    if len(words) > MAX_WORDS:
        raise Problem(f"A search takes up to {MAX_WORDS} words; put a longer phrase in quotes.")

    handle, is_id = text.removeprefix("@").casefold(), pl.col("key") == text
    if text.startswith(_BLUESKY_POST):
        is_id = pl.col("key").str.ends_with(text)
    names = [word.removeprefix("@") or word for word in words]
    all_or_none = pl.col("key").is_not_null() if cut else pl.col("key").is_null()
    user_tests = [
        is_id | (pl.col("handle") == handle),
        *(
            pl.all_horizontal([_has(name, columns) for name in names] or all_or_none)
            for columns in (["screen_name", "name"], ["screen_name", "name", "description"])
        ),
    ]
    in_text = [_has(word, ["text"]) | _is_tagged(snapshot, word) for word in words]
    users = _ranked(snapshot, "User", *user_tests)
    tweets = _ranked(snapshot, "Tweet", is_id, pl.all_horizontal(in_text or all_or_none))
    if db and not len(users) + len(tweets) and _RECORD_ID.fullmatch(text):
        tweets = _retweeted_as(db, snapshot, text)
    if cut:
        posts = cut.posts(snapshot)
        users, tweets = users[_acting(snapshot, cut, posts)[users]], tweets[posts[tweets]]
    page = slice(offset, offset + limit)
    return {
        "users": cards.users(snapshot, users[page]),
        "tweets": cards.tweets(snapshot, tweets[page]),
        "total": {"users": len(users), "tweets": len(tweets)},
    }


def _without_address(text: str) -> str:
    """The id or handle in an address. That of a Bluesky post by a handle gives the id's end."""
    if not (address := _ADDRESS.fullmatch(text)):
        return text
    name, post = address["name"], address["post"]
    if not post:
        return name
    return (f"at://{name}" if name.startswith("did:") else "") + _BLUESKY_POST + post


def _ranked(snapshot: Snapshot, label: str, *tests: pl.Expr) -> np.ndarray:
    """The rows that pass a test, by the first that they pass and then by their reach."""
    tier = pl.coalesce(pl.when(test).then(place) for place, test in enumerate(tests))
    nodes = snapshot.tables.nodes[label].lazy()
    matches = nodes.select(tier=tier).with_row_index("row").drop_nulls().collect()
    matches = matches.with_columns(reach=-cards.reach(snapshot, label, matches["row"]))
    return matches.sort("tier", "reach", maintain_order=True)["row"].to_numpy()


def _has(word: str, columns: Sequence[str]) -> pl.Expr:
    """Whether a column has the word, also within a longer one. A #tag or @handle must be whole."""
    # An accent may be typed as part of its letter or after it.
    forms = {word, *(unicodedata.normalize(form, word) for form in ("NFC", "NFD"))}
    spelt = ("".join(_ALIKE.get(c) or pl.escape_regex(c) for c in form) for form in sorted(forms))
    end = r"(?:\W|$)" if re.fullmatch(r"[#＃@].+", word) else ""
    return pl.any_horizontal(pl.col(columns).str.contains(f"(?i)(?:{'|'.join(spelt)}){end}"))


def _is_tagged(snapshot: Snapshot, word: str) -> pl.Expr:
    """Some formats give a tweet's hashtags without its text."""
    if not word.startswith(("#", "＃")):
        return pl.lit(False)
    name = unicodedata.normalize("NFC", word[1:]).casefold()
    tag = locate(snapshot.tables.nodes["Hashtag"]["key"], pl.Series([name]))[0]
    tagged = snapshot.tables.edges["TAGGED"].filter(dst=tag)["src"]
    return pl.int_range(pl.len(), dtype=pl.Int32).is_in(tagged.implode())


def _retweeted_as(db: Database, snapshot: Snapshot, retweet_id: str) -> np.ndarray:
    """A retweet is an edge, whose id no index holds, so this reads all retweets."""
    query = "MATCH ()-[r:RETWEETED]->(t) WHERE $id IN r.records WITH t LIMIT 1 RETURN collect(t.id)"
    rows = snapshot.tweets(pl.Series(db.value(query, id=retweet_id), dtype=pl.String))
    return rows[rows < len(snapshot.tweet_ids)]


def _acting(snapshot: Snapshot, cut: Cut, posts: np.ndarray) -> np.ndarray:
    """bool [users + 1]: who wrote one of the cut's `posts`, or engaged within it."""
    engaged = cut.apply(cards.engagements(snapshot, pl.lit(True)), users=["src"], tweets=["dst"])
    authors = snapshot.arrays.content.author[:-1][posts]
    return mask(np.concatenate([engaged["src"], authors]), len(snapshot.user_ids) + 1)
