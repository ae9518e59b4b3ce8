"""What a query may say. Writes are not judged here: Neo4j itself knows them best."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from graph.core.errors import Problem, TooLarge
from graph.query.guard.lexer import Located, Token, place_of, tokenize
from graph.query.guard.limits import Limits
from graph.query.guard.parameters import check_parameters, check_text

READ_ONLY = "Queries are read-only, and this one would change the graph; use `flockgraph load`."

PROCEDURES = (
    "db.labels",
    "db.relationshipTypes",
    "db.propertyKeys",
    "db.schema.visualization",
    "db.schema.nodeTypeProperties",
    "db.schema.relTypeProperties",
    "db.index.fulltext.queryNodes",
    "db.index.fulltext.queryRelationships",
    "db.index.vector.queryNodes",
    "db.index.vector.queryRelationships",
)
NAMESPACES = (
    "date",
    "datetime",
    "localdatetime",
    "time",
    "localtime",
    "duration",
    "point",
    "vector.similarity",
    "coll",
    "string",
    "uuid",
)
# In the order in which they are tried, so that a query means the same on every server.
LANGUAGES = ("5", "25")

_READS = {"MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN", "CALL", "LET", "FOR", "FILTER", "WHEN"}
_WRITES = {"CREATE", "INSERT", "MERGE", "SET", "REMOVE", "DELETE", "DETACH", "NODETACH", "FOREACH"}
# What can follow a variable, property or label that happens to be named `call`, `show` or `use`.
_KEYWORDS = (
    _READS
    | _WRITES
    | {"AND", "OR", "XOR", "NOT", "IS", "IN", "CONTAINS", "STARTS", "ENDS", "AS", "WHERE", "FROM"}
    | {"THEN", "ELSE", "END", "ORDER", "ASC", "ASCENDING", "DESC", "DESCENDING"}
    | {"SKIP", "OFFSET", "LIMIT", "UNION", "USING", "FINISH", "NEXT", "GROUP", "SEARCH"}
)
_NO_FILES = "Queries cannot read files or URLs with LOAD CSV; use `flockgraph load`."
_NO_ADMIN = "Queries cannot see or manage the server; use the login from `flockgraph credentials`."
# Words that open a clause when a name follows them, and are otherwise names themselves.
_REFUSED_CLAUSES = {
    "LOAD": _NO_FILES,
    "SHOW": _NO_ADMIN,
    "TERMINATE": _NO_ADMIN,
    "USE": "Queries read the study's own database; leave out USE.",
}
_END = Token("symbol", "")


class Checked(NamedTuple):
    """A query that has passed the rules, with the options that stand before its first clause."""

    cypher: str
    parameters: dict[str, Any]
    limits: Limits
    explain: bool
    language: str | None  # the number after CYPHER


def check(cypher: str, parameters: Mapping[str, Any], limits: Limits) -> Checked:
    """Apply every rule that needs no server, and raise a Problem for a query that may not run."""
    check_text(cypher, "The query")
    check_parameters(parameters, limits.nesting)
    if len(cypher) > limits.length:
        raise TooLarge(
            f"The query is longer than {limits.length:,} characters; pass long lists as parameters."
        )
    tokens = tokenize(cypher)
    if tokens and tokens[-1].code == ";":
        tokens.pop()
    explain, language, tokens = _split_options([*tokens, _END])

    try:
        _check_clauses(tokens)
        _check_start(tokens[0])
        _check_nesting(tokens, limits.nesting)
        _check_calls(tokens)
    except _Refused as refusal:
        token, message = refusal.args
        raise Located(message, *place_of(cypher, token.start)) from None
    _check_ranges(tokens, parameters, limits.range)
    return Checked(cypher, dict(parameters), limits, explain, language)


class _Refused(Exception):
    """Takes the token at fault and the message."""


def _split_options(tokens: list[Token]) -> tuple[bool, str | None, list[Token]]:
    """EXPLAIN and CYPHER 5 or 25, in either order, and the tokens after them."""
    explain, language = False, None
    while True:
        if tokens[0].code == "EXPLAIN" and not explain:
            explain, tokens = True, tokens[1:]
        elif tokens[0].code == "CYPHER" and tokens[1].text in LANGUAGES and not language:
            language, tokens = tokens[1].text, tokens[2:]
        else:
            return explain, language, tokens


def _check_clauses(tokens: list[Token]) -> None:
    for token, following in pairwise(tokens):
        opens_clause = (
            following.code not in _KEYWORDS if following.is_name else following.code == "("
        )
        if opens_clause and (message := _REFUSED_CLAUSES.get(token.code)):
            raise _Refused(token, message)
        if token.code == ";":
            raise _Refused(token, "Send one statement at a time, or join them with UNION.")


def _check_start(first: Token) -> None:
    if first is _END:
        raise Problem("The query is empty; try MATCH (u:User) RETURN u LIMIT 5.")
    if first.code in _WRITES:
        raise _Refused(first, READ_ONLY)
    if first.code == "PROFILE":
        raise _Refused(first, "PROFILE is not available; use EXPLAIN to see the plan.")
    if first.code not in _READS and first.code != "{":
        raise _Refused(
            first,
            "Queries are read-only and start with a clause such as MATCH, WITH, UNWIND, LET, "
            f"CALL or RETURN, not {first.text[:40]!r}.",
        )


def _check_nesting(tokens: list[Token], limit: int) -> None:
    depth = 0
    for token in tokens:
        depth += (token.code in ("(", "[", "{")) - (token.code in (")", "]", "}"))
        if depth > limit:
            raise TooLarge(f"The query nests brackets over {limit} deep; split it up with WITH.")


def _check_calls(tokens: list[Token]) -> None:
    start = 0
    while tokens[start] is not _END:
        end = start + 1
        if tokens[start].is_name:
            while tokens[end].code == "." and tokens[end + 1].is_name:
                end += 2
            name = "".join(token.text for token in tokens[start:end])
            after_call = tokens[start - 1].code == "CALL"
            is_keyword = end == start + 1 and tokens[start].code in _KEYWORDS
            if name not in PROCEDURES:
                if after_call and not is_keyword:
                    raise _Refused(
                        tokens[start],
                        f"The procedure {name[:80]!r} is not allowed in a read-only query; "
                        f"these are: {', '.join(PROCEDURES)}.",
                    )
                namespace = name.rpartition(".")[0].lower()
                if tokens[end].code == "(" and "." in name and namespace not in NAMESPACES:
                    raise _Refused(
                        tokens[start],
                        f"The function {name[:80]!r} is not allowed; use Cypher's built-in ones.",
                    )
        start = end


def _check_ranges(tokens: list[Token], parameters: Mapping[str, Any], limit: int) -> None:
    """Neo4j cannot stop inside an expression, so a huge list would outlive every other limit."""
    for index, (token, following) in enumerate(pairwise(tokens)):
        if not (token.is_name and token.text.lower() == "range" and following.code == "("):
            continue
        arguments, end = _constants(tokens, index + 2, parameters)
        # UNWIND and FOR make rows one at a time, and those the time limit does stop.
        before = [earlier.code for earlier in tokens[max(index - 3, 0) : index]]
        unwound = (before[-1:] == ["UNWIND"] and tokens[end].code == "AS") or (
            before[::2] == ["FOR", "IN"] and tokens[end].code in _READS
        )
        if len(arguments) in (2, 3) and not unwound:
            first, last, step = [*arguments, 1][:3]
            if step and (last - first) // step >= limit:
                raise TooLarge(
                    f"A range() of more than {limit:,} numbers could exhaust the server; "
                    "use a smaller one."
                )


def _constants(
    tokens: list[Token], index: int, parameters: Mapping[str, Any]
) -> tuple[list[int], int]:
    """A call's arguments if each is a product of known integers, and the index after the call."""
    values = [1]
    while True:
        value: Any = None
        if tokens[index].code == "-":
            values[-1] *= -1
            index += 1
        if tokens[index].code == "$":
            index += 1
            value = parameters.get(tokens[index].text)
        elif tokens[index].kind == "number":
            value = _integer(tokens[index].text)
        if not isinstance(value, int) or tokens[index] is _END:
            return [], index
        values[-1] = max(-(2**64), min(values[-1] * value, 2**64))
        separator = tokens[index + 1].code
        if separator not in ("*", ",", ")"):
            return [], index
        index += 2
        if separator == ")":
            return values, index
        if separator == ",":
            values.append(1)


def _integer(text: str) -> int | None:
    try:
        return int(text, 0)
    except ValueError:
        return None
