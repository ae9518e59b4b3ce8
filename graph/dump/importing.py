"""Restore a large dump through Neo4j's offline importer. Bolt writes what its CSV cannot carry."""

import re
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from graph.core.columns import as_column
from graph.core.db import Database
from graph.dump import parts, writing
from graph.dump.parts import Chunk, Group
from graph.ingest.offline import Server, bookkeeping, try_replace
from graph.ingest.offline.csv_files import CsvFiles, NotImportable

# Nodes and edges. With fewer, restarting Neo4j costs more than the importer saves.
IMPORT_ROWS = 1_000_000
_TYPES = {str: pl.String(), int: pl.Int64(), float: pl.Float64(), bool: pl.Boolean()}


def try_import(
    db: Database,
    server: Server,
    dump: Iterable[list[Group]],
    last_id: int,
    job: str,
    report: Callable[[str], None],
) -> bool:
    """As `write_parts` does when restoring. If it returns False, the graph is unchanged."""
    with server.scratch_folder() as folder:
        if folder is None or bookkeeping.has_other_indexes(db):
            return False
        files, new_ids = CsvFiles(folder / "csv"), writing.id_map(last_id, folder)
        left: list[Path] = []
        edges = 0
        for number, part in enumerate(dump):
            report("Preparing the import")
            refused = []
            for chunk in parts.chunks(part):
                try:
                    edges += _add(files, chunk, new_ids)
                except NotImportable:
                    refused += chunk.groups
            left.append(folder / f"left-{number}")
            left[-1].write_bytes(parts.encode(refused))
        if not try_replace(db, server, files, job, report, writing.SPARED):
            return False
        report("Restoring the rest of the graph")
        rest = (parts.decode(path.read_bytes()) for path in left)
        writing.write_parts(db, rest, new_ids, lambda rows: None, restoring=True, edges=edges)
    return True


def _add(files: CsvFiles, chunk: Chunk, new_ids: np.ndarray) -> int:
    """Write the chunk for the importer and return its number of edges, or else raise."""
    label, *others = chunk.labels or [""]
    if others or label in ("Job", *writing.SPARED) or not re.fullmatch(r"\w+", label):
        raise NotImportable
    columns = chunk.columns()
    times = [key for key, kind in columns if kind == "ZONED DATETIME"]
    plain = {key for key, kind in columns if not kind}
    if len({*times, *plain}) < len(columns):
        raise NotImportable
    rows = pl.DataFrame([_typed(values).alias(key) for (key, _), values in columns.items()])
    if chunk.of == "nodes":
        if not rows.width:  # Such a frame has no rows either.
            raise NotImportable
        new_ids[chunk.ids] = files.add_nodes(label, rows, times).to_numpy() + 1
        return 0
    src, dst = writing.new_ends(chunk, new_ids)
    if min(src.min(), dst.min()) < 0 or {"src", "dst"} & set(rows.columns):
        raise NotImportable
    files.add_edges(label, pl.DataFrame({"src": src, "dst": dst}).hstack([*rows]), times)
    return len(src)


def _typed(values: list[Any]) -> pl.Series:
    """A column of values that all have one type. Polars would make 1.0 of a 1 among floats."""
    kinds = set(map(type, values)) - {type(None)}
    if is_list := kinds == {list}:
        kinds = set(map(type, chain.from_iterable(filter(None, values))))
    if len(kinds) != 1 or not (dtype := _TYPES.get(kinds.pop())):
        raise NotImportable
    return as_column(values, pl.List(dtype) if is_list else dtype)
