"""Load files of any known format into the graph."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, field_validator

from workers.operations.core import Context, Request, Role, operation
from workers.operations.core.requests import assignments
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
    owner: str | None = Field(None, description="Who wrote the posts, if the file does not say.")
    label: Literal["bot", "human"] | None = Field(
        None, description="The label of all users in a Cresci users.csv."
    )
    task: str | None = Field(None, description="The task of labels that do not name theirs.")
    coder: str | None = Field(None, description="Who gave the labels, if the file does not say.")
    edges: (
        Literal["follows", "followed-by", "mutual", "retweets", "replies", "mentions", "quotes"]
        | None
    ) = Field(None, description="What an edge list's edges are, from source to target.")
    compliance: Literal["posts", "users"] | None = Field(
        None, description="What an X compliance file lists, for an admin to remove them."
    )
    dates: Literal["day-first", "month-first"] | None = Field(
        None, description="How to read 01/02/2024."
    )
    encoding: str = Field("utf-8", description="That of files without a byte-order mark.")
    trust_ids: bool = Field(False, description="Load long ids even if they end in zeros.")
    handles: bool = Field(False, description="A table's users are given by handle, not by id.")
    columns: dict[str, str] = Field(
        {}, description="The column that holds a field, as in text=body. An empty name is none."
    )

    @field_validator("columns", mode="before")
    @classmethod
    def _from_address(cls, value: Any) -> Any:
        """A query string gives them as one text, such as `id=post_id,text=body`."""
        if not isinstance(value, str):
            return value
        return assignments(re.split(r",\s*(?=\w+=)", value) if value else (), "columns")


@operation(
    "POST /ingest",
    Role.writer,
    options={name: f"--{name.replace('_', '-')} ID" for name in _LISTS}
    | {"columns": "--column FIELD=NAME"},
    example={"table": "users", "rows": [{"id": "12345", "screen_name": "example"}]},
)
def ingest(
    context: Context, request: LoadOptions, *, files: Sequence[str | Input], **local: Any
) -> LoadResult:
    """Load files of any known format into the graph.

    Formats are recognised by content: the users, tweets, follows, engagements and labels tables;
    X API v1.1 and v2, twarc-csv, Zeeschuimer and GraphQL captures; X account archives; posts from
    rtweet, snscrape, twint, Apify, TAGS, NodeXL, 4CAT, minet and similar tools; Bluesky's Jetstream
    and AppView; RecSys, TwiBot-20 and -22, Cresci and Bot Repository; plain and Gephi edge lists.
    They may be text, Parquet, xlsx or R files, in zip, tar, gzip, bzip2, xz or zstd.

    Loading again is harmless, and resumes a load that was interrupted. Only an admin's delete
    notices are applied.
    """
    db = None if request.dry_run else context.db
    local |= {"store": context.store} if db else {}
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
