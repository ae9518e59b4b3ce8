"""GEXF 1.3 and GraphML, made a column at a time.

Nodes have `id` and `label`, and edges `source` and `target`. Other columns become attributes.
In GEXF an edge's `start` and `end`, or its `at`, also say when it is on Gephi's timeline, and its
`kind` or `relationship` keeps it apart from parallel edges.
"""

from collections.abc import Callable
from typing import IO

import polars as pl

from graph.ingest.batch import TIME
from workers.export.csv_file import ISO
from workers.export.files import Spool

# XML cannot hold most control characters, even escaped, so each becomes its picture, such as ␀.
_ESCAPES = (
    {chr(code): chr(0x2400 + code) for code in range(32)}
    | {mark: f"&#{ord(mark)};" for mark in "\t\n\r\x85\u2028"}
    | {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
    | dict.fromkeys("\ufffe\uffff", "\ufffd")
)
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_OWN = {"node": ("id", "label"), "edge": ("source", "target")}
# Gephi and NetworkX give these a meaning of their own.
_RESERVED = {"id", "key", "networkx_key"}
_ROW = "\0row"
_NO_TIME = pl.lit(None, TIME)


def write_gexf(nodes: Spool, edges: Spool, file: IO[bytes], *, directed: bool) -> None:
    weighted = edges.schema.get("weight", pl.Null) != pl.Null
    attributes = {"node": _attributes("node", nodes), "edge": _attributes("edge", edges)}
    attributes["edge"].pop("weight", None)
    times = [name for name, dtype in edges.schema.items() if dtype == pl.Datetime]
    period = {
        "start": pl.coalesce(*(name for name in ("start", "at") if name in times), _NO_TIME),
        "end": pl.col("end") if "end" in times else _NO_TIME,
    }
    kinds = [name for name in ("kind", "relationship") if edges.schema.get(name) == pl.String]
    lives = _lives(edges, period)
    is_dated = any(frame.select(pl.coalesce(*period.values()).count()).item() for frame in edges)
    # NetworkX cannot read the format "dateTime". Under "date", the values keep their time of day.
    mode = 'mode="dynamic" timeformat="date"' if is_dated else 'mode="static"'
    head = (
        '<gexf xmlns="http://gexf.net/1.3" version="1.3">\n'
        f'<graph defaultedgetype="{_direction(directed)}" {mode}>\n'
    )
    for name in {"start", "end"}.intersection(times):
        del attributes["edge"][name]
    for element, types in attributes.items():
        declared = "".join(
            f'<attribute id="{place}" title="{_title(name)}" type="{kind}"/>\n'
            for place, (name, kind) in enumerate(types.items())
        )
        if declared:
            head += f'<attributes class="{element}" mode="static">\n{declared}</attributes>\n'

    def values(element: str, frame: pl.DataFrame) -> list[pl.Expr]:
        if not attributes[element]:
            return [pl.lit("/>")]
        cells = [
            _between(f'<attvalue for="{place}" value="', frame[name], '"/>')
            for place, name in enumerate(attributes[element])
        ]
        return [pl.lit("><attvalues>"), *cells, pl.lit(f"</attvalues></{element}>")]

    def node(frame: pl.DataFrame) -> list[pl.Expr]:
        own = frame.select("id", "label").join(lives, "id", "left", maintain_order="left")
        return [*_tag("node", own, *own.columns), *values("node", frame)]

    def edge(frame: pl.DataFrame) -> list[pl.Expr]:
        kind = pl.coalesce(*kinds, pl.lit(None, pl.String))
        own = frame.select(*_OWN["edge"], *["weight"] * weighted, id=_ROW, kind=kind, **period)
        return [*_tag("edge", own, *own.columns), *values("edge", frame)]

    file.write(f"{_DECLARATION}{head}<nodes>\n".encode())
    _write_lines(nodes, node, file)
    file.write(b"</nodes>\n<edges>\n")
    _write_lines(edges, edge, file)
    file.write(b"</edges>\n</graph>\n</gexf>\n")


def write_graphml(nodes: Spool, edges: Spool, file: IO[bytes], *, directed: bool) -> None:
    attributes = {
        "node": {"label": "string"} | _attributes("node", nodes),
        "edge": _attributes("edge", edges),
    }
    keys = "".join(
        f'<key id="{element}{place}" for="{element}" attr.name="{_title(name)}" '
        f'attr.type="{kind}"/>\n'
        for element, types in attributes.items()
        for place, (name, kind) in enumerate(types.items())
    )

    def line(element: str, *own: str) -> Callable[[pl.DataFrame], list[pl.Expr]]:
        return lambda frame: [
            *_tag(element, frame, *own),
            pl.lit(">"),
            *(
                _between(f'<data key="{element}{place}">', frame[name], "</data>")
                for place, name in enumerate(attributes[element])
            ),
            pl.lit(f"</{element}>"),
        ]

    file.write(
        f'{_DECLARATION}<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        f'{keys}<graph edgedefault="{_direction(directed)}">\n'.encode()
    )
    _write_lines(nodes, line("node", "id"), file)
    _write_lines(edges, line("edge", "source", "target"), file)
    file.write(b"</graph>\n</graphml>\n")


def _lives(edges: Spool, period: dict[str, pl.Expr]) -> pl.DataFrame:
    """The `start` and `end` that span the edges of each node `id`."""
    # An edge without a start has always been there, and so have its ends.
    bounds = [
        pl.when(~pl.col("start").has_nulls()).then(pl.min("start")),
        pl.when(~pl.col("end").has_nulls()).then(pl.max("end")),
    ]
    parts = [
        frame.select(id=end, **period).group_by("id").agg(bounds)
        for frame in edges
        for end in _OWN["edge"]
    ]
    none = pl.DataFrame(schema={"id": pl.String, "start": TIME, "end": TIME})
    return pl.concat([none, *parts], how="vertical_relaxed").group_by("id").agg(bounds)


def _write_lines(
    frames: Spool, parts: Callable[[pl.DataFrame], list[pl.Expr]], file: IO[bytes]
) -> None:
    done = 0
    for frame in frames:
        pieces = parts(frame.with_row_index(_ROW, done))
        lines = pl.select(pl.concat_str(*pieces, pl.lit("\n"), ignore_nulls=True).str.join(""))
        file.write(lines.item().encode())
        done += frame.height


def _attributes(element: str, frames: Spool) -> dict[str, str]:
    """The XML type of each column that becomes an attribute, as GEXF and GraphML both name it."""
    kinds = {pl.Int64: "long", pl.Float64: "double", pl.Boolean: "boolean"}
    return {
        name: kinds.get(dtype.base_type(), "string")
        for name, dtype in frames.schema.items()
        if name not in _OWN[element] and dtype != pl.Null
    }


def _tag(element: str, frame: pl.DataFrame, *names: str) -> list[pl.Expr]:
    return [pl.lit(f"<{element}"), *(_between(f' {name}="', frame[name], '"') for name in names)]


def _between(before: str, column: pl.Series, after: str) -> pl.Expr:
    """Each value as XML text between `before` and `after`; null where the value is null."""
    return pl.concat_str(pl.lit(before), pl.lit(_text(column)), pl.lit(after))


def _text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column.str.replace_many(_ESCAPES)
    if column.dtype == pl.Float64:
        return column.set(~column.is_finite(), None).cast(pl.String)
    return column.dt.to_string(ISO) if column.dtype == pl.Datetime else column.cast(pl.String)


def _title(name: str) -> str:
    return (f"{name}_" if name in _RESERVED else name).translate(str.maketrans(_ESCAPES))


def _direction(directed: bool) -> str:
    return "directed" if directed else "undirected"
