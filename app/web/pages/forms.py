"""A form's fields from the model that REST checks it with, so that the two cannot drift apart."""

from typing import Any, NamedTuple

from pydantic import BaseModel


class Field(NamedTuple):
    """`kind` is a JSON type, and tells the page's script how to send the value."""

    name: str
    kind: str
    default: Any
    choices: list[str]
    help: str
    required: bool


def fields(model: type[BaseModel], /, **choices: list[str]) -> list[Field]:
    schema = model.model_json_schema()
    found = []
    for name, own in schema["properties"].items():
        first = own | own.get("anyOf", [{}])[0]
        kind = "const" if "const" in own else first.get("type", "string")
        listed = choices.get(name) or first.get("enum") or first.get("items", {}).get("enum", [])
        default, required = own.get("const", own.get("default")), name in schema.get("required", ())
        found.append(Field(name, kind, default, listed, own.get("description", ""), required))
    return found
