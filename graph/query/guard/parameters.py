"""A query's parameters: which values Bolt can carry, and what typed text stands for."""

import json
import re
from collections.abc import Mapping
from datetime import date, datetime
from itertools import pairwise
from typing import Any

from graph.core.errors import Problem, TooLarge
from graph.query.guard.lexer import Token, tokenize
lazy from graph.ingest.formats.times import parse_time

# Properties of the graph that hold text, however much a value looks like a number.
_TEXT_KEY = (
    r"(?:\w+_)?ids?|screen_name|handle|name|description|location|text|lang|type|client|"
    r"tag|url|domain|label|split|group|model|sha256"
)
_COMPARED = r"(?:= ~|< >|! =|[<>] =|[=<>]|in)"
_EARLIER_ITEMS = r"(?:\[ (?:\S+ , )*)?"
_GROUPED_DIGITS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_SURROGATE = re.compile("[\ud800-\udfff]")


def check_text(text: str, what: str) -> None:
    if _SURROGATE.search(text):
        raise Problem(f"{what} holds half of a character (a lone surrogate); send it as UTF-8.")


def check_parameters(parameters: Mapping[str, Any], nesting: int) -> None:
    for name, root in parameters.items():
        what = f"The parameter {name[:40]!r}"
        pending = [(name, 0), (root, 0)]
        while pending:
            value, depth = pending.pop()
            if depth > nesting:
                raise TooLarge(f"{what} is nested over {nesting} deep; flatten it.")
            if isinstance(value, str):
                check_text(value, what)
            elif isinstance(value, int) and not -(2**63) <= value < 2**63:
                raise Problem(f"{what} holds an integer too large for Neo4j; pass it as text.")
            elif isinstance(value, dict):
                pending.extend((item, depth + 1) for item in (*value, *value.values()))
            elif isinstance(value, list | tuple):
                pending.extend((item, depth + 1) for item in value)


def parameter_names(cypher: str) -> list[str]:
    """The names of the query's parameters, in order of their first use."""
    pairs = pairwise(tokenize(cypher))
    return list(dict.fromkeys(name.text for sign, name in pairs if sign.code == "$"))


def typed_parameters(cypher: str, typed: Mapping[str, str]) -> dict[str, Any]:
    """Read values as typed on a command line: JSON where they are JSON, and otherwise text.

    Ids look like numbers, so a parameter that the query uses as text keeps its digits as text.
    One that it compares with a time is a time. A name that ends in a colon (from `NAME:=VALUE`) is
    JSON whatever its use.
    """
    sketch = _sketch(cypher)
    values: dict[str, Any] = {}
    for key, text in typed.items():
        name, strict = key.removesuffix(":"), key.endswith(":")
        as_text = not strict and _used_as_text(name.lower(), sketch)
        if not (strict or as_text):
            if time := _as_time(name.lower(), text, sketch):
                values[name] = time
                continue
            if _GROUPED_DIGITS.fullmatch(text) and _used_as_amount(name.lower(), sketch):
                text = text.replace(",", "")
        number = str if as_text else None
        try:
            value = json.loads(text, parse_int=number, parse_float=number, parse_constant=str)
        except (ValueError, RecursionError) as error:
            if strict:
                raise Problem(f"The value after {name}:= is not JSON; for text, use =.") from error
            value = text
        values[name] = text if as_text and not isinstance(value, str | list | dict) else value
    return values


def may_be_null(cypher: str, name: str) -> bool:
    """Whether the query provides for this parameter's having no value."""
    use = re.escape(f"${name.lower()}")
    return bool(re.search(rf" {use} is (not )?null | coalesce \( {use} ", _sketch(cypher)))


def _sketch(cypher: str) -> str:
    """One lower-case word for each token, so that a pattern can match a run of them."""
    return f" {' '.join(map(_word, tokenize(cypher)))} ".replace("$ ", "$")


def _word(token: Token) -> str:
    if token.kind == "string":
        return "''"
    return re.sub(r"\W", "_", token.text.lower()) if token.is_name else token.text


def _as_time(name: str, text: str, sketch: str) -> date | datetime | None:
    """The text as a time, if the query compares it with one, since text would match nothing."""

    def compared_with(other: str, signs: str = _COMPARED) -> bool:
        use = re.escape(f"${name}")
        return bool(re.search(rf" {other} {signs} {use} | {use} {signs} {other} ", sketch))

    if text.lstrip().startswith(('"', "[")):
        return None
    if compared_with(r"date \( [\w .]*\)"):
        return parse_time(text).date()
    if compared_with(r"\w+ \. (?:at|created_at|observed_at)"):
        return parse_time(text)
    # A variable may stand for anything, so here the text must look the part too.
    is_ordered = compared_with(r"(?<!\. )\w+(?! [.(])", "[<>](?: =)?")
    is_shifted = f" ${name} + duration " in sketch or f" ${name} - duration " in sketch
    looks_like_one = re.match(r"\s*\d{4}-\d\d-\d\d", text)
    return parse_time(text) if looks_like_one and (is_ordered or is_shifted) else None


def _used_as_amount(name: str, sketch: str) -> bool:
    use = re.escape(f"${name}")
    return bool(re.search(rf" (?:[<>](?: =)?|limit|skip) {use} | {use} [<>] ", sketch))


def _used_as_text(name: str, sketch: str) -> bool:
    if re.fullmatch(r"(\w+_)?ids?", name):
        return True
    use = re.escape(f"${name}")
    # UNWIND $people AS p, and [p IN $people | …], hand the value on.
    aliases = re.findall(rf" {use} as (\w+)| (\w+) in {use} ", sketch)
    use = "|".join([use, *(after or before for after, before in aliases)])
    patterns = (
        rf"\. (?:{_TEXT_KEY}) {_COMPARED} {_EARLIER_ITEMS}(?:{use})",
        rf"[{{,] (?:{_TEXT_KEY}) : (?:{use})",
        rf"(?:{use}) {_COMPARED} \w+ \. (?:{_TEXT_KEY})",
        rf"(?:contains|starts with|ends with|= ~) (?:{use})",
        rf"(?:tolower|toupper|trim|date|datetime) \( (?:{use}) \)",
    )
    return any(re.search(f" {pattern} ", sketch) for pattern in patterns)
