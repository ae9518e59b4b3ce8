"""Decode a file into blocks of whole lines."""

import codecs
import io
from collections.abc import Iterator

import polars as pl
import webencodings

from graph.core.errors import Problem
from graph.ingest.formats.inputs import Damaged, Input

# The largest real records, pages of 500 posts, take about 3 MB.
MAX_RECORD = 32 << 20
CHUNK = 1 << 20
BLOCK = 4 << 20
HEAD = 256 << 10
LINE, RECORD, FAULT = "_line", "_record", "_fault"

# Unicode sets these code points aside for a program's own use. Each stands where text was lost,
# so that only the record around it is rejected.
UNDECODABLE, OVERSIZED, CUT = "\uffff", "\ufffe", "\ufdd0"
LOSSES = {
    UNDECODABLE: "the bytes are not valid text; name their encoding with --encoding "
    "(Excel on Windows writes cp1252)",
    OVERSIZED: f"the record is over the limit of {MAX_RECORD >> 20} MB",
    CUT: "the compressed file is damaged or cut off here",
}
codecs.register_error("flockgraph", lambda error: (UNDECODABLE, error.end))


def loss_reason(text: str) -> str | None:
    """The reason for the first mark of LOSSES in `text`; None if nothing was lost."""
    return next((reason for mark, reason in LOSSES.items() if mark in text), None)


def chunks(source: Input, encoding: str, size: int = CHUNK) -> Iterator[str]:
    """Decoded text with `\\n` for every line end. A byte-order mark overrules `encoding`."""
    try:
        decoder = webencodings.IncrementalDecoder(encoding, errors="flockgraph")
    except LookupError as error:
        raise Problem(f"{encoding!r} is not an encoding; try utf-8 or cp1252.") from error
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    data, end = bytearray(), ""
    with source.open() as stream:
        try:
            while piece := stream.read1(size - len(data)):
                data += piece
                if len(data) == size:
                    yield newlines.decode(decoder.decode(bytes(data)))
                    data.clear()
        except Damaged:
            end = CUT
    yield newlines.decode(decoder.decode(bytes(data), final=True), final=True) + end


def head(source: Input, encoding: str) -> str:
    return next(chunks(source, encoding, HEAD))


def first_lines(text: str, most: int = 60) -> list[str]:
    """The first lines of a file's `head`, without one that the head's end may have cut."""
    lines = text.split("\n", most)
    return lines[:-1] if len(lines) > most or len(text) > HEAD // 4 else lines


def blocks(source: Input, encoding: str) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, without the last line end, each with the number of its first line."""
    line, rest = 1, ""
    for chunk in chunks(source, encoding, BLOCK):
        if len(rest) + (chunk.find("\n") + 1 or len(chunk)) > MAX_RECORD:
            rest = OVERSIZED
        if rest == OVERSIZED:
            chunk = "".join(chunk.partition("\n")[1:])
        block, line_end, rest = (rest + chunk).rpartition("\n")
        if line_end:
            yield line, block
            line += block.count("\n") + 1
    if rest:
        yield line, rest


def lines(source: Input, encoding: str) -> Iterator[pl.DataFrame]:
    """Frames of the lines that are not blank: `text`, LINE, and FAULT where text was lost."""
    for first, block in blocks(source, encoding):
        frame = split(block).to_frame("text").with_row_index(LINE, first)
        mark = pl.col("text").str.extract(f"([{''.join(LOSSES)}])")
        fault = mark.replace(LOSSES) if loss_reason(block) else pl.lit(None, pl.String)
        yield frame.filter(pl.col("text").str.contains(r"\S")).with_columns(fault.alias(FAULT))


def split(block: str) -> pl.Series:
    return pl.Series([block]).str.split("\n").explode()
