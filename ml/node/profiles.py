"""What an account's profile says, as numbers. An absent field is NaN, never zero."""

import numpy as np
import polars as pl

from graph.core.clock import now
from graph.core.schema import DAY, UNDATED
from graph.core.strays import newest_before, strays_from
from graph.ingest.fields import HISTORY
from graph.snapshot.files import Snapshot

_COUNTS = {
    "followers": "followers",
    "following": "accounts followed",
    "statuses": "posts ever",
    "favourites": "likes ever",
    "listed": "lists that it is on",
}
_name, _handle, _about = pl.coalesce("name", "screen_name"), pl.col("screen_name"), pl.col("about")
_letters = _handle.str.replace_all(r"[^A-Za-z]", "").str.to_lowercase()


def _ratio(above: str, below: str) -> pl.Expr:
    return (pl.col(above) + 1) / (pl.col(below) + 1)


# Each input's words, and its value from the columns of `_fields`.
INPUTS: dict[str, tuple[str, pl.Expr]] = {
    **{name: (words, pl.col(name)) for name, words in _COUNTS.items()},
    "age": ("age of the account", pl.col("age")),
    "is_verified": ("verified", pl.col("verified")),
    "is_protected": ("protected", pl.col("protected")),
    "is_pictureless": ("default picture", pl.col("default_profile_image")),
    "is_plain": ("default theme", pl.col("default_profile")),
    "is_located": ("a location given", pl.col("location").str.len_chars() > 0),
    "is_linked": ("a link in the profile", pl.col("url").str.len_chars() > 0),
    **{
        f"{name}_per_day": (f"{words}, per day since it joined", _ratio(name, "age"))
        for name, words in _COUNTS.items()
    },
    "follower_ratio": ("followers per account followed", _ratio("followers", "following")),
    "favourite_ratio": ("likes per post", _ratio("favourites", "statuses")),
    "listed_ratio": ("followers per list", _ratio("followers", "listed")),
    "status_ratio": ("posts per follower", _ratio("statuses", "followers")),
    "liking_ratio": ("likes per follower", _ratio("favourites", "followers")),
    "reading_ratio": ("posts per account followed", _ratio("statuses", "following")),
    "name_length": ("length of the name", _name.str.len_chars()),
    "name_digits": ("digits in the name", pl.col("name").str.count_matches(r"\d")),
    "name_words": ("words in the name", pl.col("name").str.count_matches(r"\S+")),
    "name_signs": ("symbols in the name", pl.col("name").str.count_matches(r"[^\w\s]")),
    "handle_length": ("length of the handle", _handle.str.len_chars()),
    "handle_digits": ("digits in the handle", _handle.str.count_matches(r"\d")),
    "handle_capitals": ("capitals in the handle", _handle.str.count_matches(r"[A-Z]")),
    "handle_underscores": ("underscores in the handle", _handle.str.count_matches("_")),
    "handle_vowels": (
        "share of vowels in the handle",
        _letters.str.count_matches("[aeiou]") / _letters.str.len_chars(),
    ),
    "is_named_in_handle": (
        "the name recurs in the handle",
        _letters.str.contains(
            pl.col("name").str.to_lowercase().str.extract(r"([a-z]{3,})"), literal=True
        ),
    ),
    "about_length": ("length of the description", _about.str.len_chars()),
    "about_links": ("links in the description", _about.str.count_matches(r"https?://")),
    "about_tags": ("hashtags in the description", _about.str.count_matches(r"#\w")),
    "about_mentions": ("mentions in the description", _about.str.count_matches(r"@\w")),
    "is_self_declared": (
        "it calls itself a bot",
        pl.concat_str(_name, _handle, _about, separator=" ").str.contains(
            r"(?i)bot(\b|_)|\bautomat(ed|ic)"
        ),
    ),
}
# These stand for the fields themselves, when it is asked how much of a profile is there.
FIELDS = (*_COUNTS, "age", "handle_length")


def compute(snapshot: Snapshot, users: np.ndarray, names: list[str], epoch: int) -> pl.DataFrame:
    """Those of INPUTS in `names`. An undated profile's age runs to `epoch`, if it began before."""
    values = (INPUTS[name][1].cast(pl.Float32).alias(name) for name in names)
    return _fields(snapshot, users, epoch).select(values)


def newest_time(snapshot: Snapshot, until: int | None = None) -> int:
    """The newest event, observation or account before `until` or now that is no stray, or 0."""
    arrays, until = snapshot.arrays, now() if until is None else until
    of_accounts = np.sort(np.append(arrays.profiles.at, arrays.user_created_at))
    times = (arrays.events.at, arrays.follows.at, of_accounts)
    return max(newest_before(*times, until=min(strays_from(*times, until=until), until)) or 0, 0)


def _fields(snapshot: Snapshot, users: np.ndarray, epoch: int) -> pl.DataFrame:
    """A row for each of `users`: its profile, its latest counts, and its `age` in days."""
    history, rows = snapshot.arrays.profiles, snapshot.tables.nodes["User"][users]
    last = history.start[users + 1] - 1
    counted = last >= history.start[users]
    values = np.full((len(users), len(HISTORY["User"])), np.nan, np.float32)
    values[counted] = history.values[last[counted]]
    seen = rows["observed_at"].fill_null(UNDATED).to_numpy(writable=True)
    seen[counted] = history.at[last[counted]]

    created = snapshot.arrays.user_created_at[users]
    if (newer := (seen == UNDATED) & (created > epoch)).any():
        seen[newer] = newest_time(snapshot)
    age = (np.where(seen == UNDATED, epoch, seen) - created).clip(0) / DAY
    names = [name.removesuffix("_count") for name in HISTORY["User"]]
    counts = pl.DataFrame(values, names, orient="row").with_columns(
        age=np.where(created == UNDATED, np.nan, age)
    )
    # Beside a name and counts, an absent text is an empty one.
    whole = pl.Series(counted) & rows["name"].is_not_null()

    def text(name: str) -> pl.Expr:
        return pl.coalesce(name, pl.when(whole).then(pl.lit("")))

    return rows.hstack(counts.fill_nan(None)).with_columns(
        text("location"), text("url"), about=text("description")
    )
