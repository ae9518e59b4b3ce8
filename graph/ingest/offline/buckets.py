"""Partition rows on disk by the hash of a key, so that one key's rows can be read together."""

import io
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from graph.ingest.batch import filled

BUCKETS = 256
# About how much is read back at a time.
PART_BYTES = 48 << 20


class Buckets:
    def __init__(self, file: Path, key: str, count: int = BUCKETS) -> None:
        self.file, self.key, self.count = file, key, count
        # For each bucket, the offset and size in bytes of each of its pieces in the file.
        self._pieces: list[list[tuple[int, int]]] = [[] for _ in range(count)]

    def add(self, rows: pl.DataFrame) -> None:
        rows = rows.select(filled(rows))
        if rows.is_empty():
            return
        rows = rows.with_columns(_bucket=pl.col(self.key).hash() % self.count)
        pieces = rows.partition_by("_bucket", as_dict=True, include_key=False)
        with self.file.open("ab") as file:
            for (bucket,), piece in pieces.items():
                # The oldest Arrow layout stores only this piece's strings, not those of all `rows`.
                data = piece.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
                self._pieces[bucket].append((file.tell(), file.write(data)))

    def parts(self) -> Iterator[pl.DataFrame]:
        """Yield frames of whole buckets, less all-null columns. A key's rows stay in order."""
        waiting: list[tuple[int, int]] = []
        for bucket, pieces in enumerate(self._pieces, 1):
            waiting += pieces
            if waiting and (bucket == self.count or sum(size for _, size in waiting) > PART_BYTES):
                yield self._read(waiting)
                waiting = []

    def _read(self, pieces: list[tuple[int, int]]) -> pl.DataFrame:
        frames = []
        with self.file.open("rb") as file:
            for start, size in pieces:
                file.seek(start)
                frames.append(pl.read_ipc_stream(io.BytesIO(file.read(size))))
        return pl.concat(frames, how="diagonal", rechunk=True)
