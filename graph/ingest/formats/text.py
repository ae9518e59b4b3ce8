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
    for data, is_cut in _pieces(source, size):
        is_last = len(data) < size
        yield newlines.decode(decoder.decode(data, is_last), is_last) + CUT * is_cut


def _pieces(source: Input, size: int) -> Iterator[tuple[bytes, bool]]:
    """Runs of `size` bytes and a shorter last one, each with whether damage cuts it off."""
    parts, missing, is_cut = [], size, False
    with source.open() as stream:
        try:
            while part := stream.read1(missing):
                parts.append(part)
                if not (missing := missing - len(part)):
                    yield b"".join(parts), False
                    parts, missing = [], size
        except Damaged:
            is_cut = True
    yield b"".join(parts), is_cut


def _utf8_chunks(source: Input, encoding: str) -> Iterator[bytes]:
    """As `chunks`, but in UTF-8 that may be invalid. One emoji makes a `str` four times as big."""
    if encoding != "utf-8" or source.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield from (chunk.encode() for chunk in chunks(source, encoding, BLOCK))
        return
    # What to skip at the start of a piece: a byte-order mark, or the second half of a line end.
    skipped = codecs.BOM_UTF8
    for data, is_cut in _pieces(source, BLOCK):
        data, skipped = data.removeprefix(skipped), b"\n" * data.endswith(b"\r")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield data + CUT.encode() if is_cut else data


def head(source: Input, encoding: str) -> str:
    return next(chunks(source, encoding, HEAD))


def first_lines(text: str, most: int = 60) -> list[str]:
    """The first lines of a file's `head`, without one that the head's end may have cut."""
    lines = text.split("\n", most)
    return lines[:-1] if len(lines) > most or len(text) > HEAD // 4 else lines


def blocks(source: Input, encoding: str) -> Iterator[bytes]:
    """Runs of whole lines, each with its line end, in UTF-8 that may be invalid."""
    block, rest, oversized = b"", b"", OVERSIZED.encode()
    for chunk in _utf8_chunks(source, encoding):
        if len(rest) + (chunk.find(b"\n") + 1 or len(chunk)) > MAX_RECORD:
            rest = oversized
        if rest == oversized:
            chunk = b"".join(chunk.partition(b"\n")[1:])
        if end := chunk.rfind(b"\n") + 1:
            if block:
                yield block
            block, rest = rest + memoryview(chunk)[:end], chunk[end:]
        else:
            rest += chunk
    # A last line without its end stays with the others, as a row is judged beside its neighbours.
    if block := block + (rest and rest + b"\n"):
        yield block


def decoded(data: bytes) -> str:
    return data.decode(errors="flockgraph")


def lines(source: Input, encoding: str) -> Iterator[pl.DataFrame]:
    """Frames of the lines that are not blank: `text`, LINE, and FAULT where text was lost."""
    first = 1
    for block in map(_split, blocks(source, encoding)):
        frame = block.to_frame("text").with_row_index(LINE, first)
        mark = pl.col("text").str.extract(f"([{''.join(LOSSES)}])")
        has_losses = block.str.contains_any(list(LOSSES)).any()
        fault = mark.replace(LOSSES) if has_losses else pl.lit(None, pl.String)
        yield frame.filter(pl.col("text").str.contains(r"\S")).with_columns(fault.alias(FAULT))
        first += len(block)


def _split(data: bytes) -> pl.Series:
    try:
        block = pl.Series([data]).cast(pl.String)
    except pl.exceptions.PolarsError:
        block = pl.Series([decoded(data)])
    return block.str.split("\n").explode()[:-1]
