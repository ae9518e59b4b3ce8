"""A delete notice that names an author counts only once the graph shows that author to be right.

Until then it waits as a `Notice` node, so a post and its notice may arrive in either order.
"""

import polars as pl

from graph.core.schema import TIMED_EDGES
from graph.ingest.writer.deletes import delete, delete_records, mark
from graph.ingest.writer.transaction import Transaction, deletion_hash

# A Bluesky address holds its author, and needs no other proof.
IS_OWN_ADDRESS = pl.col("id").str.starts_with("at://" + pl.col("user_id") + "/")
_CLAIMS = pl.Schema({"id": pl.String, "user_id": pl.String})


def delete_if_owned(tx: Transaction, deletes: pl.DataFrame, max_edges: int | None) -> bool:
    """As `delete`, but a row with a `user_id` counts only if that user owns the record."""
    is_claim = (pl.col("kind") == "record") & pl.col("user_id").is_not_null()
    proven = deletes.filter(is_claim & IS_OWN_ADDRESS)
    if (unproven := deletes.filter(is_claim & ~IS_OWN_ADDRESS)).height:
        mark(tx, "Notice", dict(zip(claim_hashes(unproven), unproven["id"], strict=True)))
        owned = unproven.join(_stored_owners(tx, unproven), on=_CLAIMS.names(), how="semi")
        proven = pl.concat([proven, owned])
    return delete(
        tx, pl.concat([deletes.filter(~is_claim), _without_other_authors(tx, proven)]), max_edges
    )


def apply_notices(tx: Transaction, records: pl.DataFrame) -> None:
    """Delete those of the arriving records (`id`, `user_id`) that a notice is waiting for."""
    records = records.drop_nulls().filter(~IS_OWN_ADDRESS)
    if records.height and tx.has["Notice"]:
        hashes = claim_hashes(records)
        if waiting := tx.marked("Notice", hashes):
            noticed = records.filter(pl.Series(hashes).is_in(waiting))
            delete_records(tx, _without_other_authors(tx, noticed))


def claim_hashes(claims: pl.DataFrame) -> list[str]:
    """The hash of each claim (`id`, `user_id`) that a user owns a record."""
    pairs = claims.select(_CLAIMS.names()).iter_rows()
    return [deletion_hash("claim", f"{len(user)}:{user}{record}") for record, user in pairs]


def _stored_owners(tx: Transaction, claims: pl.DataFrame) -> pl.DataFrame:
    """The `id` and `user_id` of those claimed posts and edges' records that the graph has."""
    query = f"""
        CALL () {{
            UNWIND keys($ids) AS id MATCH (u)-[:POSTED]->(:Tweet {{id: id}}) RETURN id, u
            UNION UNWIND $users AS user MATCH (u:User {{id: user}})-[r:{"|".join(TIMED_EDGES)}]->()
            UNWIND r.records AS id WITH id, u WHERE $ids[id] RETURN id, u
        }}
        RETURN collect([id, u.id])
    """
    ids, users = dict.fromkeys(claims["id"], True), claims["user_id"].unique().to_list()
    return pl.DataFrame(tx.single(query, ids=ids, users=users)[0], _CLAIMS, orient="row")


def _without_other_authors(tx: Transaction, claims: pl.DataFrame) -> pl.DataFrame:
    """The claims, less those to a post that the graph knows to be somebody else's."""
    if claims.is_empty():
        return claims
    query = """
        UNWIND $claims AS claim MATCH (u)-[:POSTED]->(:Tweet {id: claim[0]})
        WHERE u.id <> claim[1] RETURN collect(claim)
    """
    disputed = tx.single(query, claims=claims.select(_CLAIMS.names()).rows())[0]
    return claims.join(
        pl.DataFrame(disputed, _CLAIMS, orient="row"), on=_CLAIMS.names(), how="anti"
    )
