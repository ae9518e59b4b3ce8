"""Each kind of export, from the graph to a draft file. Each returns what it wrote, in counts."""

import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict, cast

import polars as pl

from graph.core.db import Database
from graph.query.export.input_tables import TABLES, table_frames
from graph.query.export.privacy import Privacy
from graph.query.export.query_network import QueryNetwork
from graph.query.export.query_table import Query
from graph.query.export.user_network import UserNetwork
from graph.snapshot.cache import SnapshotCache
from graph.snapshot.network_request import NetworkRequest
from graph.snapshot.part import Part
from graph.snapshot.slice import Filters, Slice
from ml.analyses.communities.measures import measure
from ml.link.task import PairRequest
from workers.export.csv_file import write_csv
from workers.export.files import Spool
from workers.export.xml_files import write_gexf, write_graphml
from workers.learning.plans import plan_for
lazy from ml.link.gnn.bundle import write_bundle

type Frames = Iterable[pl.DataFrame]
_DRAWINGS = {"gexf": write_gexf, "graphml": write_graphml}


class ExportResult(TypedDict, total=False):
    """What an export wrote: `rows` for a table, and `nodes` and `edges` for a graph.

    A zip has the rows of each of its `tables`, and a subgraph for PyG those of its `splits`. A
    network between users has the fields from `network` to `left_out`, as in `analyze network`.
    """

    slice: Filters
    network: str
    directed: bool
    users: int
    weight: int | float
    left_out: dict[str, int]
    rows: int
    tables: dict[str, int]
    nodes: int
    edges: int
    splits: dict[str, int]
    notes: list[str]


@dataclass(frozen=True)
class Export:
    """Writes one export to `draft`. `format` is a file extension that suits the kind of export."""

    db: Database
    draft: Path
    format: str
    privacy: Privacy
    spreadsheet: bool
    report: Callable[[str], None]

    def network(
        self, request: NetworkRequest, seed: int = 0, resolution: float = 1
    ) -> ExportResult:
        """A drawing has its own PageRank and communities, whatever was written back."""
        snapshot = SnapshotCache(self.db).catch_up(self.report)
        network = request.build(self.db, snapshot)
        facts, frames = network.facts(), UserNetwork(self.db, snapshot, network, self.privacy)
        # By `kind`, `load` knows that these are not follows, and Gephi keeps two networks apart.
        parts = frames.edges(dated=self.format == "gexf")
        edges = (part.with_columns(kind=pl.lit(network.kind)) for part in parts)
        if self.format in _DRAWINGS:
            self.report("Finding PageRank and communities")
            nodes = frames.nodes(measure(network, seed, resolution)[0])
            return {**facts, **self._drawing(nodes, edges, network.directed)}
        return {**facts, **self._table(edges)}

    def query(self, query: Query) -> ExportResult:
        reordered = self.privacy.reordered
        if self.format in _DRAWINGS:
            network = QueryNetwork(query)
            return self._drawing(reordered(network.nodes()), reordered(network.edges()), True)
        return self._table(reordered(query.rows()))

    def table(self, name: str, request: Slice | None = None) -> ExportResult:
        return self._table(table_frames(self.db, name, self.privacy, self._part(request)))

    def all_tables(self, request: Slice | None = None) -> ExportResult:
        rows, part = {}, self._part(request)
        with zipfile.ZipFile(self.draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name in TABLES:
                frames = self._spool(table_frames(self.db, name, self.privacy, part), name)
                if name == "ties" and not frames.rows:
                    continue
                rows[name] = frames.rows
                with archive.open(f"{name}.csv", "w", force_zip64=True) as file:
                    write_csv(frames, file, spreadsheet=self.spreadsheet)
        return {"rows": sum(rows.values()), "tables": rows}

    def subgraph(self, request: PairRequest) -> ExportResult:
        snapshot = SnapshotCache(self.db).catch_up(self.report)
        self.report("Cutting the subgraph and its rows")
        plan = plan_for(self.db, snapshot, request.model_dump())
        # safetensors puts a file that only its owner can read in the draft's place.
        self.draft.touch()
        usual_mode = self.draft.stat().st_mode
        counts = write_bundle(self.db, snapshot, plan, self.privacy, self.draft)
        self.draft.chmod(usual_mode)
        return cast(ExportResult, counts)

    def _part(self, request: Slice | None) -> Part | None:
        """None for the whole graph, whose tables need no snapshot."""
        if not (request and request.filters()):
            return None
        return Part.of(SnapshotCache(self.db).catch_up(self.report), request, self.db)

    def _drawing(self, node_rows: Frames, edge_rows: Frames, directed: bool) -> ExportResult:
        edges = self._spool(edge_rows, "edges")
        nodes = self._spool(node_rows, "nodes")
        self.report("Writing the file")
        with self.draft.open("wb") as file:
            _DRAWINGS[self.format](nodes, edges, file, directed=directed)
        return {"nodes": nodes.rows, "edges": edges.rows}

    def _table(self, frames: Frames) -> ExportResult:
        rows = self._spool(frames, "rows")
        self.report("Writing the file")
        with self.draft.open("wb") as file:
            if self.format == "parquet":
                rows.scan().sink_parquet(file)
            else:
                write_csv(rows, file, spreadsheet=self.spreadsheet)
        return {"rows": rows.rows}

    def _spool(self, frames: Frames, what: str) -> Spool:
        def report_rows(rows: int) -> None:
            self.report(
                f"Reading {what}" + (f": over {rows // 10**6:,} million" if rows > 10**6 else "")
            )

        report_rows(0)
        return Spool(frames, self.draft.parent, report_rows)
