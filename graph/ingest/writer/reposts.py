"""Write reposts as RETWEETED edges, and move them whenever a better original arrives.

Each wording (see `wordings`) is a `Wording` node with its present `target`, and each repost's
record names its wording. So the outcome does not depend on what came first.
"""

from collections.abc import Iterator

import polars as pl

from graph.core.lookups import by_ids
from graph.core.schema import STAND_IN, millis
from graph.ingest.writer import rows
from graph.ingest.writer.deletes import drop_nodes, handle_aliases
from graph.ingest.writer.edges import read_edges, redirect, rewrite, write_edges
from graph.ingest.writer.identity import is_handle
from graph.ingest.writer.nodes import write_links, write_nodes
from graph.ingest.writer.notices import apply_notices
from graph.ingest.writer.records import PAIR, to_records
from graph.ingest.writer.transaction import Transaction
from graph.ingest.writer.users import write_handle_mentions
from graph.ingest.writer.wordings import (
    DISTINCTIVE,
    distinct_wordings,
    originals,
    stand_ins,
    targets,
    with_forms,
    with_wording,
)

# Internal ids in one step of a search through all posts.
STEP = 100_000
_WORDINGS = pl.Schema(dict.fromkeys(("id", "author_id", "text", "opening", "target"), pl.String))
_POSTS = pl.Schema(
    {
        "id": pl.String,
        "author_id": pl.String,
        "text": pl.String,
        "created_at": pl.Int64,
        "has_handle": pl.Boolean,
    }
)


def write_reposts(tx: Transaction, reposts: pl.DataFrame) -> None:
    """Write rows of `rows.repost_rows`. One whose author or original was forgotten is left out."""
    _write(tx, reposts.with_columns(streamed=tx.streamed))


def match_posts(tx: Transaction, tweets: pl.DataFrame) -> None:
    """Match wordings anew after these tweets (`id`) have arrived or changed."""
    if tweets.is_empty() or not tx.has["Wording"]:
        return
    ids = tweets["id"].unique().to_list()
    match = "UNWIND $ids AS id MATCH (t:Tweet {id: id}) OPTIONAL MATCH (u)-[:POSTED]->(t)"
    posts = _posts(tx, match, ids=ids)
    alike = _wordings(tx, "opening", with_forms(posts)["opening"])
    matching = alike.join(originals(alike.drop("target"), posts), on="id", how="semi")
    _settle(tx, pl.concat([matching, _wordings(tx, "target", pl.Series(ids))]))


def match_posts_of(tx: Transaction, users: pl.DataFrame) -> None:
    """As `match_posts`, for the posts of users (`id`) whose handle has just become known."""
    posted = read_edges(tx, "POSTED", "src", users["id"].to_list())
    match_posts(tx, posted.select(id="dst"))


def take_back(tx: Transaction, authors: list[str]) -> pl.DataFrame:
    """Remove the reposts of these authors' posts, and return them as rows for `put_back`."""
    wordings = _wordings(tx, "author_id", pl.Series(authors))
    stored = read_edges(tx, "RETWEETED", "dst", wordings["target"].unique().to_list())
    records = to_records(stored)
    is_taken = pl.col("wording").is_in(wordings["id"].implode())
    rewrite(tx, "RETWEETED", stored, records.remove(is_taken))
    tx.single("UNWIND $ids AS id MATCH (w:Wording {id: id}) DELETE w", ids=wordings["id"].to_list())
    _drop_stand_ins(tx, wordings["target"])
    taken = records.filter(is_taken).join(stored.select(*PAIR, "streamed"), on=PAIR)
    # A wording whose reposts were all deleted stays too, as a row without a user.
    taken = wordings.join(taken, left_on="id", right_on="wording", how="left")
    streamed = pl.col("streamed").fill_null(False)
    return taken.select("at", "record", "client", "author_id", "text", streamed, user_id="src")


def put_back(tx: Transaction, reposts: pl.DataFrame) -> None:
    if reposts.height:
        _write(tx, reposts)


def _write(tx: Transaction, reposts: pl.DataFrame) -> None:
    """Write reposts, each of which is `streamed` or not."""
    apply_notices(tx, reposts.select(id="record", user_id="user_id"))
    tx.resolve("User", reposts["user_id"].drop_nulls())
    authors = tx.resolve("User", reposts["author_id"].drop_nulls())["key"]
    reposts = with_wording(reposts.remove(~pl.col("author_id").is_in(authors.implode())))
    reposts = reposts.remove(pl.col("wording").is_in(_barred(tx, distinct_wordings(reposts))))

    wordings = distinct_wordings(reposts)
    if wordings.is_empty():
        return
    known = _wordings(tx, "id", wordings["id"])
    settled = _settle(tx, wordings.join(known, on="id", how="anti"))
    chosen = (
        pl.concat([known, settled]).unique("id", keep="last").select(wording="id", dst="target")
    )
    records = reposts.drop_nulls("user_id").join(chosen, on="wording").rename({"user_id": "src"})
    first = len(tx.effects.added)
    for (streamed,), part in records.group_by("streamed"):
        with tx.as_streamed(streamed):
            write_edges(tx, "RETWEETED", part)
    for kind, pairs in tx.effects.added[first:]:
        if kind == "RETWEETED":
            new = records.join(pairs, on=PAIR, how="semi").select("src", "author_id", "text")
            tx.effects.added.append(("reposts", new))


def _barred(tx: Transaction, wordings: pl.DataFrame) -> list[str]:
    """The ids of the wordings that were deleted, under their author's id or one of the handles."""
    if not tx.has["Tombstone"]:
        return []
    aliases = handle_aliases(tx, wordings["author_id"].drop_nulls().unique().to_list())
    by_handle = wordings.join(aliases, on="author_id").with_columns(author_id="alias")
    names = with_wording(pl.concat([wordings, by_handle.drop("alias")]))
    barred = tx.deleted("record", names["wording"])
    return names.filter(pl.col("wording").is_in(list(barred)))["id"].to_list()


def _settle(tx: Transaction, wordings: pl.DataFrame) -> pl.DataFrame:
    """Give these wordings, and the stored ones that open alike, their right `target`."""
    if wordings.is_empty():
        return pl.DataFrame(schema=_WORDINGS)
    wordings = with_forms(wordings.select("id", "author_id", "text"))
    stored = _wordings(tx, "opening", wordings["opening"]).join(
        wordings, on=["author_id", "opening"], how="semi", nulls_equal=True
    )
    wordings = pl.concat(part.select("id", "author_id", "text") for part in (stored, wordings))
    wordings = wordings.unique("id")
    settled = targets(wordings, _candidates(tx, with_forms(wordings)))

    changed = settled.join(stored, on=["id", "target"], how="anti")
    query = """
        UNWIND $rows AS row MERGE (w:Wording {id: row[0]})
        SET w.author_id = row[1], w.text = row[2], w.opening = row[3], w.target = row[4]
    """
    tx.single(query, rows=changed.rows())
    tx.has["Wording"] = True
    _write_stand_ins(tx, changed)
    if former := stored.join(changed, on="id", how="semi")["target"].unique().to_list():
        moves = dict(changed.select("id", "target").iter_rows())
        target = pl.col("wording").replace_strict(moves, default=pl.col("dst"))
        redirect(tx, "RETWEETED", read_edges(tx, "RETWEETED", "dst", former), dst=target)
        _drop_stand_ins(tx, pl.Series(former))
    return settled


def _candidates(tx: Transaction, wordings: pl.DataFrame) -> pl.DataFrame:
    """The stored posts that may match one of these wordings, which have their forms."""

    def sources() -> Iterator[pl.DataFrame]:
        match = "UNWIND $ids AS id MATCH (u:User {id: id})-[:POSTED]->(t)"
        yield _posts(tx, match, ids=wordings["author_id"].drop_nulls().unique().to_list())
        # Texts have no index, since that would slow every load.
        distinctive = wordings.filter(pl.col("words").str.len_chars() >= DISTINCTIVE)
        span = f"{by_ids('(n)', 'n')} WITH n SKIP 0"
        if distinctive["author_id"].has_nulls():
            label = "Tweet"
            match = f"{span} WHERE n:Tweet WITH n AS t OPTIONAL MATCH (u)-[:POSTED]->(t)"
        elif distinctive.filter(is_handle("author_id")).height:
            label = "User"
            match = f"{span} WHERE n:User AND n.handle IS NULL WITH n AS u MATCH (u)-[:POSTED]->(t)"
        else:
            return
        last = tx.single(f"MATCH (n:{label}) RETURN coalesce(max(id(n)), -1)")[0]
        for first in range(0, last + 1, STEP):
            yield _posts(tx, match, first=first, last=min(first + STEP - 1, last))

    alike = (with_forms(posts).join(wordings, on="opening", how="semi") for posts in sources())
    return pl.concat(alike).select(_POSTS.names())


def _posts(tx: Transaction, match: str, **parameters: int | list[str]) -> pl.DataFrame:
    """The tweets `t` of `match`, with their authors `u`, that could be an original."""
    query = f"""
        {match} WITH t, u WHERE t.text IS :: STRING NOT NULL AND NOT t.id STARTS WITH '{STAND_IN}'
        RETURN collect([
            t.id, u.id, t.text, {millis("t.created_at")},
            CASE WHEN u IS NOT NULL THEN u.handle IS NOT NULL END
        ])
    """
    return pl.DataFrame(tx.single(query, **parameters)[0], _POSTS, orient="row")


def _wordings(tx: Transaction, key: str, values: pl.Series) -> pl.DataFrame:
    """The stored wordings whose property `key` has one of `values`."""
    query = f"""
        UNWIND $values AS value MATCH (w:Wording {{{key}: value}})
        RETURN collect([{", ".join(f"w.{name}" for name in _WORDINGS)}])
    """
    stored = tx.single(query, values=values.unique().to_list())[0]
    return pl.DataFrame(stored, _WORDINGS, orient="row")


def _write_stand_ins(tx: Transaction, wordings: pl.DataFrame) -> None:
    batch = stand_ins(wordings)
    if (tweets := rows.table(batch, "tweets")).is_empty():
        return
    write_nodes(tx, "Tweet", rows.observed_tweets(tweets))
    write_edges(tx, "POSTED", tweets.select(src="author_id", dst="id").drop_nulls())
    write_edges(tx, "TAGGED", rows.casefolded_pairs(batch.table("tags"), "tweet_id", "tag"))
    write_links(tx, batch.table("links"))
    write_handle_mentions(tx, rows.handle_mentions(batch.table("mentions")))


def _drop_stand_ins(tx: Transaction, tweets: pl.Series) -> None:
    """Delete those of these tweets that are stand-ins which nothing leads to any more."""
    query = f"""
        UNWIND $ids AS id MATCH (t:Tweet {{id: id}}) WHERE id STARTS WITH '{STAND_IN}'
            AND NOT EXISTS {{ (:Wording {{target: id}}) }} AND NOT EXISTS {{ (t)<-[:RETWEETED]-() }}
        RETURN collect(id)
    """
    if unused := tx.single(query, ids=tweets.unique().to_list())[0]:
        drop_nodes(tx, [], unused)
