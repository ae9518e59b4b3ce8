"""Any value of a query as a table's cell: nodes and ids lead to their pages."""

import json
from typing import Any, NamedTuple

from app.web.pages.formatting import tweet_url, user_url
from graph.core.schema import KEYS
from graph.query.guard.json_values import JsonNode, JsonRelationship

MAX_LETTERS, MAX_PIECES = 500, 40
_PAGES = {"User": user_url, "Tweet": tweet_url}
_ID_COLUMNS = {"user_id": "User", "author_id": "User", "tweet_id": "Tweet"}


class Piece(NamedTuple):
    text: str
    style: str = ""
    href: str | None = None


def pieces(column: str, value: Any) -> list[Piece]:
    match value:
        case {"nodes": [JsonNode(), *_] as nodes, "relationships": list(edges)} if (
            len(value) == 2 and len(nodes) == len(edges) + 1
        ):
            path = [part for pair in zip(nodes, edges, strict=False) for part in pair] + nodes[-1:]
        case [JsonNode() | JsonRelationship(), *_]:
            path = value
        case _:
            return [_piece(column, value)]
    cut = [Piece("…")] if len(path) > MAX_PIECES else []
    return [_piece("", part) for part in path[:MAX_PIECES]] + cut


def address(label: str | None, key: Any) -> str | None:
    return _PAGES[label](key) if label in _PAGES and key and isinstance(key, str) else None


def _piece(column: str, value: Any) -> Piece:
    match value:
        case None:
            return Piece("null", "note")
        case JsonRelationship():
            return Piece(value["type"], "tag")
        case JsonNode() if label := next((name for name in value["labels"] if name in KEYS), None):
            own = value["properties"]
            key, handle = own.get(KEYS[label]), own.get("screen_name")
            caption = f"@{handle}" if handle else own.get("text") or key
            return Piece(_text(caption), href=address(label, key))
        case JsonNode():
            return Piece(_text(value["properties"]))
        case float():
            return Piece(str(round(value, 4)) if abs(value) >= 0.01 else f"{value:.3g}", "n")
        case int() if not isinstance(value, bool):
            return Piece(str(value), "n")
    label = next((label for end, label in _ID_COLUMNS.items() if column.endswith(end)), None)
    return Piece(_text(value), href=address(label, value))


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= MAX_LETTERS else f"{text[:MAX_LETTERS]}…"
