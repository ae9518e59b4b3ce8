"""Merge a stored user who was known only by handle into the real one; see `identity`."""

import polars as pl

from graph.core.schema import ENDS
from graph.ingest import labels
from graph.ingest.batch import SCHEMAS
from graph.ingest.fields import as_observations
from graph.ingest.writer.deletes import drop_nodes
from graph.ingest.writer.edges import read_edges, redirect
from graph.ingest.writer.identity import aliases_of
from graph.ingest.writer.nodes import read_nodes, write_labels
from graph.ingest.writer.notices import apply_notices
from graph.ingest.writer.records import PAIR
from graph.ingest.writer.reposts import match_posts, put_back, take_back
from graph.ingest.writer.ties import move_ties
from graph.ingest.writer.transaction import DELETED, Transaction
from graph.ingest.writer.users import holders_of, write_users

_NO_PROFILES = pl.DataFrame(schema={"screen_name": pl.String})


def stored_authorships(tx: Transaction, tweets: pl.DataFrame) -> pl.DataFrame:
    """The `id` and `author_id` of those of the tweets (`id`) whose author the graph knows."""
    posted = read_edges(tx, "POSTED", "dst", tweets["id"].to_list())
    return posted.select(id="dst", author_id="src")


def merge_users(tx: Transaction, handles: pl.DataFrame) -> dict[str, str]:
    """Find the real id of each `handle`, merge its stored user, and return the aliases.

    A barred handle has no alias, as its rows may be those of the forgotten account.
    """
    aliases = aliases_of(holders_of(tx, handles["handle"].to_list()))
    nodes = tx.find("User", aliases)
    aliases = {alias: user for alias, user in aliases.items() if nodes[alias] != DELETED}
    tx.effects.aliases |= aliases
    stored = {alias: user for alias, user in aliases.items() if nodes[alias] >= 0}
    if stored:
        _move_profiles(tx, stored, [nodes[alias] for alias in stored])
        taken = take_back(tx, list(stored))
        moved = _move_edges(tx, stored)
        move_ties(tx, stored)
        drop_nodes(tx, list(stored), [])
        _follow_up(tx, moved)
        put_back(tx, taken.with_columns(pl.col("user_id", "author_id").replace(stored)))
    return aliases


def credit_posts(tx: Transaction, shared: pl.DataFrame) -> None:
    """Give `identity.shared_posts` to their real author, where their handle stays a user."""
    shared = shared.join(
        stored_authorships(tx, shared.select("id").unique()),
        left_on=["id", "alias"],
        right_on=["id", "author_id"],
    )
    nodes = tx.find("User", shared["author_id"])
    authors = {id: user for id, user in shared.select("id", "author_id").rows() if nodes[user] >= 0}
    if not authors:
        return
    moved = {}
    for edge_type, post in (("POSTED", "dst"), ("REPLIED", "record"), ("QUOTED", "record")):
        stored = read_edges(tx, edge_type, "src", shared["alias"].unique().to_list())
        author = pl.col(post).replace_strict(authors, default=pl.col("src"))
        moved[edge_type] = redirect(tx, edge_type, stored, src=author)
    _follow_up(tx, moved)


def _move_profiles(tx: Transaction, aliases: dict[str, str], nodes: list[int]) -> None:
    """Merge the fields of these nodes into their real users, whose own labels stay."""
    profiles = read_nodes(tx, nodes)
    for streamed in (False, True):
        observations = [
            observation | {"id": aliases[profile["id"]]}
            for profile in profiles
            if ("streamed" in profile) == streamed
            for observation in as_observations("User", profile)
        ]
        if observations:
            rows = pl.DataFrame(observations, infer_schema_length=None)
            with tx.as_streamed(streamed):
                write_users(tx, pl.concat([rows, _NO_PROFILES], how="diagonal"))

    if labelled := [profile for profile in profiles if labels.as_rows(profile)]:
        real = tx.find("User", (aliases[profile["id"]] for profile in labelled)).values()
        given = [
            row | {"user_id": aliases.get(user["id"], user["id"])}
            for user in (*labelled, *read_nodes(tx, [node for node in real if node >= 0]))
            for row in labels.as_rows(user)
        ]
        write_labels(tx, pl.DataFrame(given, {**SCHEMAS["labels"], "labelled_at": pl.Int64}))


def _move_edges(tx: Transaction, aliases: dict[str, str]) -> dict[str, pl.DataFrame]:
    """Move every edge of these users, and return the moved records by the edges' type."""
    moved = {}
    for edge_type, kinds in ENDS.items():
        if ends := [end for end, label in zip(PAIR, kinds, strict=True) if label == "User"]:
            stored = pl.concat(read_edges(tx, edge_type, end, list(aliases)) for end in ends)
            new_ends = {end: pl.col(end).replace(aliases) for end in ends}
            moved[edge_type] = redirect(tx, edge_type, stored.unique("edge"), **new_ends)
    return moved


def _follow_up(tx: Transaction, moved: dict[str, pl.DataFrame]) -> None:
    """Apply the delete notices, and match the reposts, that waited for these records' owners."""
    posts = moved["POSTED"].select(id="dst", user_id="src")
    records = (rows.select(id="record", user_id="src") for rows in moved.values())
    apply_notices(tx, pl.concat([posts, *records]))
    match_posts(tx, posts)
