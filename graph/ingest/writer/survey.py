"""Write many edges in slices, having asked once which of them are new.

Listing a target's few neighbours is far quicker than looking for each pair in each slice.
"""

import polars as pl

from graph.core.schema import ENDS, KEYS
from graph.ingest.writer.edges import write_edges
from graph.ingest.writer.notices import apply_waiting
from graph.ingest.writer.records import PAIR
from graph.ingest.writer.transaction import Transaction

# Listing this many neighbours takes as long as looking for one pair.
NEIGHBOURS_A_PAIR = 8


class Survey:
    """Its `rows` are to be given to `write` in order. What it knows lasts until another writes."""

    def __init__(self, edge_type: str, rows: pl.DataFrame) -> None:
        self.edge_type = edge_type
        # Sorted by the end with more nodes, most nodes are looked up and written only once.
        self.rows = rows.sort(max(PAIR, key=lambda end: rows[end].n_unique())).with_row_index()
        self._new: pl.Series | None = None
        self._next: tuple[str, int] | None = None

    def write(self, tx: Transaction, rows: pl.DataFrame) -> None:
        first = rows["index"][0]
        if first == 0 and rows.height < self.rows.height:
            self._new = self._survey(tx)
        elif self._next != (tx.turn.previous, first):
            self._new = None
        self._next = (tx.turn.own, first + rows.height)
        new = None if self._new is None else rows.filter(self._new.slice(first, rows.height))
        if "record" in rows.columns:
            apply_waiting(tx, rows.select(id="record", user_id="src"))
        write_edges(tx, self.edge_type, rows, new)

    def _survey(self, tx: Transaction) -> pl.Series:
        """For each row, whether it is sure that neither the graph nor another row has its pair."""
        src, dst = ENDS[self.edge_type]
        asked = self.rows["dst"].value_counts().sort("dst")
        query = f"""
            UNWIND range(0, size($keys) - 1) AS i MATCH (b:{dst} {{{KEYS[dst]}: $keys[i]}})
            WITH i, b, COUNT {{ (b)<-[:{self.edge_type}]-() }} AS degree WHERE degree > 0
            RETURN collect(i), collect(CASE WHEN degree > $counts[i] * {NEIGHBOURS_A_PAIR} THEN []
                ELSE [(b)<-[:{self.edge_type}]-(a) | toStringOrNull(a.{KEYS[src]})] END)
        """
        places, sources = tx.one(
            query, keys=asked["dst"].to_list(), counts=asked["count"].to_list()
        )
        found = pl.DataFrame(
            {
                "dst": asked["dst"].gather(places),
                "src": pl.Series(sources, dtype=pl.List(pl.String)),
            }
        )
        unlisted = found.filter(pl.col("src").list.len() == 0)["dst"]
        held = self.rows.join(found.explode("src"), on=PAIR, how="semi")["index"]
        return self.rows.select(
            pl.struct(PAIR).is_unique()
            & ~pl.col("dst").is_in(unlisted.implode())
            & ~pl.col("index").is_in(held.implode())
        ).to_series()
