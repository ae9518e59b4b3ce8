"""List the accounts or posts that are most like one, by ties, words or both."""

from contextlib import suppress
from typing import Annotated, Literal, TypedDict

from pydantic import Field
lazy import polars as pl

from graph.core.errors import NotFound
from workers.operations.core import Context, Id, Request, Role, operation
lazy from graph.query.handles import id_of
lazy from graph.snapshot.files import Snapshot
lazy from graph.snapshot.tables import locate
lazy from ml.analyses.similar.cache import index_with
lazy from ml.node.embeddings import readable

# The seconds that a request waits for the first vectors.
PATIENCE = 20


class SimilarRequest(Request):
    id: Id = Field(description="An account's id or @handle, or a post's id.")
    by: Literal["ties", "words", "both"] = Field("both", description="What to compare.")
    entity: Literal["user", "tweet"] | None = Field(
        None, description="Which is meant, if an account and a post have this id."
    )
    limit: int = Field(10, ge=1, le=500, description="How many to list.")


class Similar(TypedDict):
    id: str
    similarity: Annotated[float, Field(description="A cosine, from 0 to 1.")]
    caption: Annotated[str | None, Field(description="An account's handle or a post's text.")]
    shared: Annotated[
        list[str], Field(description="Words, @handles, #hashtags, links, and else TYPE:ID.")
    ]


class SimilarList(TypedDict):
    id: str
    entity: str
    similar: list[Similar]


@operation("GET /similar", Role.reader, options={"id": "USER|TWEET"}, example={"id": "1"})
def similar(
    context: Context, request: SimilarRequest, *, patience: float | None = PATIENCE
) -> SimilarList:
    name = request.id.strip()
    ids = {"user": name if request.entity == "tweet" else id_of(context.db, name), "tweet": name}
    ids = {entity: id for entity, id in ids.items() if request.entity in (None, entity)}
    with suppress(NotFound):
        return _similar(context, context.snapshot(), ids, request, patience)
    # It may have arrived a moment ago.
    return _similar(context, context.snapshot(latest=True), ids, request, patience)


def _similar(
    context: Context,
    snapshot: Snapshot,
    ids: dict[str, str],
    request: SimilarRequest,
    patience: float | None,
) -> SimilarList:
    """For the first of `ids`, by "user" or "tweet", that the snapshot has."""
    for entity, id in ids.items():
        nodes = snapshot.tables.nodes[entity.title()]
        if locate(nodes["key"], pl.Series([id]))[0] < nodes.height:
            break
    else:
        raise NotFound(f"There is no {' or '.join(ids)} with the id {request.id[:200]!r}.")
    index, row = index_with(context.db, snapshot, entity, id, patience)
    matches = index.nearest(row, request.by, request.limit)
    numbers = locate(nodes["key"], pl.Series([match.id for match in matches], dtype=pl.String))
    captions = nodes["screen_name" if entity == "user" else "text"]
    listed: list[Similar] = [
        {
            "id": other,
            "similarity": similarity,
            "caption": captions[number],
            "shared": [readable(snapshot, term) for term in shared],
        }
        for (other, similarity, shared), number in zip(matches, numbers.tolist(), strict=True)
        if number < nodes.height  # The index may be older than a delete.
    ]
    return {"id": id, "entity": entity, "similar": listed}
