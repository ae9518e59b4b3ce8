"""Splits Cypher into tokens, so that rules never mistake a string or a comment for code.

It must agree with Neo4j on where strings, comments and quoted names end. Elsewhere it errs towards
splitting: a keyword that Neo4j sees is always a word of its own here.
"""

import re
from typing import NamedTuple

from graph.errors import Problem

_ESCAPE = re.compile(r"\\\\|\\u([0-9a-fA-F]{4})?")
_TOKEN = re.compile(
    r"""
      (?P<comment> //[^\r\n]* | /\*.*?\*/ )
    | (?P<string> '(?:[^'\\]|\\.)*+' | "(?:[^"\\]|\\.)*+" )
    | (?P<quoted> `(?:[^`]|``)*+` )
    | (?P<unclosed> ['"`] | /\* )
    | (?P<number> 0[xX][0-9a-fA-F_]+ | 0o[0-7_]+
        | (?: [0-9][0-9_]* (?:\.[0-9][0-9_]*)? | \.[0-9][0-9_]* ) (?:[eE][+-]?[0-9]+)? )
    | (?P<word> \w+ )
    | (?P<symbol> \.\. | [!-~] )
    """,
    re.VERBOSE | re.DOTALL,
)
_UNCLOSED = {"'": "string", '"': "string", "`": "name in backticks", "/*": "comment"}


class Located(Problem):
    """A fault at a place in a query. Both numbers start at 1, and columns are in code points."""

    def __init__(self, message: str, line: int, column: int) -> None:
        super().__init__(message)
        self.line, self.column = line, column


class Token(NamedTuple):
    kind: str  # word, quoted (a name in backticks), string, number or symbol
    text: str  # without its backticks
    start: int = 0  # in the query with its \u escapes decoded

    @property
    def is_name(self) -> bool:
        return self.kind in ("word", "quoted")

    @property
    def code(self) -> str:
        """A symbol, or a bare word in capitals. Empty for what can only be data or a name."""
        return self.text.upper() if self.kind in ("word", "symbol") else ""


def tokenize(cypher: str) -> list[Token]:
    # Neo4j decodes \uXXXX everywhere before it reads anything, so an escape can end a string.
    text = _ESCAPE.sub(_decode, cypher)
    tokens = []
    for match in _TOKEN.finditer(text):
        kind, value = str(match.lastgroup), match[0]
        if kind == "unclosed":
            message = f"The {_UNCLOSED[value]} that starts at {{}} is never closed."
            raise _fault(message, place_of(cypher, match.start()))
        if kind == "quoted":
            value = value[1:-1].replace("``", "`")
        if kind != "comment":
            tokens.append(Token(kind, value, match.start()))
    return tokens


def place_of(cypher: str, start: int) -> tuple[int, int]:
    """The line and column, in the query as it was written, of a token's `start`."""
    for escape in _ESCAPE.finditer(cypher):
        if escape[1] and escape.start() < start:
            start += len(escape[0]) - 1
    return _place(cypher[:start])


def _decode(match: re.Match[str]) -> str:
    if match[0] == "\\\\":
        return match[0]
    if match[1] is None or match[1].lower() == "005c":
        raise _fault(
            "The \\u at {} needs four hex digits other than 005C; for a backslash, write \\\\.",
            _place(match.string[: match.start()]),
        )
    return chr(int(match[1], 16))


def _place(before: str) -> tuple[int, int]:
    lines = before.split("\n")
    return len(lines), len(lines[-1]) + 1


def _fault(message: str, place: tuple[int, int]) -> Located:
    return Located(message.format("line {}, column {}".format(*place)), *place)
