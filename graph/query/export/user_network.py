"""A network between users, as frames of nodes and of edges."""

from collections.abc import Iterator

import polars as pl

from graph.core.db import Database
from graph.ingest.batch import TIME
from graph.query.export.anonymity import anonymous
from graph.query.export.columns import column
from graph.query.export.input_tables import coarse_profiles
from graph.query.export.privacy import Privacy
from graph.snapshot.files import Snapshot
from graph.snapshot.user_graph import Network

NODE_ROWS = 50_000
EDGE_ROWS = 200_000
_ATTRIBUTES = (
    *("screen_name", "name", "followers_count", "following_count", "verified"),
    *("label", "bot_score"),
)
_USERS = f"""
    UNWIND $ids AS id OPTIONAL MATCH (u:User {{id: id}})
    RETURN collect([{", ".join(f"u.{name}" for name in _ATTRIBUTES)}])
"""


class UserNetwork:
    """Nodes and edges come in the order of the ids shown, so pseudonyms hide the real order."""

    def __init__(
        self, db: Database, snapshot: Snapshot, network: Network, privacy: Privacy
    ) -> None:
        self.db, self.network, self.privacy = db, network, privacy
        self.real = snapshot.user_ids.gather(network.users)
        self.shown = privacy.ids(self.real)

    def nodes(self, measures: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """`measures` has further attributes, in a row for each of the network's users."""
        users = pl.DataFrame({"id": self.shown, "real": self.real}).hstack(measures).sort("id")
        if self.privacy.coarsens:
            traits = coarse_profiles(self.db, self.privacy, users["id"])
            # A network may hold only some of a cohort.
            users = users.hstack(anonymous(traits.select(n for n in _ATTRIBUTES if n in traits)))
        for part in users.iter_slices(NODE_ROWS):
            rows = self.db.value(_USERS, ids=part["real"].to_list())
            values = pl.DataFrame(
                list(map(column, _ATTRIBUTES, zip(*rows, strict=True), strict=True))
            )
            yield labelled(part["id"], self.privacy.frame(values)).hstack(part[:, 2:].get_columns())

    def edges(self, *, dated: bool = False) -> Iterator[pl.DataFrame]:
        """With `dated`, they have their `start` and `end` if times may be shown."""
        period = (pl.col("start", "end") + self.privacy.offset).cast(TIME)
        times = [period] if dated and not self.privacy.ids_only else []
        edges, rank = self.network.edges, self.shown.rank("ordinal")
        if self.privacy.pseudonymize:
            if not self.network.directed:  # The smaller real id comes first.
                swap = rank.gather(edges["src"]) > rank.gather(edges["dst"])
                edges = edges.with_columns(
                    src=pl.when(swap).then("dst").otherwise("src"),
                    dst=pl.when(swap).then("src").otherwise("dst"),
                )
            edges = edges.sort(pl.lit(rank).gather(pl.col(end)) for end in ("src", "dst"))
        for part in edges.iter_slices(EDGE_ROWS):
            source, target = (self.shown.gather(part[end]) for end in ("src", "dst"))
            yield part.select(source.alias("source"), target.alias("target"), "weight", *times)


def labelled(ids: pl.Series, values: pl.DataFrame) -> pl.DataFrame:
    """Nodes as `id`, the `label` to draw and `values`, whose own `label` becomes `bot_label`."""
    values = values.drop("id", strict=False).rename({"label": "bot_label"}, strict=False)
    captions = [values[name].cast(pl.String) for name in ("screen_name", "tag") if name in values]
    return ids.to_frame("id").with_columns(pl.coalesce(*captions, "id").alias("label"), *values)
