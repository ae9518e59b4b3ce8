"""Load files of any known format into the graph."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from workers.operations.core import Context, Request, Role, operation
lazy from graph.ingest.formats.inputs import Input
lazy from graph.ingest.load import LoadFailed, Options, load
lazy from graph.ingest.load.summary import NEEDS_ADMIN, LoadResult

_LISTS = ("followers_of", "following_of", "retweeters_of", "likers_of", "owner")


class LoadOptions(Request):
    """What a file cannot say about itself."""

    dry_run: bool = Field(False, description="Say what the files are and hold; write nothing.")
    followers_of: str | None = Field(None, description="The listed users follow this user.")
    following_of: str | None = Field(None, description="This user follows the listed users.")
    retweeters_of: str | None = Field(None, description="The listed users retweeted this post.")
    likers_of: str | None = Field(None, description="The listed users liked this post.")
    owner: str | None = Field(None, description="Whose X archive it is, if account.js is absent.")
    label: Literal["bot", "human"] | None = Field(
        None, description="The label of all users in a Cresci users.csv."
    )
    edges: Literal["follows", "followed-by", "mutual"] | None = Field(
        None, description="What an edge list's source is to its target (default: follows)."
    )
    compliance: Literal["posts", "users"] | None = Field(
        None, description="What an X compliance file lists, for an admin to remove them."
    )
    dates: Literal["day-first", "month-first"] | None = Field(
        None, description="How to read 01/02/2024."
    )
    encoding: str = Field("utf-8", description="That of files without a byte-order mark.")
    trust_ids: bool = Field(False, description="Load long ids even if they end in zeros.")


@operation(
    "POST /ingest",
    Role.writer,
    options={name: f"--{name.replace('_', '-')} ID" for name in _LISTS},
    example={"table": "users", "rows": [{"id": "12345", "screen_name": "example"}]},
)
def ingest(
    context: Context, request: LoadOptions, *, files: Sequence[str | Input], **local: Any
) -> LoadResult:
    """Load files of any known format into the graph.

    Formats are recognised by content: the users, tweets, follows, engagements and labels tables;
    X API v1.1 and v2, twarc-csv, rtweet, Zeeschuimer and GraphQL captures; X account archives;
    Bluesky Jetstream; RecSys, TwiBot-20 and -22, Cresci and Bot Repository; plain and Gephi edge
    lists. They may be text, Parquet or xlsx, in zip, tar, gzip, bzip2, xz or zstd.

    Loading again is harmless, and resumes a load that was interrupted. Only an admin's delete
    notices are applied.
    """
    db = None if request.dry_run else context.db
    options = Options(**request.model_dump(include=set(LoadOptions.model_fields) - {"dry_run"}))
    may_delete = context.role.covers(Role.admin)
    try:
        summary = load(
            db, files, report=context.report, options=options, may_delete=may_delete, **local
        )
    except LoadFailed as failure:
        if NEEDS_ADMIN in str(failure):
            context.role.require(Role.admin)
        raise
    return summary.as_dict()
