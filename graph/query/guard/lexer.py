"""Splits Cypher into tokens, so that rules never mistake a string or a comment for code.

It must agree with Neo4j on where strings, comments and quoted names end. Elsewhere it errs towards
splitting: a keyword that Neo4j sees is always a word of its own here.
"""

import re
from typing import NamedTuple

from graph.core.errors import Problem

_ESCAPE = re.compile(r"\\\\|\\u([0-9a-fA-F]{4})?")
_TOKEN = re.compile(
    r"""
      (?P<comment> //[^\r\n]* | /\*.*?\*/ )
    | (?P<interpolated> [sS]['"] )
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
# The text of an interpolated string, with its closing quote or the brace of its next expression.
_PIECE = {
    "'": re.compile(r"(?:[^'{\\]|\\.)*+['{]", re.DOTALL),
    '"': re.compile(r'(?:[^"{\\]|\\.)*+["{]', re.DOTALL),
}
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
    """The query's tokens, without comments.

    An interpolated string of Cypher 25, `s"a{x}b"`, gives a string for each piece of text, and the
    braces and tokens of each expression between them.
    """
    # Neo4j decodes \uXXXX everywhere before it reads anything, so an escape can end a string.
    text = _ESCAPE.sub(_decode, cypher)
    tokens: list[Token] = []
    # For each open brace, the opening of the interpolated string that goes on after it, if any.
    braces: list[Token | None] = []
    position = 0
    while match := _TOKEN.search(text, position):
        token, position = Token(str(match.lastgroup), match[0], match.start()), match.end()
        opening = None
        if token.kind == "unclosed":
            raise _unclosed(cypher, token.text, token.start)
        if token.kind == "interpolated":
            opening = token
        elif token.kind == "quoted":
            tokens.append(token._replace(text=token.text[1:-1].replace("``", "`")))
        elif token.kind != "comment":
            tokens.append(token)
        if token.code == "{":
            braces.append(None)
        elif token.code == "}" and braces:
            opening = braces.pop()
        if opening:
            quote = opening.text[-1]
            if not (piece := _PIECE[quote].match(text, position)):
                raise _unclosed(cypher, quote, opening.start)
            tokens.append(Token("string", piece[0][:-1], position))
            position = piece.end()
            if piece[0].endswith("{"):
                tokens.append(Token("symbol", "{", position - 1))
                braces.append(opening)
    if opening := next(filter(None, braces), None):
        raise _unclosed(cypher, opening.text[-1], opening.start)
    return tokens


def place_of(cypher: str, start: int) -> tuple[int, int]:
    """The line and column, in the query as it was written, of a token's `start`."""
    for escape in _ESCAPE.finditer(cypher):
        if escape[1] and escape.start() < start:
            start += len(escape[0]) - 1
    return _place(cypher[:start])


def _unclosed(cypher: str, delimiter: str, start: int) -> Located:
    message = f"The {_UNCLOSED[delimiter]} that starts at {{}} is never closed."
    return _fault(message, place_of(cypher, start))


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
