"""Write every account's or post's embedding as a row of a table."""

from typing import Annotated, Literal, TypedDict

from pydantic import Field
lazy import polars as pl

from workers.operations.core import Context, Request, Role, operation
lazy from ml.node.edges import ids
lazy from ml.node.embeddings import embeddings
lazy from workers.learning.batch import stash


class VectorsRequest(Request):
    entity: Literal["user", "tweet"] = Field("user", description="Whose vectors to make.")
    by: Literal["ties", "words"] = Field("ties", description="What they are made from.")


class Vectors(TypedDict):
    rows: int
    batch: Annotated[str, Field(description="`GET /jobs/{id}/rows` lists its rows.")]


@operation("POST /vectors", Role.writer, job="vectors")
def vectors(context: Context, request: VectorsRequest) -> Vectors:
    snapshot = context.snapshot()
    context.report("Computing the vectors")
    values = embeddings(snapshot, request.entity, request.by)
    table = pl.DataFrame(values, [f"v{n}" for n in range(values.shape[1])], orient="row")
    table = table.insert_column(0, ids(snapshot, request.entity).alias(f"{request.entity}_id"))
    known = table.filter(values.any(axis=1))
    return {"rows": known.height, "batch": stash(context.store, known)}
