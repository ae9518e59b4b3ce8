"""The draft of an output file, and frames that wait on disk until all their columns are known."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl


@contextmanager
def draft_of(out: Path) -> Iterator[Path]:
    """A path to write to, in a scratch folder beside `out`. It replaces `out` if all goes well."""
    out = out.resolve()
    with tempfile.TemporaryDirectory(prefix=".flockgraph-export-", dir=out.parent) as folder:
        draft = Path(folder, "draft")
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if out.exists():
            shutil.copymode(out, draft)
        draft.replace(out)


class Spool:
    """Buffers frames on disk, and gives each back with the columns of all, in common types."""

    def __init__(
        self, frames: Iterable[pl.DataFrame], folder: Path, counted: Callable[[int], None]
    ) -> None:
        self.schema: dict[str, pl.DataType] = {}
        self.rows = 0
        self._parts: list[Path] = []
        for frame in frames:
            for name, dtype in frame.schema.items():
                self.schema[name] = _common(self.schema.get(name, pl.Null()), dtype)
            self._parts.append(folder / secrets.token_hex(8))
            frame.write_ipc(self._parts[-1], compression="lz4")
            self.rows += frame.height
            counted(self.rows)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for part in self._parts:
            frame = pl.read_ipc(part.read_bytes())
            blank = pl.repeat(None, frame.height, eager=True)
            yield pl.DataFrame(
                {n: frame.get_column(n, default=blank).cast(t) for n, t in self.schema.items()}
            )

    def scan(self) -> pl.LazyFrame:
        for part, frame in zip(self._parts, self, strict=True):
            frame.write_ipc(part, compression="lz4")
        return pl.scan_ipc(self._parts, glob=False)


def _common(one: pl.DataType, other: pl.DataType) -> pl.DataType:
    if pl.Null in (one, other) or one == other:
        return other if one == pl.Null else one
    return pl.Float64() if one.is_numeric() and other.is_numeric() else pl.String()
