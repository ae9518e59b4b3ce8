"""Which post a repost is of: the rules, for the writer and the offline importer.

A wording is the author and text that a repost gives for its original. It leads to the post that
matches it best, or else to a stand-in, which it shares with the shorter cuts of the same text.
Frames of wordings have `id`, `author_id` and `text`. Frames of posts also have `created_at`, and
whether their author `has_handle`.
"""

import hashlib

import polars as pl

from graph.core.schema import STAND_IN
from graph.ingest.batch import Batch
from graph.ingest.formats import entities
from graph.ingest.writer.identity import is_handle

# Lengths in characters, without links and white space. Texts that match share their opening, so a
# shorter one matches only as a whole.
OPENING = 12
# A text this long may match a post that is not known to be by the author who was named.
DISTINCTIVE = 20
# In place of an author: any whose handle is unknown, and any at all.
_NAMELESS, _ANYONE = "@", "*"

# An ellipsis, with the link that it cut or the one to the whole text that follows it.
_CUT = r"(\bhttps?:\S*|\bh(t(t(ps?)?)?)?)?\s*(…|\.\.\.)(\s*https?://\S*)?\s*$"
_LINK = r"https?://\S+|\bpic\.(twitter|x)\.com/\S+"


def with_wording(reposts: pl.DataFrame) -> pl.DataFrame:
    """Add `wording`: the id of each row's `author_id` and `text`, and of its stand-in."""
    ids = [
        STAND_IN + hashlib.sha256(f"{author or ''}\n{text}".encode()).hexdigest()[:32]
        for author, text in reposts.select("author_id", "text").iter_rows()
    ]
    return reposts.with_columns(wording=pl.Series(ids, dtype=pl.String))


def distinct_wordings(reposts: pl.DataFrame) -> pl.DataFrame:
    """The wordings of rows from `with_wording`."""
    return reposts.select(id="wording", author_id="author_id", text="text").unique("id")


def with_forms(texts: pl.DataFrame) -> pl.DataFrame:
    """Add the forms in which a `text` is compared, and whether it `is_cut` short.

    `linked` is the text without white space, and `words` is also without links.
    """
    whole = pl.col("text").str.replace(_CUT, "").str.normalize("NFC")
    return texts.with_columns(
        is_cut=pl.col("text").str.contains(_CUT),
        linked=whole.str.replace_all(r"\s", ""),
        words=whole.str.replace_all(rf"{_LINK}|\s", ""),
    ).with_columns(opening=pl.col("words").str.head(OPENING))


def targets(wordings: pl.DataFrame, posts: pl.DataFrame) -> pl.DataFrame:
    """The wordings with their `opening` and `target`, which is a post's id or a stand-in's.

    `wordings` must hold all that share an author and an opening.
    """
    matched = originals(wordings, posts)
    wordings = with_forms(wordings)
    rest = wordings.join(matched, on="id", how="anti").with_columns(
        scope=pl.col("author_id").fill_null(_ANYONE)
    )
    length = pl.col("linked").str.len_chars()
    longest_first = rest.sort(length, "is_cut", "id", descending=[True, False, False])
    # Texts with other links are other posts, however alike their words.
    cut, whole = rest.filter(_is_open_ended()), rest.remove(_is_open_ended())
    grouped = [
        _first_equal(cut, _shortened(longest_first, cut, "linked"), "linked"),
        _first_equal(whole, longest_first, "linked"),
    ]
    chosen = pl.concat([matched, *(rows.select("id", "target") for rows in grouped)])
    return wordings.select("id", "author_id", "text", "opening").join(chosen, on="id")


def originals(wordings: pl.DataFrame, posts: pl.DataFrame) -> pl.DataFrame:
    """The `id` of each wording that one of `posts` matches, and the best of those as `target`.

    The named author's posts come first, then those with the same links, then the earliest.
    """
    wordings = with_forms(wordings)
    posts = with_forms(posts).sort("created_at", "id", nulls_last=True)
    distinctive = wordings.filter(pl.col("words").str.len_chars() >= DISTINCTIVE)
    scopes = [
        (wordings.drop_nulls("author_id"), posts.drop_nulls("author_id"), pl.col("author_id")),
        (
            distinctive.filter(is_handle("author_id")),
            posts.filter(~pl.col("has_handle")),
            pl.lit(_NAMELESS),
        ),
        (distinctive.filter(pl.col("author_id").is_null()), posts, pl.lit(_ANYONE)),
    ]
    matches = [pl.DataFrame(schema={"id": pl.String, "target": pl.String})]
    for sought, offered, scope in scopes:
        if sought.height and offered.height:
            for form in ("linked", "words"):
                usable = sought.filter(pl.col(form) != "").with_columns(scope=scope)
                matches += _matches(usable, offered.with_columns(scope=scope), form)
    return pl.concat(matches).unique("id", keep="first", maintain_order=True)


def stand_ins(wordings: pl.DataFrame) -> Batch:
    """The stand-ins among rows of `targets`, with their hashtags, links and mentions."""
    tweets = wordings.filter(pl.col("id") == pl.col("target")).select("id", "author_id", "text")
    tables = entities.from_text(tweets)
    tables["links"] = entities.without_short_links(tables["links"])
    return Batch({"tweets": tweets, **tables})


def _is_open_ended() -> pl.Expr:
    """Whether a text was cut short, with enough left to match a longer one."""
    return pl.col("is_cut") & (pl.col("words").str.len_chars() >= OPENING)


def _matches(wordings: pl.DataFrame, posts: pl.DataFrame, form: str) -> list[pl.DataFrame]:
    """Rows of `id` and `target`, best first: for equal texts, cut wordings, and then cut posts."""
    cut_wordings, cut_posts = wordings.filter(_is_open_ended()), posts.filter(_is_open_ended())
    matches = [
        _first_equal(wordings, posts, form),
        _first_equal(cut_wordings, _shortened(posts, cut_wordings, form), form),
        _first_equal(_shortened(wordings, cut_posts, form), cut_posts, form),
    ]
    return [rows.select("id", "target") for rows in matches]


def _shortened(texts: pl.DataFrame, cut: pl.DataFrame, form: str) -> pl.DataFrame:
    """The `texts`, in their order, once for each length of the `cut` ones that open alike."""
    lengths = cut.select("scope", "opening", length=pl.col(form).str.len_chars()).unique()
    repeated = texts.join(lengths, on=["scope", "opening"], maintain_order="left")
    return repeated.with_columns(pl.col(form).str.head(pl.col("length")))


def _first_equal(wordings: pl.DataFrame, texts: pl.DataFrame, form: str) -> pl.DataFrame:
    """The wordings that equal one of `texts`, with the first as `target`, in the order of those."""
    firsts = texts.unique(["scope", form], keep="first", maintain_order=True)
    firsts = firsts.select("scope", form, target="id")
    return wordings.join(firsts, on=["scope", form], maintain_order="right")
