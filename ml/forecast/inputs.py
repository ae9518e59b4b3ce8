"""What a model sees of a post at a time `at`. Every event in it is strictly earlier.

An input's name starts with its group: pace, engagers, author, content or timing.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack
from sklearn.feature_extraction import FeatureHasher
from sklearn.preprocessing import normalize

from graph.core.schema import DAY, HOUR, MINUTE, UNDATED
from graph.ingest.batch import ACTIONS, MEDIA_COUNTS
from graph.ingest.fields import HISTORY
from graph.snapshot.arrays import KINDS, POSTED, Arrays
from graph.snapshot.files import Snapshot
from ml.forecast.cascades import Cascades, cascades, geometric_mean, profiles
from ml.forecast.counts import count_below, engagements, latest
from ml.text.tfidf import words

# The columns into which words or ids are hashed, and the rows that are computed at once.
HASHED, CHUNK = 2**15, 10_000
AUTHOR_POSTS = 20
_PATTERNS = {
    "hashtags": r"#\w",
    "mentions": r"@\w",
    "links": r"https?://",
    "addressed": r"^@",
    "lines": r"\n+",
    "questions": r"[?？]",
    "exclamations": r"[!！]",
    "emoji": r"\p{Extended_Pictographic}",
    "numbers": r"\b\d+\b",
}
# Trees cannot divide one input by another.
_RATIOS = {
    "pace_per_hour": pl.col("pace_last_2") * 120 / (pl.col("age") + 1),
    "pace_against_usual": (pl.col("pace_total") + 1) / (pl.col("author_usual_pace") + 1),
    "pace_quiet_share": pl.col("engagers_quiet") / (pl.col("age") + 0.01),
    "author_usual_growth": (pl.col("author_usual_total") + 1) / (pl.col("author_usual_pace") + 1),
}

type Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Inputs:
    """`table` has named numbers, NaN where unknown, and `terms` a group's hashed words or ids."""

    table: pl.DataFrame
    terms: dict[str, csr_array]
    cascades: Cascades

    def __len__(self) -> int:
        return self.table.height

    def __getitem__(self, rows: np.ndarray) -> Self:
        terms = {group: matrix[rows] for group, matrix in self.terms.items()}
        return type(self)(self.table[rows], terms, Cascades(*(a[rows] for a in self.cascades)))

    def so_far(self, action: str) -> np.ndarray:
        return self.table[f"pace_{action}"].to_numpy().astype(float)


def stored_posts(snapshot: Snapshot, tweets: np.ndarray, at: np.ndarray) -> pl.DataFrame:
    """The rows that `compute` takes. A draft's `tweet` is the snapshot's blank row."""
    table, content = snapshot.tables.nodes["Tweet"], snapshot.arrays.content
    described = table.select("text", "lang", "type", *MEDIA_COUNTS)
    return pl.DataFrame([column.gather(tweets, null_on_oob=True) for column in described]).hstack(
        pl.DataFrame(
            {"tweet": tweets, "author": content.author[tweets]}
            | {"created_at": content.created_at[tweets], "at": at}
        )
    )


def compute(snapshot: Snapshot, posts: pl.DataFrame, horizon: int, late_profiles: bool) -> Inputs:
    starts = range(0, max(posts.height, 1), CHUNK)
    parts = [_compute(snapshot, posts.slice(n, CHUNK), horizon, late_profiles) for n in starts]
    return Inputs(
        pl.concat(part.table for part in parts),
        {group: vstack([part.terms[group] for part in parts], "csr") for group in parts[0].terms},
        Cascades(*map(np.concatenate, zip(*(part.cascades for part in parts), strict=True))),
    )


def _compute(snapshot: Snapshot, posts: pl.DataFrame, horizon: int, late: bool) -> Inputs:
    arrays = snapshot.arrays
    tweet, author, created, at = posts["tweet", "author", "created_at", "at"].to_numpy().T.copy()
    graphs, engagers = cascades(arrays, tweet, author, created, at, late)
    groups = {
        "pace": _pace(arrays, tweet, created, at),
        "engagers": graphs.summary(),
        "author": _author(arrays, author, created, at, horizon, late),
        "timing": _timing(arrays, at),
    }
    columns = {f"{group}_{n}": v for group, named in groups.items() for n, v in named.items()}
    table = pl.DataFrame({"age": (at - created) / MINUTE} | columns).hstack(_content(posts))
    table = table.with_columns(**_RATIOS)

    def ids(users: np.ndarray) -> list[list[str]]:
        keys = snapshot.user_ids.gather(users.ravel(), null_on_oob=True).to_numpy()
        return [[key for key in row if key] for row in keys.reshape(users.shape)]

    texts = posts.select(pl.col("text", "lang").fill_null("")).iter_rows()
    terms: dict[str, list] = {
        "content": [{*words(text), f"lang:{lang}"} for text, lang in texts],
        "author": ids(author[:, None]),
        "engagers": ids(engagers),
    }
    hashed = {group: _hashed(rows) for group, rows in terms.items()}
    return Inputs(table.cast(pl.Float32).fill_null(np.nan), hashed, graphs)


def _hashed(rows: list) -> csr_array:
    """[rows, HASHED], each of unit length."""
    if not rows:
        return csr_array((0, HASHED))
    return csr_array(normalize(FeatureHasher(HASHED, input_type="string").transform(rows)))


def _pace(arrays: Arrays, tweet: np.ndarray, created: np.ndarray, at: np.ndarray) -> Columns:
    """The engagements so far, and those in the last half, quarter and so on of the post's life."""
    counts = engagements(arrays, tweet, at)
    total = counts.sum(axis=1)

    def until(share: float) -> np.ndarray:
        time = created + ((at - created) * share).astype(np.int64)
        return engagements(arrays, tweet, time).sum(axis=1)

    columns = dict(zip(ACTIONS, counts.T, strict=True)) | {"total": total, "any": total > 0}
    columns["first_few"] = total.clip(max=8)
    columns |= {f"last_{part}": total - until(1 - 1 / part) for part in (2, 4, 8)}
    return columns | {"first_4": until(1 / 4), "first_16": until(1 / 16)}


def _author(
    arrays: Arrays,
    author: np.ndarray,
    created: np.ndarray,
    at: np.ndarray,
    horizon: int,
    late: bool,
) -> Columns:
    """The author's profile and activity, and how the posts before this one did."""
    events, tallies = arrays.events, arrays.tallies
    posted, before = author * KINDS + POSTED, np.searchsorted(events.at, created)
    posts = count_below(tallies.author, posted, before)
    place, rows = latest(tallies.author, posted, before, AUTHOR_POSTS)

    def posts_within(span: int) -> np.ndarray:
        return posts - count_below(
            tallies.author, posted, np.searchsorted(events.at, created - span)
        )

    def earlier_counts(age: np.ndarray | int) -> np.ndarray:
        time = np.minimum(events.at[rows] + age, at[place])
        return engagements(arrays, events.tweet[rows], time)

    final, then = earlier_counts(horizon), earlier_counts((at - created)[place]).sum(axis=1)
    earlier = dict(zip(ACTIONS, final.T, strict=True)) | {"total": final.sum(axis=1), "pace": then}
    previous = np.full(len(at), np.nan)
    np.fmax.at(previous, place, events.at[rows])
    joined = arrays.user_created_at[author]
    return {
        **dict(zip(HISTORY["User"], profiles(arrays, author, at, late).T, strict=True)),
        **{f"usual_{name}": geometric_mean(place, n, len(at)) for name, n in earlier.items()},
        "days": np.where(joined == UNDATED, np.nan, (at - joined) / DAY),
        "followers": count_below(arrays.follows.of_dst, author, arrays.follows.at.searchsorted(at)),
        "posts": posts,
        "posts_in_hour": posts_within(HOUR),
        "posts_in_day": posts_within(DAY),
        "minutes_silent": (created - previous) / MINUTE,
        "received": engagements(arrays, author, created, "author").sum(axis=1),
        "given": engagements(arrays, author, created, "reader").sum(axis=1),
    }


def _timing(arrays: Arrays, at: np.ndarray) -> Columns:
    """The time of day, and how busy the whole collection is."""
    tally, everything = arrays.tallies.everything, np.zeros_like(at)

    def totals(time: np.ndarray) -> np.ndarray:
        posts = count_below(tally, everything + POSTED, np.searchsorted(arrays.events.at, time))
        return np.stack([posts, engagements(arrays, everything, time, "everything").sum(axis=1)])

    angle, weekday = at % DAY / DAY * 2 * np.pi, (at // DAY + 3) % 7
    columns = {"sine": np.sin(angle), "cosine": np.cos(angle), "weekend": weekday >= 5}
    for name, span in (("hour", HOUR), ("day", DAY)):
        posts, engaged = totals(at) - totals(at - span)
        columns |= {f"posts_in_{name}": posts, f"rate_in_{name}": engaged / (posts + 1)}
    return columns


def _content(posts: pl.DataFrame) -> pl.DataFrame:
    return posts.select(
        *MEDIA_COUNTS,
        length=pl.col("text").str.len_chars(),
        **{name: pl.col("text").str.count_matches(pattern) for name, pattern in _PATTERNS.items()},
        **{f"is_{kind}": pl.col("type").eq_missing(kind) for kind in ("reply", "quote")},
    ).rename(lambda name: f"content_{name}")
