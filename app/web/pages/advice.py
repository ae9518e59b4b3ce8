"""Our messages are written for a terminal. In a browser, their advice leads to pages and fields."""

import re
from functools import cache

from markupsafe import Markup, escape

from app.web.pages.formatting import words
from workers.operations.core.declaration import operations
from workers.operations.core.requests import Input, inputs

# The page that does a command's work, by the command's first words. The longest match wins.
_PAGES = {
    "load": ("/upload", "Upload"),
    "load --help": ("/upload#formats", "Upload"),
    "analyze summary": ("/", "Overview"),
    "analyze network": ("/communities", "Communities"),
    **{
        f"analyze {name}": (f"/{name}", name.title())
        for name in ("coordination", "anomalies", "topics", "compare")
    },
    **{name: (f"/{name}", name.title()) for name in ("sources", "review", "search", "rising")},
    **dict.fromkeys(("query", "saved"), ("/query", "Query")),
    **dict.fromkeys(
        ("train", "models", "evaluate", "score-bots", "classify"), ("/models", "Models")
    ),
    "jobs": ("/jobs", "Jobs"),
    **dict.fromkeys(("collect stop", "collect status", "collect bluesky"), ("/collect", "Collect")),
    "unload": ("/sources", "Sources"),
    "labels": ("/review", "Review"),
    "slices": ("/operations", "Operations"),
}
_COMMAND = re.compile(r"(?P<verb>\b[Rr]un )?`flockgraph (?P<words>[^`]+)`")
# A value is a placeholder like NAME, or a pair like id=post_id. A word may be one of the choices.
_OPTION = re.compile(
    r"(?P<verb>\badd |\bwith )?(?<![\w-])--(?P<flag>[a-z][a-z-]*)"
    r"(?: (?P<value>\w+=|@?[A-Z]{2,}\b)| (?P<word>[a-z-]+))?"
)
_INVALID = re.compile(r"^(\w+)(?= is not valid: )")


def prose(text: str) -> Markup:
    """One of our messages as HTML. What stands between backticks is code, unless it has a page."""
    # A query's own limit can be raised only in a terminal.
    html = str(escape(text)).replace("--timeout or ", "")
    html = _INVALID.sub(lambda match: _field(match[1]), _COMMAND.sub(_page, html))
    parts = re.split("`([^`]+)`", html)
    # One field takes all the pairs of a repeated option.
    plain = (re.sub(r"(?<!,)(?<!add) --column(?= \w+=)", ",", part) for part in parts[::2])
    parts[::2] = [_OPTION.sub(_option, part) for part in plain]
    parts[1::2] = [f"<code>{part}</code>" for part in parts[1::2]]
    return Markup("".join(parts))


def _page(match: re.Match[str]) -> str:
    known = [start for start in _PAGES if f"{match['words']} ".startswith(f"{start} ")]
    if not known:
        return match[0]
    path, title = _PAGES[max(known, key=len)]
    before = match.string[: match.start()]
    phrase = f'{"use " if match["verb"] else ""}the <a href="{path}">{title} page</a>'
    return phrase[0].upper() + phrase[1:] if not before or before.endswith(". ") else phrase


def _option(match: re.Match[str]) -> str:
    if not (field := _fields_by_flag().get(match["flag"])):
        return match[0]
    verb, word = match["verb"] or "", match["word"] or ""
    if verb == "add ":
        verb = "tick " if field.kind == "boolean" else "set "
    if match["value"] or word in field.choices:
        rest = f"{' set' if verb == 'with ' else ''} to {match['value'] or word}"
    else:
        rest = word and f" {word}"
    return verb + _field(field.name) + rest


def _field(name: str) -> str:
    return f'<b data-field="{name}">{words(name)}</b>'


@cache
def _fields_by_flag() -> dict[str, Input]:
    """The fields of all forms, by the option that the command line has for each."""
    fields = {}
    for operation in operations().values():
        for field in inputs(operation.request) if operation.route else ():
            usual = field.name.removesuffix("s") if field.kind == "array" else field.name
            option = operation.options.get(field.name) or f"--{usual.replace('_', '-')}"
            fields[option.split()[0].removeprefix("--")] = field
    return fields
