"""The Cresci sets of 2015 and 2017. Their other files are tables of posts and edge lists."""

import re
from pathlib import Path

from graph.ingest.batch import FEATURE_PREFIX
from graph.ingest.formats import x
from graph.ingest.formats.posts.mapping import has_text
from graph.ingest.formats.reading import TableFormat
from graph.ingest.formats.rows import Rows, by_row
from graph.ingest.formats.tabular import Table

_HUMAN = ("genuine_accounts", "E13", "TFP")
_GROUP = re.compile(
    r"genuine_accounts|fake_followers|(social|traditional)_spambots_\d|\b(E13|TFP|FSF|INT|TWT)\b"
)


def is_users(table: Table) -> bool:
    is_marked = table.has("updated") or table.has("dataset") or table.has("timestamp", "created_at")
    is_own = any(column.startswith((FEATURE_PREFIX, "observed_at")) for column in table.columns)
    is_profile = table.has("id", "screen_name", "friends_count") and not has_text(table.labels)
    return is_marked and is_profile and not is_own


def read_user(row: x.Object, rows: Rows) -> None:
    row = {name: cell for name, cell in row.items() if cell != "NULL"}
    rows.set_crawl_time(row.get("updated"))
    x.profile(row | {"id_str": row["id"], "entities": None}, rows)
    # The row's own set, or else the nearest folder or archive that is named after one.
    source = rows.reading.source
    folders = reversed((source.on_disk.absolute() if source.on_disk else Path(source.path)).parts)
    named = next(filter(None, map(_GROUP.search, (row.get("dataset", ""), *folders))), None)
    group = named and named[0]
    if label := rows.reading.options.label or (group and ("human" if group in _HUMAN else "bot")):
        rows.add("labels", user_id=row["id"], label=label, group=group)
    else:
        rows.reading.notes.add(
            "The folder is not named after a Cresci set. For labels, load the file again with "
            "--label bot or --label human."
        )


FORMATS = [TableFormat("cresci", is_users, by_row(read_user))]
