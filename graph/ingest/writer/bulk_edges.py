"""Write many edges over several transactions, after finding out once which pairs are new.

Listing a target's few neighbours is far quicker than looking for each pair in each transaction.
"""

import polars as pl

from graph.core.schema import ENDS, KEYS
from graph.ingest.writer.edges import write_edges
from graph.ingest.writer.notices import apply_notices
from graph.ingest.writer.records import PAIR
from graph.ingest.writer.transaction import Transaction

# Listing this many neighbours takes as long as looking for one pair.
NEIGHBOURS_PER_PAIR = 8


class BulkEdgeWriter:
    """Give `write` the consecutive slices of `rows`.

    What it has learnt about new pairs is dropped as soon as another writer commits.
    """

    def __init__(self, edge_type: str, rows: pl.DataFrame) -> None:
        self.edge_type = edge_type
        # Sorted by the end with more nodes, most nodes are looked up and written only once.
        self.rows = rows.sort(max(PAIR, key=lambda end: rows[end].n_unique())).with_row_index()
        self._is_new: pl.Series | None = None
        # The last slice's lock holder, and the next slice's first row.
        self._expected: tuple[str, int] | None = None

    def write(self, tx: Transaction, rows: pl.DataFrame) -> None:
        first = rows["index"][0]
        if first == 0 and rows.height < self.rows.height:
            self._is_new = self._find_new(tx)
        elif self._expected != (tx.lock_holders.previous, first):
            self._is_new = None
        self._expected = (tx.lock_holders.current, first + rows.height)
        new = None if self._is_new is None else rows.filter(self._is_new.slice(first, rows.height))
        if "record" in rows.columns:
            apply_notices(tx, rows.select(id="record", user_id="src"))
        write_edges(tx, self.edge_type, rows, new)

    def _find_new(self, tx: Transaction) -> pl.Series:
        """For each row, whether it is sure that neither the graph nor another row has its pair."""
        src, dst = ENDS[self.edge_type]
        targets = self.rows["dst"].value_counts().sort("dst")
        query = f"""
            UNWIND range(0, size($keys) - 1) AS i MATCH (b:{dst} {{{KEYS[dst]}: $keys[i]}})
            WITH i, b, COUNT {{ (b)<-[:{self.edge_type}]-() }} AS degree WHERE degree > 0
            RETURN collect(i), collect(CASE WHEN degree > $counts[i] * {NEIGHBOURS_PER_PAIR} THEN []
                ELSE [(b)<-[:{self.edge_type}]-(a) | toStringOrNull(a.{KEYS[src]})] END)
        """
        positions, sources = tx.single(
            query, keys=targets["dst"].to_list(), counts=targets["count"].to_list()
        )
        neighbours = pl.DataFrame(
            {
                "dst": targets["dst"].gather(positions),
                "src": pl.Series(sources, dtype=pl.List(pl.String)),
            }
        )
        unlisted = neighbours.filter(pl.col("src").list.len() == 0)["dst"]
        existing = self.rows.join(neighbours.explode("src"), on=PAIR, how="semi")["index"]
        return self.rows.select(
            pl.struct(PAIR).is_unique()
            & ~pl.col("dst").is_in(unlisted.implode())
            & ~pl.col("index").is_in(existing.implode())
        ).to_series()
