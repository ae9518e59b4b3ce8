"""Edge lists, plain or as Gephi saves them, with Gephi's node tables and plain lists of ids."""

import re
from collections.abc import Iterator

import polars as pl

from graph.ingest.formats import text
from graph.ingest.formats.readers.own_tables import LAYOUTS
from graph.ingest.formats.reading import (
    Options,
    Reading,
    TableFormat,
    Tables,
    TextFormat,
    UnknownFormat,
)
from graph.ingest.formats.rows import BrokenRecord, Rows
from graph.ingest.formats.tabular import Table
from graph.ingest.formats.text import FAULT, LINE

_ENDS = (("source", "target"), ("source_id", "target_id"), ("from", "to"), ("src", "dst"))
_COMMENT = r"^\s*[#%]"
_ID = r'"?(@?[\w:.+-]+)"?'
# After the two ends may come numbers such as a weight, or NetworkX's attributes.
_EDGE = rf"^\s*{_ID}[\s,;]+{_ID}(?:[\s,;]+[\d.eE+-]+)*(?:\s+\{{.*\}})?[\s,;]*$"
_NOT_FOLLOWS = r"(?i)^(re)?(tweet|post)|^(mention|repl|quot|like|hashtag)"


def has_ends(table: Table) -> bool:
    return any(table.has(*ends) for ends in _ENDS)


def read_table(table: Table, frames: Iterator[pl.DataFrame], reading: Reading) -> Iterator[Tables]:
    source, target = next(ends for ends in _ENDS if table.has(*ends))
    kinds = [c for c in ("type", "kind", "label", "relation", "interaction") if table.has(c)]
    faults = [
        pl.when(pl.col(kind).str.contains(_NOT_FOLLOWS)).then(
            pl.format("the edge is of the kind '{}', not a follow", pl.col(kind).str.slice(0, 60))
        )
        for kind in kinds
    ]
    kind = pl.col("type").str.to_lowercase() if table.has("type") else pl.lit("")
    for frame in frames:
        edges = frame.select(
            LINE,
            pl.coalesce(FAULT, *faults),
            pl.col("^at$"),
            source=source,
            target=target,
            mutual=kind.is_in(["undirected", "mutual"]).fill_null(False),
        )
        yield _follows(edges, reading)


def is_plain(head: str, options: Options) -> bool:
    lines = _data_lines(head)
    edges = [edge.groups() for line in lines if (edge := re.match(_EDGE, line))]
    if not edges or len(edges) < 0.6 * len(lines):
        return False
    # The first line must look like data, not like the header of some other table.
    others = {end for edge in edges[1:] for end in edge}
    is_data = all(re.match(r"\w?\d|@|did:", end) for end in edges[0])
    return bool(options.edges) or is_data or not others.isdisjoint(edges[0])


def read_plain(reading: Reading) -> Iterator[Tables]:
    for lines in text.lines(reading.source, reading.options.encoding):
        lines = lines.filter(~pl.col("text").str.contains(_COMMENT))
        ends = pl.col("text").str.extract_groups(_EDGE).struct.rename_fields(["source", "target"])
        edges = lines.select(LINE, FAULT, ends.struct.unnest(), mutual=pl.lit(False))
        fault = pl.when(pl.col("source").is_null()).then(pl.lit("the line is not a pair of ids"))
        yield _follows(edges.with_columns(pl.coalesce(FAULT, fault)), reading)


def _follows(edges: pl.DataFrame, reading: Reading) -> Tables:
    meaning = reading.options.edges
    if meaning is None:
        reading.notes.add("Each edge is read as: source follows target. --edges changes that.")
    forward = edges.rename({"source": "follower_id", "target": "followed_id"})
    backward = edges.rename({"source": "followed_id", "target": "follower_id"})
    if meaning == "followed-by":
        forward, backward = backward, forward
    both = [forward, backward if meaning == "mutual" else backward.filter("mutual")]
    return {"follows": pl.concat(both, how="diagonal").drop("mutual")}


def is_nodes(table: Table) -> bool:
    only_id = list(LAYOUTS["users"].names(table)) == ["id"]
    return only_id and table.has("label") and not table.has("text")


def read_nodes(table: Table, frames: Iterator[pl.DataFrame], reading: Reading) -> Iterator[Tables]:
    return ({"users": frame.select(LINE, "id", name="label")} for frame in frames)


def is_id_list(head: str, options: Options) -> bool:
    """Whether it lists bare ids of users. They could be posts, so an option must say so."""
    lines = _data_lines(head)
    if not lines or sum(line.strip().isdigit() for line in lines) < 0.6 * len(lines):
        return False
    if options.names_a_list:
        return True
    raise UnknownFormat(
        "It is a list of bare ids; if they are users, say whose list it is with "
        "--followers-of, --following-of, --retweeters-of or --likers-of."
    )


def read_id_list(reading: Reading) -> Iterator[Tables]:
    def add(row: tuple[str], rows: Rows) -> None:
        if not row[0].strip().isdigit():
            raise BrokenRecord("the line is not an id")
        rows.listed(row[0])

    frames = text.lines(reading.source, reading.options.encoding)
    rows = (row for frame in frames for row in frame.select(LINE, "text").iter_rows())
    return Rows(reading).read(((row[0], row[1:]) for row in rows), add)


def _data_lines(head: str) -> list[str]:
    return [
        line[:500]
        for line in text.first_lines(head)
        if line.strip() and not re.match(_COMMENT, line)
    ]


FORMATS = [
    TableFormat("edge-list", has_ends, read_table, rank=8),
    TableFormat("gephi-nodes", is_nodes, read_nodes, rank=8),
    TextFormat("edge-list", is_plain, read_plain, rank=2),
    TextFormat("id-list", is_id_list, read_id_list, rank=2),
]
