"""Any value of a query as a table's cell: nodes and ids lead to their pages."""

import json
from typing import Any, NamedTuple

from app.web.pages.formatting import tweet_url, user_url
from graph.core.schema import KEYS
from graph.query.guard.json_values import JsonNode, JsonRelationship, as_text
from graph.query.guard.result_graph import caption

MAX_LETTERS, MAX_PIECES = 500, 40
_PAGES = {"User": user_url, "Tweet": tweet_url}
_ID_COLUMNS = {"user_id": "User", "author_id": "User", "tweet_id": "Tweet"}


class Piece(NamedTuple):
    text: str
    style: str = ""
    href: str | None = None


def pieces(column: str, value: Any) -> list[Piece]:
    if not (parts := _graph_parts(value)):
        return [_piece(column, value)]
    cut = [Piece("…")] if len(parts) > MAX_PIECES else []
    return [_piece("", part) for part in parts[:MAX_PIECES]] + cut


def _graph_parts(value: Any) -> list[Any]:
    """The nodes and relationships of a path or a list of them, in order; of other values, none."""
    match value:
        case {"nodes": [JsonNode(), *_] as nodes, "relationships": list(edges)} if (
            len(value) == 2 and len(nodes) == len(edges) + 1
        ):
            return [part for pair in zip(nodes, edges, strict=False) for part in pair] + nodes[-1:]
        case [JsonNode() | JsonRelationship(), *_]:
            return list(value)
    return []


def as_plain_table(columns: list[str], rows: list[list[Any]]) -> dict[str, list[Any]]:
    """The table with each node as its key, and a column of captions after each column of nodes."""
    table = {}
    for place, name in enumerate(columns):
        values = [row[place] for row in rows]
        table[name] = list(map(_plain, values))
        if any(isinstance(value, JsonNode) for value in values) and f"{name}_label" not in columns:
            table[f"{name}_label"] = list(map(_label, values))
    return {"columns": list(table), "rows": list(zip(*table.values(), strict=True))}


def _label(value: Any) -> str | None:
    if not isinstance(value, JsonNode):
        return None
    # With its @, a handle would have to be guarded as a formula.
    return value["properties"].get("screen_name") or caption(value)


def _plain(value: Any) -> Any:
    match value:
        case JsonNode():
            own = value["properties"]
            return next((own[key] for key in (*KEYS.values(), "id") if key in own), own)
        case JsonRelationship():
            return value["type"]
    parts = _graph_parts(value)
    return " ".join(as_text(_plain(part)) for part in parts) if parts else value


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
            name = f"@{handle}" if handle else own.get("text") or key
            return Piece(_text(name), href=address(label, key))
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
