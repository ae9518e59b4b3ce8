"""The parts that requests are made of, and how a request is checked and described."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, NamedTuple

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationError,
    ValidationInfo,
)
from pydantic_core import core_schema

from graph.core.errors import Problem

# The validation context of a request from the study's owner, on the study's machine.
LOCAL = "local"
# No longer id can be loaded.
MAX_ID_LENGTH = 4000


class Request(BaseModel):
    """An operation's input. It may come over REST, so it names no path or address to open."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


# A whole number is exact in JSON, so it can stand for its digits. A fraction may have been rounded.
Id = Annotated[
    str,
    GetPydanticSchema(
        lambda *_: core_schema.union_schema(
            [
                core_schema.str_schema(min_length=1, max_length=MAX_ID_LENGTH),
                core_schema.no_info_after_validator_function(
                    str, core_schema.int_schema(strict=True)
                ),
            ],
            custom_error_type="text",
            custom_error_message=f"Input should be a string of 1 to {MAX_ID_LENGTH} characters",
        )
    ),
]


@dataclass(frozen=True)
class RemoteLimit:
    """Annotates a number, or a list's length, that only the study's owner may take above `most`."""

    most: int

    def __get_pydantic_core_schema__(self, kind: Any, handler: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_after_validator_function(self._check, handler(kind))

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        described = handler(schema)
        return described | {"maxItems" if "items" in described else "maximum": self.most}

    def _check(self, value: Any, info: ValidationInfo) -> Any:
        size = len(value) if isinstance(value, list) else value or 0
        if info.context != LOCAL and size > self.most:
            raise ValueError(f"the most is {self.most:,}")
        return value


class ById(Request):
    id: str


class Page(Request):
    limit: Annotated[int, RemoteLimit(1000)] = Field(
        100, ge=1, le=10**9, description="How many to list."
    )
    offset: int = Field(0, ge=0, le=10**12, description="How many to skip.")


@contextmanager
def explained(label: Callable[[str], str | None] = lambda field: None) -> Iterator[None]:
    """Turn a failed validation into one sentence. `label` may give a field's name for it."""
    try:
        yield
    except ValidationError as error:
        first = error.errors(include_input=False, include_url=False)[0]
        path = "".join(f"[{p}]" if isinstance(p, int) else f".{p[:60]}" for p in first["loc"])
        where = label(str(first["loc"][0])) or path.lstrip(".") if path else "The request"
        message = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise Problem(f"{where} is not valid: {message}.") from error


def assignments(items: Iterable[str] | None, option: str) -> dict[str, str]:
    """Split the values of a repeated `option NAME=VALUE`."""
    values = {}
    for item in items or ():
        key, equals, value = item.partition("=")
        if not (key and equals):
            raise Problem(f"{option} takes NAME=VALUE, not {item!r}.")
        values[key] = value
    return values


class Input(NamedTuple):
    """A request's field, as an option or a form offers it.

    `kind` is a JSON type; or `const` for a fixed value, or `json` for one with nested fields.
    """

    name: str
    kind: str
    default: Any
    choices: list[str]
    help: str
    required: bool


@cache
def inputs(request: type[BaseModel]) -> list[Input]:
    """The request's fields, in order."""
    schema = request.model_json_schema()
    required = schema.get("required", ())
    return [_input(name, field, name in required) for name, field in schema["properties"].items()]


def _input(name: str, field: dict[str, Any], required: bool) -> Input:
    alternatives = field.get("anyOf", [{}])
    # Where text will do, as for a span that may also be seconds, anything can be typed.
    shape = field | next((a for a in alternatives if a.get("type") == "string"), alternatives[0])
    items = shape.get("items", {})
    is_nested = "type" not in shape or "$ref" in items or items.get("type") == "object"
    return Input(
        name,
        kind="const" if "const" in field else "json" if is_nested else shape["type"],
        default=field.get("const", field.get("default")),
        choices=shape.get("enum") or items.get("enum", []),
        help=field.get("description", ""),
        required=required,
    )
