"""Frames as the CSV files that Neo4j's importer reads."""

import re
from collections.abc import Collection
from pathlib import Path

import polars as pl

from graph.ingest.batch import filled

# Between the items of a list.
SEPARATOR = "\x1f"
# The importer needs a whole field in its buffer.
FIELD_BYTES = 1 << 20
_TYPES: dict[object, str] = {
    pl.String: "string",
    pl.Int64: "long",
    pl.Float64: "double",
    pl.Boolean: "boolean",
}


class NotImportable(Exception):
    """The importer could not give these rows the outcome that the writer would."""


class CsvFiles:
    """Nodes are numbered as they are added, and those numbers become Neo4j's internal ids."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder, self.nodes = folder, 0
        self._sources: list[str] = []
        # If a text has a line break, the importer must read each file on one thread.
        self._has_line_breaks = False

    def add_nodes(self, label: str, rows: pl.DataFrame, times: Collection[str] = ()) -> pl.Series:
        """Write a node for each row of properties, and return the nodes' numbers.

        The columns in `times` hold datetimes as Cypher spells them.
        """
        numbers = pl.int_range(self.nodes, self.nodes + rows.height, eager=True)
        self._write(f"--nodes={label}", [numbers.alias(":ID")], rows, times)
        self.nodes += rows.height
        return numbers

    def add_edges(self, edge_type: str, rows: pl.DataFrame, times: Collection[str] = ()) -> None:
        """`src` and `dst` are nodes' numbers, and the other columns properties."""
        ends = [rows["src"].alias(":START_ID"), rows["dst"].alias(":END_ID")]
        self._write(f"--relationships={edge_type}", ends, rows.drop("src", "dst"), times)

    def arguments(self) -> list[str]:
        """The importer's arguments, with paths relative to the folder's parent."""
        return [
            "--id-type=actual",
            f"--array-delimiter=U+{ord(SEPARATOR):04X}",
            *(["--multiline-fields=true"] if self._has_line_breaks else []),
            "--bad-tolerance=0",
            *self._sources,
        ]

    def _write(
        self, option: str, keys: list[pl.Series], properties: pl.DataFrame, times: Collection[str]
    ) -> None:
        if keys[0].is_empty():
            return
        name = f"{len(self._sources)}.csv"
        fields = pl.DataFrame([*keys, *(_field(c, c.name in times) for c in filled(properties))])
        texts = fields.select(pl.col(pl.String))
        self._has_line_breaks |= any(text.str.contains(r"[\r\n]").any() for text in texts)
        fields.write_csv(
            self.folder / name, quote_style="necessary", datetime_format="%Y-%m-%dT%H:%M:%S%.fZ"
        )
        self._sources.append(f"{option}={self.folder.name}/{name}")


def _field(column: pl.Series, is_time: bool) -> pl.Series:
    """A property as the importer takes it, named `NAME:TYPE`. Raises if it has no such form."""
    name, dtype = column.name, column.dtype
    if not re.fullmatch(r"[\w .%/-]*\w", name):
        raise NotImportable
    if is_time or isinstance(dtype, pl.Datetime):
        return column.alias(f"{name}:datetime")
    is_list = isinstance(dtype, pl.List)
    kind = _TYPES.get((dtype.inner if isinstance(dtype, pl.List) else dtype).base_type())
    if kind is None:
        raise NotImportable
    if is_list:
        items = column.cast(pl.List(pl.String))
        # The importer would leave out an empty list.
        if (items.list.len() == 0).any() or items.explode().str.contains(f"^$|{SEPARATOR}").any():
            raise NotImportable
        column, kind = items.list.join(SEPARATOR), f"{kind}[]"
    if kind.startswith("double"):
        column = column.cast(pl.String).str.replace_all("inf", "Infinity")
    if column.dtype == pl.String and (column.str.len_bytes() > FIELD_BYTES).any():
        raise NotImportable
    return column.alias(f"{name}:{kind}")
