"""Parts of requests and replies that several routes share."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, StrictInt
from pydantic_core import core_schema

from graph.ingest.batch import MAX_KEY_BYTES

# A whole number is exact in JSON, so it can stand for its digits. A fraction may have been rounded.
Text = Annotated[
    str | StrictInt,
    GetPydanticSchema(
        lambda *_: core_schema.union_schema(
            [
                core_schema.str_schema(min_length=1, max_length=MAX_KEY_BYTES),
                core_schema.int_schema(strict=True),
            ],
            custom_error_type="text",
            custom_error_message=f"Input should be a string of 1 to {MAX_KEY_BYTES} characters",
        )
    ),
]


class Draft(BaseModel):
    model_config = ConfigDict(extra="forbid")

    author_id: Text
    text: str = Field(max_length=25_000)
    lang: str | None = Field(None, max_length=35)


class Prediction(BaseModel):
    user_id: str
    tweet_id: str | None
    at: str
    like: float | None
    retweet: float | None
    reply: float | None
    quote: float | None
    cold_start: bool = Field(description="The reader, tweet or draft's author is not in the graph.")
    note: str | None = Field(None, description="Only where there is no score: the reason.")
    reasons: dict[str, list[dict[str, Any]]] | None = None
