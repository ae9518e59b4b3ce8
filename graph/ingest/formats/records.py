"""Split text into JSON objects, be they on lines, in arrays of any size, or pretty-printed."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from graph.ingest.formats import text
from graph.ingest.formats.text import LOSSES, MAX_RECORD, OVERSIZED

# What may stand between objects: array syntax, comments, code fences, an archive's assignment.
_GAP = re.compile(r"(?:[\s,;\[\]\ufeff]+|(?://|```)[^\n]*|window\.[\w.]+\s*=)*+")
_SCALAR = re.compile(r'(?:"(?:[^"\\\n]|\\.)*+"|[\w.+-]+)(?=\s*[,\]])')
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[{}\n]')
_PROSE = ("text", "full_text", "fullText", "description", "bio", "location", "name")
_TOO_DEEP = "the record is nested too deeply"
_WINDOW = 4096
_LONG_LINE = 16_384


def _without_line_breaks(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build an object whose keys and values lose stray line breaks, except in free text."""
    return {
        key.replace("\n", ""): (
            value.replace("\n", "") if isinstance(value, str) and key not in _PROSE else value
        )
        for key, value in pairs
    }


# pandas writes NaN for a missing value, also in place of a list or an object.
_STRICT = json.JSONDecoder(parse_constant=lambda word: None)
_LENIENT = json.JSONDecoder(
    strict=False, object_pairs_hook=_without_line_breaks, parse_constant=_STRICT.parse_constant
)


def is_json(head: str) -> bool:
    """Whether a file starts like JSON, perhaps after the tail of a record from a split file."""
    start = r'(?:.*+\n\s*+){0,3}?[\s\[]*+\{\s*+["}]|\s*+\[\s*+[\[\]]'
    return bool(re.match(start, head))


class Records:
    """Iterates over (line, object), or (line, reason) for one that is broken."""

    def __init__(
        self, chunks: Iterator[str], skimmers: Sequence[Callable[[str], Any]] = ()
    ) -> None:
        self.chunks, self.skimmers = chunks, skimmers
        self.buffer, self.at, self.line = "", 0, 1
        self.lossy = False
        self.open_arrays = 0
        self.window = _WINDOW

    def __iter__(self) -> Iterator[tuple[int, dict[str, Any] | str]]:
        while ahead := self._peek(_WINDOW):
            if gap := _GAP.match(ahead)[0]:  # type: ignore[index]
                if "[" * 100 in gap:
                    yield self.line + gap[: gap.index("[" * 100)].count("\n"), _TOO_DEEP
                    self._advance(gap.index("[" * 100))
                    self._skip_to(r"\n")
                    continue
                self.open_arrays += gap.count("[") - gap.count("]")
                self._advance(len(gap))
                if ahead[len(gap) : len(gap) + 1] != "{":
                    continue
            line, record = self.line, self._next()
            if record is not None:
                yield line, record
        if self.open_arrays > 0:
            yield self.line, "the file ends before its array does, so it was cut off"

    def _next(self) -> dict[str, Any] | str | None:
        if self.buffer[self.at] == "{":
            return self._skim_line() or self._object()
        ahead = self._peek(_WINDOW)
        if self.open_arrays > 0 and (scalar := _SCALAR.match(ahead)):
            self._advance(scalar.end())
            return None if scalar[0] == "null" else "the item is not a JSON object"
        self._skip_to(r"\n")
        return text.loss_reason(ahead.partition("\n")[0]) or "the line is not a JSON object"

    def _skim_line(self) -> dict[str, Any] | None:
        """A long line as decoded by the first skimmer that takes it; see `JsonFormat`."""
        if self.at and self.buffer[self.at - 1] != "\n":
            return None
        if (end := self.buffer.find("\n", self.at)) < 0:
            self._fill(len(self.buffer) - self.at + 1)
            end = self.buffer.find("\n", self.at)
        if self.lossy or not _LONG_LINE <= end - self.at <= MAX_RECORD:
            return None
        for skim in self.skimmers:
            with suppress(ValueError, RecursionError):
                if record := skim(self.buffer[self.at : end]):
                    self.at = end
                    return record
        return None

    def _object(self) -> dict[str, Any] | str:
        """Decode the object at the position, or return why it is broken."""
        # Parsing a slice keeps the cost of an error, which counts lines, near that of a record.
        size, decoder = self.window, _STRICT
        while True:
            ahead = self._peek(size)
            try:
                value, end = decoder.raw_decode(ahead)
            except json.JSONDecodeError as error:
                ran_out = error.pos > len(ahead) - 16 or error.msg.startswith("Unterminated")
                if error.msg.startswith("Invalid control"):
                    decoder = _LENIENT
                elif not ran_out or len(ahead) < size:
                    lost = text.loss_reason(ahead[: error.pos + 1].partition("\n")[0])
                    return self._skip_broken(lost or "the JSON is cut off or malformed")
                elif size >= MAX_RECORD:
                    return self._skip_broken(LOSSES[OVERSIZED])
                else:
                    size = min(size * 4, MAX_RECORD)
            except RecursionError:
                return self._skip_broken(_TOO_DEEP)
            except ValueError:
                return self._skip_broken("a number in the record has thousands of digits")
            else:
                self.window = min(max(_WINDOW, 2 * end, self.window * 3 // 4), MAX_RECORD)
                self._advance(end)
                return (self.lossy and text.loss_reason(ahead[:end])) or value

    def _skip_broken(self, reason: str) -> str:
        """Skip a broken record, by indentation or else by braces, and return the reason."""
        before = self.buffer[max(self.at - 64, 0) : self.at].rpartition("\n")[2]
        if not before.strip():
            self._skip_to(rf"\n(?=[ \t]{{0,{len(before)}}}[^\s}}\]])")
        elif end := self._closing_brace():
            self._advance(end)
            return reason
        else:
            self._skip_to(r"\n")
            reason += ", which also loses the rest of its line"
        self.open_arrays = 0  # The array's end may have been skipped too.
        return reason

    def _closing_brace(self) -> int | None:
        self._fill(MAX_RECORD // 8)
        depth = 0
        for token in _TOKEN.finditer(self.buffer, self.at, self.at + MAX_RECORD // 8):
            depth += (token[0] == "{") - (token[0] == "}")
            if depth == 0:
                return token.end() - self.at
            if token[0] == "\n" and self.buffer.startswith(("{", "["), token.end()):
                break
        return None

    def _skip_to(self, pattern: str) -> None:
        search = re.compile(pattern).search
        while not (match := search(self.buffer, self.at)):
            self._advance(max(len(self.buffer) - self.at - 80, 0))
            if not self._fill(len(self.buffer) - self.at + 1):
                self._advance(len(self.buffer) - self.at)
                return
        self._advance(match.end() - self.at)

    def _peek(self, size: int) -> str:
        self._fill(size)
        return self.buffer[self.at : self.at + size]

    def _fill(self, size: int) -> bool:
        """Have `size` characters ready, unless the file ends first."""
        while len(self.buffer) - self.at < size:
            if (chunk := next(self.chunks, None)) is None:
                return False
            context = min(self.at, 64)
            self.buffer, self.at = self.buffer[self.at - context :] + chunk, context
            self.lossy = bool(text.loss_reason(self.buffer))
        return True

    def _advance(self, count: int) -> None:
        self.line += self.buffer.count("\n", self.at, self.at + count)
        self.at += count
