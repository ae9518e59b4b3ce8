"""What a saved query is made of, and how typed text becomes its parameters' values."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from graph.core.errors import Problem
from graph.query.guard.parameters import parameter_names
lazy from graph.ingest.formats.times import parse_time

# `auto` is text that gets its type from its looks and its use in the query, and `any` is JSON.
Kind = Literal[
    "auto",
    "user",
    "tweet",
    "hashtag",
    "link",
    "text",
    "integer",
    "number",
    "boolean",
    "time",
    "any",
]
_TEXT = TypeAdapter(str, config=ConfigDict(coerce_numbers_to_str=True))
_READERS: dict[str, tuple[TypeAdapter[Any], str]] = {
    "integer": (TypeAdapter(int), "a whole number"),
    "number": (TypeAdapter(float, config=ConfigDict(allow_inf_nan=False)), "a number"),
    "boolean": (TypeAdapter(bool), "true or false"),
}


class Parameter(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(max_length=100)
    type: Kind = "any"
    default: Any = None
    description: str = Field("", max_length=500)

    def read(self, value: Any) -> Any:
        """The value in this parameter's type. A blank one gives the default, which may be None."""
        if value is None or value == "":
            value = self.default
        if value is None or self.type in ("any", "auto"):
            return value
        reader, expected = _READERS.get(self.type, (_TEXT, "text"))
        try:
            typed = reader.validate_python(value)
        except ValidationError as error:
            raise Problem(
                f"The parameter {self.name} takes {expected}, not {str(value)[:40]!r}."
            ) from error
        return parse_time(typed) if self.type == "time" else typed


class Definition(BaseModel):
    """A query to save. A parameter that it uses and does not declare has the type `any`."""

    model_config = ConfigDict(extra="forbid")

    title: str = Field("", max_length=200)
    description: str = Field("", max_length=2000)
    cypher: str
    view: Literal["table", "network"] = "table"
    parameters: list[Parameter] = Field([], max_length=100)


class SavedQuery(Definition):
    name: str
    library: bool = False

    @model_validator(mode="after")
    def _complete(self) -> Self:
        used = parameter_names(self.cypher)
        declared = {parameter.name: parameter for parameter in self.parameters}
        if unused := [name for name in declared if name not in used]:
            raise Problem(f"The query does not use ${unused[0]}; use it or leave it out.")
        self.parameters = [
            declared.get(name) or Parameter(name=name[:100])
            for name in dict.fromkeys([*declared, *used])
        ]
        self.title = self.title or self.name
        return self
