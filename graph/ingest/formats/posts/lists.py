"""Hashtags, links, mentions and media from cells that list them.

A list may be JSON, printed by Python or R, or separated by spaces, commas or bars. Its items may be
plain or objects.
"""

import polars as pl

from graph.ingest.formats import entities
from graph.ingest.formats.reading import Tables

# The text of such a post may hold more than its lists do.
PARTIAL = "_partial"
LISTS = ("hashtags", "links", "mentions", "mention_ids")
_EMPTY = ["[]", "{}", "character(0)", "list()", "['']", '[""]']
_BETWEEN_LINKS = {r"\/": "/"} | {f"{mark}{gap}http": " http" for mark in ",;|" for gap in ("", " ")}
_WORD = r"""[^\s,;|'"\[\]()#＃@]+"""


def entity_tables(posts: pl.DataFrame, keep_short_links: bool) -> Tables:
    """The `tags`, `links` and `mentions` of the posts: from each list, or else from the text."""
    carried = (pl.col("^_(line|record)$"), pl.col("id").alias("tweet_id"))
    posts = posts.with_columns(pl.when(~pl.col(name).is_in(_EMPTY)).then(name) for name in LISTS)
    unlisted = {
        "tags": pl.col("hashtags").is_null(),
        "links": pl.col("links").is_null(),
        "mentions": pl.col("mentions").is_null() & pl.col("mention_ids").is_null(),
    }
    found = entities.find(
        posts.select("^_(line|record)$", "id", "text", "quote_of_id"),
        {name: posts.select(rows | pl.col(PARTIAL)).to_series() for name, rows in unlisted.items()},
    )
    if not keep_short_links:
        found["links"] = entities.without_short_links(found["links"])
    rows = {name: posts.lazy().remove(is_unlisted) for name, is_unlisted in unlisted.items()}
    tags = _items(pl.col("hashtags"), "text|tag", _WORD)
    listed = [
        rows["tags"].select(*carried, tag=tags).explode("tag").drop_nulls("tag").collect(),
        _links(rows["links"].select(*carried, "quote_of_id", "links")).collect(),
        _mentions(rows["mentions"].select(*carried, "author_id", PARTIAL, "^mention.*$").collect()),
    ]
    return {
        name: pl.concat([frame, found[name]], how="diagonal")
        for name, frame in zip(unlisted, listed, strict=True)
    }


def media_counts(cell: pl.Expr) -> dict[str, pl.Expr]:
    """How many media of each kind a list holds, as types, addresses or objects with a type."""
    items = _items(cell, "_?type", r"""[^\s,;|'"\[\]()]+""").fill_null([])

    def count(pattern: str) -> pl.Expr:
        return items.list.filter(pl.element().str.contains(pattern)).list.len().cast(pl.Int64)

    # The address of a GIF's thumbnail names a video too.
    every, moving, gifs = map(count, (".", "(?i)gif$|video", "(?i)gif$|/tweet_video"))
    return {
        "media_count": every,
        "photo_count": every - moving,
        "video_count": moving - gifs,
        "gif_count": gifs,
    }


def _items(cell: pl.Expr, keys: str, item: str) -> pl.Expr:
    """A list's plain items, or the values of its objects under `keys`."""
    has_objects = cell.str.head(6).str.contains("{", literal=True)
    plain = pl.when(~has_objects).then(cell).str.strip_prefix("c(").str.extract_all(item)
    plain = plain.list.filter(pl.element() != "NA")
    return pl.coalesce(plain, _values(pl.when(has_objects).then(cell), keys))


def _values(objects: pl.Expr, keys: str) -> pl.Expr:
    key = rf"""['"](?:{keys})['"]: ?u?['"]?"""
    pairs = objects.str.extract_all(rf"""{key}[^'"\s,}}][^'"\s}}]*""")
    value = pl.element().str.splitn(":", 2).struct[1].str.strip_prefix(" u'")
    return pairs.list.eval(value.str.strip_chars(" '\","))


def _links(rows: pl.LazyFrame) -> pl.LazyFrame:
    cell = pl.col("links")
    rows = rows.with_columns(cell.str.replace_many(_BETWEEN_LINKS))
    is_expanded = cell.str.contains("expanded", literal=True) & cell.str.contains("{", literal=True)
    urls = pl.coalesce(
        _values(pl.when(is_expanded).then(cell), "expanded_url|expandedUrl"),
        _items(pl.when(~is_expanded).then(cell), "url", r"""[^\s'"\[\]]+\.[^\s'"\[\]]+"""),
    )
    return rows.with_columns(url=urls).drop("links").explode("url").drop_nulls("url")


def _mentions(rows: pl.DataFrame) -> pl.DataFrame:
    cell, ids, handles = pl.col("mentions"), pl.col("user_id"), pl.col("handle")
    objects = pl.when(cell.str.contains("{", literal=True)).then(cell)
    has_id_str = cell.str.contains("id_str", literal=True)
    rows = rows.with_columns(
        handle=_items(cell, "screen_name|user[nN]ame", _WORD),
        user_id=pl.coalesce(
            _items(pl.col("mention_ids"), "id", _WORD),
            _values(pl.when(has_id_str).then(objects), "id_str"),
            _values(pl.when(~has_id_str).then(objects), "id"),
        ),
    )
    # Ids and handles are pairs only where there are as many of each.
    is_paired = ids.list.len() == handles.list.len()
    has_handles = handles.list.len().fill_null(0) > 0
    kept = pl.exclude("^mention.*$")
    mentions = pl.concat(
        [
            rows.filter(is_paired).select(kept).explode("user_id", "handle"),
            rows.remove(is_paired)
            .filter(has_handles)
            .select(kept)
            .drop("user_id")
            .explode("handle"),
            rows.remove(is_paired)
            .remove(has_handles)
            .select(kept)
            .drop("handle")
            .explode("user_id"),
        ],
        how="diagonal",
    )
    # A list of mentions may hold ids alone, or the hashes that stand for them.
    is_id = ids.is_null() & handles.str.contains(r"^\d+$|^[^.]{30,}$")
    mentions = mentions.with_columns(
        user_id=pl.when(is_id).then(handles).otherwise(ids.str.strip_prefix("x")),
        handle=pl.when(~is_id).then(handles),
    ).with_columns(pl.when(~ids.str.contains("^-|^0$|^NA$")).then(ids))
    # A retweet's list starts with the author of the original, who did not mention themselves.
    author = pl.col("author_id")
    is_lead = pl.col(PARTIAL) & ((ids == author) | ("@" + handles.str.to_lowercase() == author))
    return mentions.remove(is_lead | (ids.is_null() & handles.is_null())).drop("author_id", PARTIAL)
