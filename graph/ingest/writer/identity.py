"""Who a user known only by handle is: the rules, for the writer and the offline importer.

Such a user has the id `@handle`. It stands for a real id if exactly one has held that handle, and
stays a user of its own otherwise.
"""

import polars as pl

from graph.ingest.batch import USER_COLUMNS, Batch

# A shorter id may be a row's number, which another study gives to another post.
_PLATFORM_ID = r"^(\d{10,}$|at://)"


def is_handle(column: str) -> pl.Expr:
    return pl.col(column).str.starts_with("@").fill_null(False)


def handle_only_ids(batch: Batch) -> pl.Series:
    """The distinct ids of the form `@handle` in a batch."""
    ids = [
        rows[column]
        for name, rows in batch.tables.items()
        for column in USER_COLUMNS.get(name, ())
        if rows.schema.get(column) == pl.String
    ]
    users = pl.concat([pl.Series(dtype=pl.String), *ids])
    return users.filter(users.str.starts_with("@")).unique()


def shared_posts(authorships: pl.DataFrame) -> pl.DataFrame:
    """The posts (`id`) that rows of `id` and `author_id` give both to a handle and to a real id.

    The handle's id is `alias`. Such a post shows that its `author_id` has held that handle.
    """
    by_handle = authorships.filter(is_handle("author_id"), pl.col("id").str.contains(_PLATFORM_ID))
    by_id = authorships.remove(is_handle("author_id")).drop_nulls()
    return by_handle.select("id", alias="author_id").join(by_id, on="id").unique().sort(pl.all())


def implied_profiles(handle_only: pl.Series, shared: pl.DataFrame) -> Batch:
    """Rows of `users` with the handles that ids and `shared_posts` show.

    They are undated, and so yield to a profile.
    """
    pairs = [
        pl.DataFrame({"id": handle_only, "alias": handle_only}),
        shared.select(id="author_id", alias="alias"),
    ]
    users = pl.concat(pairs).unique().select("id", screen_name=pl.col("alias").str.slice(1))
    return Batch({"users": users} if users.height else {})


def aliases_of(holdings: pl.DataFrame) -> dict[str, str]:
    """The real id for each `@handle` that has one, from users (`src`) and their handles (`dst`)."""
    sole = holdings.remove(is_handle("src")).unique().filter(pl.col("dst").is_unique())
    return dict(sole.select("@" + pl.col("dst"), "src").iter_rows())


def renamed(batch: Batch, aliases: dict[str, str], shared: pl.DataFrame | None = None) -> Batch:
    """The batch with real ids in place of `aliases`, and as the authors of `shared_posts`."""
    tables = dict(batch.tables)
    for name, rows in tables.items() if aliases else ():
        columns = [c for c in USER_COLUMNS.get(name, ()) if rows.schema.get(c) == pl.String]
        tables[name] = rows.with_columns(pl.col(column).replace(aliases) for column in columns)
    if shared is not None and shared.height and "tweets" in tables:
        authors = dict(shared.select("id", "author_id").iter_rows())
        author = pl.col("id").replace_strict(authors, default=pl.col("author_id"))
        tables["tweets"] = (
            Batch(tables)
            .table("tweets")
            .with_columns(
                author_id=pl.when(is_handle("author_id")).then(author).otherwise("author_id")
            )
        )
    return Batch(tables)
