"""Edge lists, plain or as Gephi saves them, with Gephi's node tables and plain lists of ids.

What an edge means is said by `--edges`, by its row, or by the file's name. Where none of them does,
only bare pairs are taken for follows.
"""

import re
from collections.abc import Iterator

import polars as pl

from graph.ingest.formats import cells, text
from graph.ingest.formats.inputs import DoubtfulFile
from graph.ingest.formats.posts.mapping import has_text
from graph.ingest.formats.posts.snowflakes import are_post_ids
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
from graph.ingest.formats.tabular import CHUNK_ROWS, Table, key
from graph.ingest.formats.text import FAULT, LINE

_ENDS = (("source", "target"), ("source_id", "target_id"), ("from", "to"), ("src", "dst"))
_COMMENT = r"^\s*[#%]"
_ID = r'"?(@?[\w:.+-]+)"?'
# After the two ends may come numbers such as a weight or a time, then NetworkX's attributes or a
# word for the edge's kind.
_EDGE = (
    rf"^\s*{_ID}[\s,;]+{_ID}((?:[\s,;]+[\d.eE+-]+)*)"
    r"(?:\s+(\{.*\})|[\s,;]+((?i:RT|RE|MT|retweet|reply|mention|quote|follow)))?[\s,;]*$"
)
_KIND_COLUMNS = ("kind", "relation", "relationship", "interaction", "edge_type", "type", "label")
_WEIGHTS, _TIMES = ("weight", "count", "n"), ("at", "timestamp", "time", "date", "created_at")
# Columns that Gephi adds to any table.
_GEPHI = {"id", "timeset", "interval"}
# The words for each kind of edge, in a cell or in a file's name.
_KINDS = {
    "retweet": r"(?i)retweet|repost|(^|[^a-z])rts?($|[^a-z])",
    "reply": r"(?i)repl(y|ies|ied)|^re$",
    "mention": r"(?i)mention|^mt$",
    "quote": r"(?i)quot(e|ing)",
    "follow": r"(?i)follow|friend",
}
_OTHER_KINDS = (
    r"(?i)tweet|post|like|hashtag|url|domain|word|topic|similar|coord|occur|interact|activity"
    r"|share|cascade"
)
_MEANINGS = {"retweets": "retweet", "replies": "reply", "mentions": "mention", "quotes": "quote"}
_NOT_USERS = "Its two ends do not both look like users"
_ADVICE = "say what an edge is with --edges follows, retweets, replies, mentions or quotes"


def has_ends(table: Table) -> bool:
    return any(table.has(*ends) for ends in _ENDS)


def read_table(table: Table, frames: Iterator[pl.DataFrame], reading: Reading) -> Iterator[Tables]:
    source, target = next(ends for ends in _ENDS if table.has(*ends))
    kinds = [column for column in _KIND_COLUMNS if table.has(column)]
    fields = {"source": source, "target": target} | {
        field: column
        for field, names in (("weight", _WEIGHTS), ("at", _TIMES))
        if (column := next(filter(table.has, names), None))
    }
    labels = dict(zip(table.columns, table.labels, strict=True))
    reading.columns |= {labels[c]: "kind" for c in kinds} | {
        labels[c]: f for f, c in fields.items()
    }
    read = {*fields.values(), *kinds, *_GEPHI}
    others = [labels[c] for c in table.columns if c not in read and not c.startswith("#")]
    doubt = (
        f"It has other columns than those of follows: {', '.join(others[:20])}" if others else None
    )
    if any(are_post_ids(table.values(end)) for end in (source, target)):
        doubt = _NOT_USERS
    # Gephi's `type` is the direction, and its `label` may be anything.
    named = (
        pl.when(~pl.col(c).str.contains("(?i)^((un)?directed|mutual)$")).then(c) for c in kinds
    )
    direction = pl.coalesce("^type$", pl.lit("")).str.to_lowercase()
    columns = {field: pl.col(column) for field, column in fields.items()} | {
        "kind": pl.coalesce(*named, pl.lit(None, pl.String)),
        "mutual": direction.is_in(["undirected", "mutual"]),
    }
    return _read((frame.select(LINE, FAULT, **columns) for frame in frames), doubt, reading)


def is_plain(head: str, options: Options) -> bool:
    lines = _data_lines(head)
    edges = [edge.groups()[:2] for line in lines if (edge := re.match(_EDGE, line))]
    if not edges or len(edges) < 0.6 * len(lines):
        return False
    # The first line must look like data, not like the header of some other table.
    others = {end for edge in edges[1:] for end in edge}
    is_data = all(re.match(r"\w?\d|@|did:", end) for end in edges[0])
    is_first = re.match(_EDGE, lines[0]) or not re.search(r"\w[,;\t]\s*\"?[A-Za-z]", lines[0])
    return bool(options.edges or (is_first and (is_data or not others.isdisjoint(edges[0]))))


def read_plain(reading: Reading) -> Iterator[Tables]:
    source, encoding = reading.source, reading.options.encoding
    sample = [
        m for line in _data_lines(text.head(source, encoding)) if (m := re.match(_EDGE, line))
    ]
    ends = [[edge[side] for edge in sample] for side in (1, 2)]
    numeric = [sum(map(str.isdigit, side)) / len(sample) for side in ends]
    doubt = None
    if abs(numeric[0] - numeric[1]) > 0.8 or any(map(are_post_ids, ends)):
        doubt = _NOT_USERS
    elif any(len(re.findall(r"[^\s,;]+", edge[3])) > 1 for edge in sample):
        doubt = "It has more columns than a list of follows"
    frames = (_split(lines) for lines in text.lines(source, encoding))
    return _read(frames, doubt, reading)


def _split(lines: pl.DataFrame) -> pl.DataFrame:
    lines = lines.filter(~pl.col("text").str.contains(_COMMENT))
    names = ["source", "target", "numbers", "attributes", "kind"]
    parts = pl.col("text").str.extract_groups(_EDGE).struct.rename_fields(names)
    numbers = pl.col("numbers") + " "
    fault = pl.when(pl.col("source").is_null()).then(pl.lit("the line is not a pair of ids"))
    return lines.select(LINE, FAULT, parts.struct.unnest()).select(
        *(LINE, pl.coalesce(FAULT, fault), "source", "target", "kind"),
        at=numbers.str.extract(r"[\s,;](\d{10}|\d{13})[\s,;]"),
        weight=pl.coalesce(
            numbers.str.extract(r"^[\s,;]+(-?\d{1,9}(?:\.[\deE+-]*)?)[\s,;]"),
            pl.col("attributes").str.extract(r"weight.: ([\d.eE+-]+)"),
        ),
        mutual=False,
    )


def _read(frames: Iterator[pl.DataFrame], doubt: str | None, reading: Reading) -> Iterator[Tables]:
    """The follows and ties in frames of edges. With a `doubt`, none is taken for a follow."""
    ties, default = [], None
    for edges in frames:
        edges = edges.with_columns(weight=pl.coalesce("^weight$", pl.lit(None, pl.String)))
        has_names = edges["source"].head(200).str.contains(r"^[A-Za-z_][\w.-]*$").any()
        if has_names and not reading.options.handles:
            reading.notes.add(
                "Its ends are read as ids. If they are handles, add --handles, or these users "
                "will not merge with those of other files."
            )
        written = pl.col("kind")
        kind = pl.coalesce(
            pl.when(written.str.contains(p)).then(pl.lit(k)) for k, p in _KINDS.items()
        )
        edges = edges.with_columns(written=written, kind=kind)
        if not default and edges.filter(pl.col(FAULT).is_null())["kind"].has_nulls():
            default = _meaning(edges, doubt, reading)
        is_other = pl.col("kind").is_null() & pl.col("written").str.contains(_OTHER_KINDS)
        fault = pl.format(
            "the edge is of the kind '{}', not a follow", pl.col("written").str.head(60)
        )
        blanks = (
            pl.when(pl.col(end).is_in(["-", "?"])).then(cells.fault(end, "is not an id"))
            for end in ("source", "target")
        )
        edges = edges.with_columns(
            pl.coalesce(FAULT, pl.when(is_other).then(fault), *blanks),
            pl.col("kind").fill_null(default or "follow"),
        )
        ties.append(edges.remove(kind="follow"))
        yield _follows(edges.filter(kind="follow"), reading)
    if sum(frame.height for frame in ties):
        yield from (
            {"ties": rows} for rows in _ties(pl.concat(ties), reading).iter_slices(CHUNK_ROWS)
        )


def _meaning(edges: pl.DataFrame, doubt: str | None, reading: Reading) -> str:
    """The kind of the edges that do not name theirs."""
    if chosen := reading.options.edges:
        return _MEANINGS.get(chosen, "follow")
    name = key(reading.source.name.partition(".")[0])
    named = [kind for kind, words in _KINDS.items() if re.search(words, name)]
    is_other = re.search(_OTHER_KINDS, re.sub("retweet|repost", "", name) if named else name)
    is_other = is_other or re.search(r"(^|_)co_?(re|men)", name)
    unnamed = edges.filter(pl.col("kind").is_null())
    if len(named) > 1 or (is_other and named != ["follow"]):
        doubt = "Its name suggests other edges than follows"
    elif named and doubt != _NOT_USERS:
        doubt = None
    elif (cells.numbers(unnamed["weight"]) != 1).any():
        doubt = doubt or "Its edges have weights, which follows have not"
    elif unnamed["written"].count() and not edges["kind"].count():
        doubt = doubt or f"Its edges are of the kind {unnamed['written'].drop_nulls()[0][:60]!r}"
    if doubt:
        raise DoubtfulFile(f"{doubt}; if it is a network of users, {_ADVICE}.")
    kind = named[0] if named else "follow"
    meaning = "source follows target" if kind == "follow" else f"a {kind} of target by source"
    reading.notes.add(f"Each edge is read as: {meaning}. --edges changes that.")
    return kind


def _follows(edges: pl.DataFrame, reading: Reading) -> Tables:
    meaning = reading.options.edges
    edges = edges.drop("kind", "written", "weight")
    forward = edges.rename({"source": "follower_id", "target": "followed_id"})
    backward = edges.rename({"source": "followed_id", "target": "follower_id"})
    if meaning == "followed-by":
        forward, backward = backward, forward
    both = [forward, backward if meaning == "mutual" else backward.filter("mutual")]
    return {"follows": pl.concat(both, how="diagonal").drop("mutual")}


def _ties(edges: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """The edges as ties. Each has the weight of all the rows that repeat it."""
    weights = cells.numbers(edges["weight"])
    is_bad = ~(weights > 0).fill_null(False) & edges["weight"].is_not_null()
    reading.spoil("weight", edges.select(LINE, "weight").filter(is_bad), "is not a number above 0")
    edges = edges.with_columns(weight=weights.set(is_bad, None).fill_null(1))
    same = ["source", "target", "kind", *{"at"}.intersection(edges.columns)]
    return edges.select(
        *(LINE, FAULT, "kind", pl.col("^at$"), pl.col("weight").sum().over(same)),
        source_id="source",
        target_id="target",
    )


def is_nodes(table: Table) -> bool:
    """Whether it is Gephi's table of nodes, in which a `label` is a name and not a class."""
    if list(LAYOUTS["users"].names(table)) != ["id"] or not table.has("label"):
        return False
    labels = table.values("label")
    is_post = has_text(table.labels) or table.has("title") or table.has("vertex")
    return not is_post and len(set(labels)) >= 0.8 * len(labels)


def read_nodes(table: Table, frames: Iterator[pl.DataFrame], reading: Reading) -> Iterator[Tables]:
    reading.columns |= {
        table.labels[table.columns.index(c)]: f for c, f in (("id", "id"), ("label", "name"))
    }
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
