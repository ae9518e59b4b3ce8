"""Profiles from the R package rtweet. `posts` reads its tables of posts."""

from graph.ingest.formats import x
from graph.ingest.formats.posts.mapping import has_text
from graph.ingest.formats.reading import TableFormat
from graph.ingest.formats.rows import Rows, by_row
from graph.ingest.formats.tabular import Table


def matches(table: Table) -> bool:
    return table.has("user_id", "screen_name", "account_created_at") and not has_text(table.labels)


def read(row: x.Object, rows: Rows) -> None:
    profile = row | {
        # rtweet puts an x before each id, so that spreadsheets leave it alone.
        "id_str": row["user_id"].removeprefix("x"),
        "created_at": row.get("account_created_at"),
        "url": row.get("profile_expanded_url") or row.get("url"),
        "default_profile_image": x.has_default_image(row.get("profile_image_url")),
        "entities": None,
    }
    rows.add("users", id=x.profile(profile, rows))


FORMATS = [TableFormat("rtweet-csv", matches, by_row(read), rank=1)]
