"""The posts of some sources, for a slice."""

import polars as pl

from graph.core.db import Database
from graph.core.lookups import collect
from graph.ingest.sources import batches, catalogue
from graph.ingest.sources.batches import TWEET_COLUMNS
from graph.ingest.sources.handles import holdings, outline
from graph.ingest.writer.identity import aliases_of
from graph.ingest.writer.wordings import with_wording
from graph.state.store import Store


def posts_of(db: Database, store: Store, names: list[str]) -> pl.Series:
    """The ids of the tweets that the sources with these names or ids hold or refer to."""
    folders, files = {catalogue.find(db, name).folder for name in names}, batches.files(store)
    own = [file for file in files if file.folder in folders]
    tables = ((t, batches.gathered(own, t, *columns)) for t, columns in TWEET_COLUMNS.items())
    ids = batches.named(tables, "tweet")
    if (reposts := batches.gathered(own, "reposts", "author_id", "text")).is_empty():
        return ids
    aliases = aliases_of(holdings(outline(files)))
    wordings = with_wording(reposts.with_columns(pl.col("author_id").replace(aliases)))["wording"]
    query = "UNWIND $keys AS id MATCH (w:Wording {id: id}) RETURN collect(w.target)"
    return pl.concat([ids, pl.Series(collect(db, query, wordings.to_list()), dtype=pl.String)])
