"""Why a query failed, in one sentence."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

from neo4j import exceptions

from graph.core.errors import Problem, TooLarge, Unavailable
from graph.query.guard.lexer import Located
from graph.query.guard.limits import Limits
from graph.query.guard.rules import READ_ONLY

_PLACE = re.compile(r"\s*\(line (\d+), column (\d+) \(offset: \d+\)\)")
# A page of keywords that could have come next, a caret under a quoted line, a Java class.
_NOISE = re.compile(r": expected .{120,}|\n *\^|Caused by: [\w.]+: ")


class Interrupted(Unavailable):
    """Neo4j went away while a query ran, which that query may have caused."""


def timed_out(limits: Limits) -> Problem:
    return Problem(
        f"The query timed out after {limits.timeout:g} s; narrow it, or allow more time with "
        "--timeout or FLOCKGRAPH_QUERY_TIMEOUT."
    )


@contextmanager
def explained(limits: Limits, cypher: str = "", added_lines: int = 0) -> Iterator[None]:
    """Turn a statement's failure into a Problem. `added_lines` were put before `cypher`."""
    try:
        yield
    except (exceptions.ServiceUnavailable, exceptions.SessionExpired) as error:
        raise Interrupted(
            "Neo4j stopped while the query ran, perhaps because it filled the memory; "
            "wait for the restart, then try a smaller query."
        ) from error
    except exceptions.DatabaseUnavailable:
        raise
    except exceptions.Neo4jError as error:
        if (error.code or "").endswith("TransactionStartFailed"):
            raise  # No query could run, so this one is not at fault.
        raise _problem(error, limits, cypher, added_lines) from error
    except exceptions.BrokenRecordError as error:
        raise Problem(
            "The result holds a value that cannot be read, such as a year outside 1 to 9999; "
            "return it with toString()."
        ) from error
    except RecursionError as error:
        raise TooLarge("The result is nested too deeply; return flatter values.") from error


def _problem(
    error: exceptions.Neo4jError, limits: Limits, cypher: str, added_lines: int
) -> Problem:
    title = (error.code or "").rpartition(".")[2]
    message = error.message or title
    if title.startswith("TransactionTimedOut"):
        return timed_out(limits)
    if "Memory" in title:
        return Problem(
            "The query needs more memory than Neo4j allows; filter earlier, or collect and sort "
            "fewer rows."
        )
    if title == "StackOverFlowError":
        return TooLarge("The query is too intricate for Neo4j; pass long lists as parameters.")
    if title == "AccessMode":
        return Problem(READ_ONLY)
    if title == "ParameterMissing":
        names = message.partition(": ")[2]
        return Problem(f'Missing parameter: {names}; use --param NAME=VALUE or "parameters".')

    if place := _PLACE.search(message):
        message = message[: place.start()]
    detail = textwrap.shorten(_NOISE.sub("", message[:2000]), 300, placeholder=" …").rstrip(".")
    detail = detail.replace("/ by zero", "division by zero")
    what = "Cypher syntax error" if title == "SyntaxError" else "The query failed"
    if place:
        line, column = max(1, int(place[1]) - added_lines), int(place[2])
        # Neo4j counts an emoji as two.
        text = "".join(cypher.split("\n")[line - 1 : line])
        before = text.encode("utf-16-le")[: 2 * (column - 1)]
        column -= len(before) // 2 - len(before.decode("utf-16-le", "replace"))
        return Located(f"{what} at line {line}, column {column}: {detail}.", line, column)
    kind = Unavailable if isinstance(error, exceptions.TransientError) else Problem
    return kind(f"{what}: {detail}.")
