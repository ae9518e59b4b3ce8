"""Find the rows of other sources that merge with those of one source.

With them, all that the source has a part in can be merged from all its rows. Whatever else they
name is merged from only some, but alike with the source and without.
"""

import polars as pl

from graph.ingest.batch import SCHEMAS, USER_COLUMNS, Batch
from graph.ingest.formats import entities
from graph.ingest.sources import batches
from graph.ingest.sources.batches import TWEET_COLUMNS, File
from graph.ingest.sources.handles import holdings, outline
from graph.ingest.writer.identity import handle_only_ids
from graph.ingest.writer.rows import handle_mentions
from graph.ingest.writer.wordings import with_forms

# On each row, the folder of its source.
SOURCE = "_source"


def split(files: list[File], folder: str) -> tuple[Batch, Batch]:
    """The rows of the source in `folder`, and the related rows of the other files."""
    own = Batch.concat(_rows(file) for file in files if file.folder == folder)
    known = outline(files)
    authorships, holders = known.tables["tweets"], holdings(known)

    tweets = batches.named(own.tables.items(), "tweet")
    authors = authorships.filter(_among("id", tweets))["author_id"]
    users = _union(batches.named(own.tables.items(), "user"), authors)
    users, handles = _with_namesakes(users, _mentioned(own), holders)
    posts = authorships.filter(_among("author_id", users))["id"]
    openings, originals = _wordings(files, users, handles, _union(tweets, posts))
    tweets = _union(tweets, originals)

    tests = {
        "tweets": [_among("id", posts)],
        "links": [_among("url", own.table("links")["url"])],
        "mentions": [pl.col("handle").str.to_lowercase().is_in(handles.implode())],
        "reposts": [_among("text", openings)],
    }
    for table in SCHEMAS:
        tests.setdefault(table, [])
        tests[table] += [_among(column, users) for column in USER_COLUMNS.get(table, ())]
        tests[table] += [_among(column, tweets) for column in TWEET_COLUMNS.get(table, ())]
    others = Batch.concat(
        _rows(file, pl.any_horizontal(tests[file.table])) for file in files if file.folder != folder
    )

    # Who the other handles in those rows are does not depend on the source, but must be known.
    named = _union(handle_only_ids(others).str.slice(1), _mentioned(others))
    is_needed = _among("dst", named) | _among("src", others.table("tweets")["author_id"])
    profiles = holders.filter(is_needed).remove(_among("src", users))
    return own, Batch.concat(
        [others, Batch({"users": profiles.select(id="src", screen_name="dst")})]
    )


def _rows(file: File, is_wanted: pl.Expr | bool = True) -> Batch:
    rows = file.read().filter(is_wanted).with_columns(pl.lit(file.folder).alias(SOURCE))
    return Batch({file.table: rows} if rows.height else {})


def _with_namesakes(
    users: pl.Series, handles: pl.Series, holders: pl.DataFrame
) -> tuple[pl.Series, pl.Series]:
    """Grow both until each user's handles are among the handles, and their holders the users."""
    handles, size = _union(handles, users.filter(users.str.starts_with("@")).str.slice(1)), -1
    while (links := holders.filter(_among("src", users) | _among("dst", handles))).height > size:
        users, handles = _union(users, links["src"]), _union(handles, links["dst"])
        size = links.height
    return _union(users, "@" + handles), handles


def _wordings(
    files: list[File], users: pl.Series, handles: pl.Series, tweets: pl.Series
) -> tuple[pl.Series, pl.Series]:
    """The texts of the reposts that these may bear on, and the ids of the posts that open alike."""
    reposts = batches.gathered(files, "reposts", "user_id", "author_id", "text")
    if reposts.is_empty():
        return reposts["text"], tweets.clear()
    texts = with_forms(reposts.select("text").unique()).select("text", "opening")
    reposts = reposts.join(texts, on="text")
    posts = pl.concat(
        with_forms(rows).filter(_among("opening", texts["opening"])).select("id", "opening")
        for rows in (
            batches.gathered([], "tweets", "id", "text"),
            *(file.read("id", "text") for file in files if file.table == "tweets"),
        )
    )
    # A stand-in mentions whom its text names.
    mentions = handle_mentions(_entities(texts.rename({"opening": "id"})).table("mentions"))
    openings = _union(
        reposts.filter(_among("user_id", users) | _among("author_id", users))["opening"],
        posts.filter(_among("id", tweets))["opening"],
        mentions.filter(_among("dst", handles))["src"],
    )
    is_related = _among("opening", openings)
    return texts.filter(is_related)["text"], posts.filter(is_related)["id"]


def _mentioned(batch: Batch) -> pl.Series:
    """The case-folded handles that the batch's posts and reposts mention without an id."""
    stand_ins = _entities(batch.table("reposts").select("text", id="text").unique())
    return _union(*(handle_mentions(b.table("mentions"))["dst"] for b in (batch, stand_ins)))


def _entities(texts: pl.DataFrame) -> Batch:
    return Batch(entities.from_text(texts))


def _among(column: str, values: pl.Series) -> pl.Expr:
    return pl.col(column).is_in(values.implode())


def _union(*parts: pl.Series) -> pl.Series:
    return pl.concat(parts).drop_nulls().unique()
