"""Handles in the columns where a table of users, labels or edges has ids."""

import polars as pl

from graph.ingest.batch import USER_COLUMNS
from graph.ingest.formats.reading import Tables
from graph.ingest.formats.text import LINE

# One of X, or a domain name as on Bluesky. Digits alone are an id.
HANDLE = r"@?(?:[0-9]*[A-Za-z_][A-Za-z0-9_]*|[\w-]+(?:\.[\w-]+)+)"


def as_ids(tables: Tables, without_sign: bool) -> Tables:
    """Give each user who is written as `@Handle` the id `@handle`, and a row with that handle.

    With `without_sign`, a handle needs no @.
    """
    tables, users = dict(tables), []
    for name in sorted(USER_COLUMNS.keys() & tables.keys()):
        for column in tables[name].select(pl.col(pl.String)):
            if column.name not in USER_COLUMNS[name]:
                continue
            if not (without_sign or column.str.starts_with("@").any()):
                continue
            written = pl.col(column.name)
            handle = written.str.strip_prefix("@")
            id = "@" + handle.str.to_lowercase()
            is_handle = written.str.contains(f"^{HANDLE}$") & ~written.str.contains(
                r"^[\d.]+(?i:e\d+)?$"
            )
            is_changed = is_handle & (id != written) & (written.str.starts_with("@") | without_sign)
            if "screen_name" not in tables[name]:
                users.append(
                    tables[name].filter(is_changed).select(LINE, id=id, screen_name=handle)
                )
            tables[name] = tables[name].with_columns(
                pl.when(is_changed).then(id).otherwise(written).alias(column.name)
            )
    if users:
        given = [tables["users"]] if "users" in tables else []
        tables["users"] = pl.concat([*given, *users], how="diagonal")
    return tables
