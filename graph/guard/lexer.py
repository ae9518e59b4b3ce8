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


class Token(NamedTuple):
    kind: str  # word, quoted (a name in backticks), string, number or symbol
    text: str  # without its backticks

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
            raise Problem(f"The {_UNCLOSED[value]} that starts at {_place(match)} is never closed.")
        if kind == "quoted":
            value = value[1:-1].replace("``", "`")
        if kind != "comment":
            tokens.append(Token(kind, value))
    return tokens


def _decode(match: re.Match[str]) -> str:
    if match[0] == "\\\\":
        return match[0]
    if match[1] is None or match[1].lower() == "005c":
        raise Problem(
            f"The \\u at {_place(match)} needs four hex digits other than 005C; "
            "for a backslash, write \\\\."
        )
    return chr(int(match[1], 16))


def _place(match: re.Match[str]) -> str:
    lines = match.string[: match.start()].split("\n")
    return f"line {len(lines)}, column {len(lines[-1]) + 1}"
