"""Keep a forgotten account from coming back under its handle, or a forgotten handle under its id.

Deleting a user bars `@handle` for each handle that they held (see `deletes`), which leaves other
holders alone. Deleting `@handle` itself also bars whoever proves to hold it, with a tombstone of
the kind "holder".
"""

import polars as pl

from graph.ingest.writer.deletes import delete, mark
from graph.ingest.writer.identity import aliases_of, is_handle
from graph.ingest.writer.rows import casefolded_pairs
from graph.ingest.writer.transaction import DELETED, Transaction, ids_by_hash
from graph.ingest.writer.users import holders_of


def delete_holders(tx: Transaction, deletes: pl.DataFrame, max_edges: int | None) -> bool:
    """Delete the real users whom these deletes name by handle. Call it until it returns True.

    A handle that several ids have held names none of them.
    """
    handles = deletes["id"].str.slice(1).unique()
    holdings = holders_of(tx, handles.to_list()).remove(is_handle("src"))
    shared = holdings.filter(pl.col("dst").is_duplicated())["dst"]
    mark(tx, "Tombstone", ids_by_hash("holder", set(handles) - set(shared)))
    return delete(tx, _deletes(list(aliases_of(holdings).values())), max_edges)


def bar_by_handle(tx: Transaction, may_delete: bool, users: pl.DataFrame) -> None:
    """Bar the ids and handles that arriving profiles show to be those of a forgotten account.

    Unless the write `may_delete`, only those that the graph lacks are barred.
    """
    if not users["screen_name"].count() or not tx.has["Tombstone"]:
        return
    holdings = casefolded_pairs(users, "id", "screen_name").unique()

    def bar(ids: pl.Series) -> None:
        nodes = tx.find("User", ids)
        alive = [id for id, node in nodes.items() if node != DELETED and (may_delete or node < 0)]
        delete(tx, _deletes(alive), max_edges=None)

    by_hash = ids_by_hash("holder", holdings["dst"])
    handles = [by_hash[hashed] for hashed in tx.marked("Tombstone", by_hash)]
    bar(holdings.filter(pl.col("dst").is_in(handles))["src"])
    forgotten = [id for id, node in tx.find("User", holdings["src"]).items() if node == DELETED]
    bar("@" + holdings.filter(pl.col("src").is_in(forgotten))["dst"])


def _deletes(users: list[str]) -> pl.DataFrame:
    nothing = pl.lit(None, pl.String)
    rows = pl.Series("id", users, pl.String).to_frame()
    return rows.with_columns(kind=pl.lit("user"), user_id=nothing, was=nothing)
