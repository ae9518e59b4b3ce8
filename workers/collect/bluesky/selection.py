"""Choose the events to keep, from the rows that the reader has made of them."""

import hashlib

import polars as pl

from graph.core.db import Database
from graph.core.lookups import collected_tweet_ids, existing_ids
from graph.ingest.batch import SCHEMAS, USER_COLUMNS, Batch
from graph.ingest.formats.readers.jetstream import LANGUAGES
from graph.ingest.formats.text import LINE
from graph.text.words import having
from workers.collect.bluesky.request import Request

_TARGETS = ("reply_to_id", "quote_of_id")


def select(db: Database, request: Request, batch: Batch) -> tuple[Batch, pl.Series]:
    """The rows of the events that `request` keeps, and those events' numbers (LINE)."""

    def table(name: str) -> pl.DataFrame:
        rows = batch.table(name)
        return rows if rows.height else rows.with_columns(pl.lit(0, pl.UInt32).alias(LINE)).clear()

    users, follows, deletes = table("users"), table("follows"), table("deletes")
    if request.wants_everything:
        # Whether an account is in use says nothing about one that the graph has never met.
        conditional = users.drop_nulls("account_status").select(LINE, user="id")
        lines = pl.concat(table(name)[LINE] for name in SCHEMAS)
        lines = lines.filter(~lines.is_in(conditional[LINE].implode()))
    else:
        lines = _activity_lines(db, request, table("tweets"), table("engagements"), follows)
        # These are kept if the graph has, or is about to have, every user that they name.
        conditional = pl.concat(
            [
                users.select(LINE, user="id"),
                follows.select(LINE, user="follower_id"),
                follows.select(LINE, user="followed_id"),
                deletes.select(LINE, user=pl.coalesce("user_id", "id")),
            ]
        )
    named = pl.Series(request.named, dtype=pl.String)
    known = pl.concat([named, named_users(_with_lines(batch, lines))]).implode()
    unknown = conditional.filter(~pl.col("user").is_in(known))["user"].unique().sort()
    stored = pl.col("user").is_in(existing_ids(db, "User", unknown.to_list()))
    is_known = (pl.col("user").is_in(known) | stored).all().over(LINE)
    lines = pl.concat([lines, conditional.filter(is_known)[LINE]]).unique()
    return _with_lines(batch, lines), lines


def _activity_lines(
    db: Database,
    request: Request,
    tweets: pl.DataFrame,
    engagements: pl.DataFrame,
    follows: pl.DataFrame,
) -> pl.Series:
    """The LINE of each chosen post, engagement with a kept post and act of a named account."""
    posts = tweets.filter("collected")
    is_chosen = pl.col("author_id").is_in(request.readers)
    if request.chooses_posts and posts.height:
        is_chosen |= _post_filter(request, posts)
    chosen = posts.filter(is_chosen)

    answers = pl.concat(posts.select(LINE, "id", target=column) for column in _TARGETS).drop_nulls()
    targets = pl.concat([engagements["tweet_id"], answers["target"]]).unique().sort()
    kept_posts = {*chosen["id"], *collected_tweet_ids(db, targets.to_list())}
    # A post from before the collection is kept if its address alone shows that it would be.
    stubs = tweets.filter(pl.col("collected").is_null()).unique("id")
    kept_posts.update(stubs.filter(pl.col("author_id").is_in(request.readers))["id"])
    if request.chooses_posts:
        kept_posts.update(stubs.filter(_post_filter(request, stubs))["id"])
    answered = []
    for line, post, target in answers.sort(LINE).iter_rows():
        if target in kept_posts:
            kept_posts.add(post)
            answered.append(line)

    engaged = pl.col("tweet_id").is_in(list(kept_posts)) | pl.col("user_id").is_in(request.readers)
    followed = pl.col("followed_id").is_in(request.accounts)
    followed |= pl.col("follower_id").is_in(request.named)
    selected = [chosen, engagements.filter(engaged), follows.filter(followed)]
    return pl.concat([pl.Series(answered, dtype=pl.UInt32), *(rows[LINE] for rows in selected)])


def _post_filter(request: Request, posts: pl.DataFrame) -> pl.Expr:
    """True for posts with a chosen author or word, in a chosen language and in the sample."""
    either, tests = [], []
    if request.accounts:
        either.append(pl.col("author_id").is_in(request.accounts))
    if request.words:
        either.append(pl.row_index().is_in(having(posts["text"], request.words).implode()))
    if either:
        tests.append(pl.any_horizontal(either))
    if request.languages:
        languages = pl.coalesce(f"^{LANGUAGES}$", pl.lit(""))
        codes = "|".join(map(pl.escape_regex, request.languages))
        tests.append(languages.str.contains(f"(?i)(^| )({codes})($|[ _-])"))
    if request.sample:
        drawn = [_sample_value(post) < request.sample for post in posts["id"]]
        tests.append(pl.lit(pl.Series(drawn, dtype=pl.Boolean)))
    return pl.all_horizontal(tests).fill_null(False)


def _sample_value(address: str) -> float:
    """A number from 0 to 1 that is the same for a post in every run and on every machine."""
    return int.from_bytes(hashlib.sha256(address.encode()).digest()[:6]) / 2**48


def _with_lines(batch: Batch, lines: pl.Series) -> Batch:
    wanted = pl.col(LINE).is_in(lines.implode())
    return Batch({name: rows.filter(wanted) for name, rows in batch.tables.items()})


def named_users(batch: Batch) -> pl.Series:
    """The id of every user whom the batch puts into the graph, with repeats."""
    named = (batch.table(name)[c] for name, columns in USER_COLUMNS.items() for c in columns)
    return pl.concat(named).drop_nulls()
