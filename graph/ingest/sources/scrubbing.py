"""Take what was deleted or forgotten out of the batches of every source.

A write only notes the ids that it removed or found barred, since a scrub reads all sources. The
graph's tombstones and notices then decide which of those are really gone.
"""

from dataclasses import dataclass

import polars as pl

from graph import forgetting
from graph.core.db import Database
from graph.core.lookups import existing_ids
from graph.ingest.batch import SCHEMAS, USER_COLUMNS, Batch, ColumnSet
from graph.ingest.sources import batches, catalogue
from graph.ingest.sources.batches import TWEET_COLUMNS, File
from graph.ingest.sources.handles import holdings, outline
from graph.ingest.writer.identity import aliases_of
from graph.ingest.writer.transaction import Effects
from graph.ingest.writer.withdrawals import last_withdrawals
from graph.ingest.writer.wordings import with_forms, with_wording
from graph.state.store import Store

# The folder of the noted deletes.
PENDING = "pending"
_TARGETS = {"reply_to_id": "reply", "quote_of_id": "quote"}
# These tables show whose a post or a handle was, which a repeat after an interruption needs.
_LAST = ("tweets", "users")
_WORDING = ("author_id", "text")
_KEYS = {*sum(USER_COLUMNS.values(), ()), *sum(TWEET_COLUMNS.values(), ()), "record"}


@dataclass
class _Gone:
    """What must go. `records` includes tweets, and `mentioned` are case-folded handles.

    `reposts` has the `author_id` and `text` of those that repeat a post which is gone.
    `left_at` has the accounts that were deleted and have returned, with the time of the deletion.
    """

    users: pl.Series
    records: pl.Series
    mentioned: pl.Series
    reposts: pl.DataFrame
    left_at: pl.DataFrame


def note_removals(store: Store, batch: Batch, effects: Effects) -> bool:
    """Note for the next `scrub` what the write of `batch` removed or found barred, if anything."""
    barred = [
        pl.DataFrame({"id": list(ids), "kind": kind}) for kind, ids in effects.barred.items() if ids
    ]
    withdrawn = batch.table("deletes").filter("reversible").select("kind", "id", "at")
    if (rows := pl.concat([withdrawn, *barred], how="diagonal")).height:
        batches.save_rows(store, PENDING, "deletes", rows)
    return bool(rows.height)


def scrub(db: Database, store: Store, *, everything: bool = False) -> int:
    """Scrub the noted ids, or else check `everything`. Return how many files changed.

    The caller holds `catalogue.locked`.
    """
    pending = batches.files(store, PENDING)
    if not (pending or everything):
        return 0
    files = [file for file in live_files(db, store) if file.table in SCHEMAS]
    noted = Batch.concat(Batch({"deletes": file.read()}) for file in pending).table("deletes")
    gone = _find_gone(db, files, noted, everything)
    files.sort(key=lambda file: _LAST.index(file.table) if file.table in _LAST else -1)
    changed = sum(_scrub_file(file, gone) for file in files)
    for file in pending:
        store.remove(file.path)
    return changed


def live_files(db: Database, store: Store) -> list[File]:
    """The files of all sources. Those that an interruption has left without a source go."""
    # A source's node is made before its files, so it is read after them.
    files = [file for file in batches.files(store) if file.folder != PENDING]
    folders = {source.folder for source in catalogue.every(db)}
    for folder in {file.folder for file in files} - folders:
        store.remove_folder(f"{batches.ROOT}/{folder}")
    return [file for file in files if file.folder in folders]


def _find_gone(db: Database, files: list[File], noted: pl.DataFrame, everything: bool) -> _Gone:
    users, records = ColumnSet(pl.String), ColumnSet(pl.String)
    users.add(noted.filter(kind="user")["id"])
    records.add(noted.filter(kind="record")["id"])
    for file in files if everything else ():
        rows = file.read(*_KEYS)
        users.add(batches.named([(file.table, rows)], "user"))
        records.add(batches.named([(file.table, rows)], "tweet"))
        if "record" in rows.columns:
            records.add(rows["record"].drop_nulls())

    gone_users = forgetting.deleted(db, "user", users.distinct())
    has_reposts = any(file.table == "reposts" for file in files)
    known = outline(files if gone_users or noted.filter(kind="user").height or has_reposts else [])
    holders = holdings(known)
    handles = set(holders.filter(pl.col("src").is_in(gone_users).all().over("dst"))["dst"])
    gone_users |= {f"@{handle}" for handle in handles}
    left_at = last_withdrawals(noted).drop_nulls().remove(pl.col("id").is_in(gone_users))
    posts = known.tables["tweets"]
    records.add(posts.filter(pl.col("author_id").is_in({*gone_users, *left_at["id"]}))["id"])
    gone_records = forgetting.deleted(db, "record", records.distinct())
    # A post that was refused for its author is in the graph as somebody else's.
    orphans = posts.filter(pl.col("author_id").is_in(gone_users))["id"].to_list()
    gone_records |= set(orphans).difference(existing_ids(db, "Tweet", orphans))
    return _Gone(
        users=pl.Series(list(gone_users), dtype=pl.String),
        records=pl.Series(list(gone_records), dtype=pl.String),
        # Only `forget` also takes a handle out of other people's mentions.
        mentioned=pl.Series(list(handles if everything else ()), dtype=pl.String),
        reposts=_gone_reposts(db, files, gone_records, aliases_of(holders)),
        left_at=left_at,
    )


def _gone_reposts(
    db: Database, files: list[File], tweets: set[str], aliases: dict[str, str]
) -> pl.DataFrame:
    """The `author_id` and `text` of the reposts whose original or stand-in was deleted."""
    reposts = batches.gathered(files, "reposts", *_WORDING)
    if reposts.is_empty():
        return reposts
    merged = with_forms(with_wording(reposts.with_columns(pl.col("author_id").replace(aliases))))
    # The delete may have come before the author's id was known, or after.
    merged = merged.with_columns(given=with_wording(reposts)["wording"])
    deleted = forgetting.deleted(db, "record", {*merged["wording"], *merged["given"]})
    is_gone = pl.any_horizontal(pl.col("wording", "given").is_in(deleted))
    # A reversible delete bars no wording, but takes its node away.
    texts = (file.read("id", "text") for file in files if file.table == "tweets")
    openings = {
        o for t in texts for o in with_forms(t.filter(pl.col("id").is_in(tweets)))["opening"]
    }
    alike = merged.filter(pl.col("opening").is_in(openings))["wording"].to_list()
    is_gone |= pl.col("wording").is_in(set(alike).difference(existing_ids(db, "Wording", alike)))
    return reposts.filter(merged.select(is_gone).to_series())


def _scrub_file(file: File, gone: _Gone) -> bool:
    """Rewrite a file if it names something that is gone, and return whether it did."""
    table = file.table
    is_dead = _is_dead(table, gone)
    lost = {
        column: pl.col(column).is_in(gone.records.implode())
        for column in _TARGETS
        if table == "tweets"
    }
    keys = file.read(*_KEYS, "handle", "at", "observed_at", *_WORDING if table == "reposts" else ())
    if keys.filter(pl.any_horizontal(is_dead, *lost.values())).is_empty():
        return False
    rows = file.read()
    # As in the graph, the others whom a deleted row named stay, as stubs.
    dead = [(table, rows.filter(is_dead))]
    stubs = {
        name: batches.named(dead, kind).to_frame().remove(pl.col("id").is_in(ids.implode()))
        for name, kind, ids in (("users", "user", gone.users), ("tweets", "tweet", gone.records))
    }
    batches.save(file.store, file.folder, Batch(stubs), name=batches.new_name())
    rows = rows.remove(is_dead)
    if lost:  # A reply to a deleted post is still a reply.
        implied = (pl.when(pl.col(c).is_not_null()).then(pl.lit(t)) for c, t in _TARGETS.items())
        rows = rows.with_columns(
            *(pl.when(~is_lost).then(column).alias(column) for column, is_lost in lost.items()),
            type=pl.coalesce("type", *implied),
        )
    file.replace(rows)
    return True


def _is_dead(table: str, gone: _Gone) -> pl.Expr:
    """True for the rows of this table that must go."""
    schema, users = SCHEMAS[table], USER_COLUMNS.get(table, ())
    records = ["id"] if table == "tweets" else {"tweet_id", "record"} & {*schema}
    tests = [pl.col(column).is_in(gone.users.implode()) for column in users]
    tests += [pl.col(column).is_in(gone.records.implode()) for column in records]
    if table == "mentions":
        tests.append(pl.col("handle").str.to_lowercase().is_in(gone.mentioned.implode()))
    if table == "reposts":
        tests.append(pl.struct(_WORDING).is_in(gone.reposts.to_struct().implode()))
    time = "observed_at" if table == "users" else "at"
    if time in schema and gone.left_at.height:
        left_at = (pl.col(user).replace_strict(*gone.left_at, default=None) for user in users)
        tests.append(pl.col(time) <= pl.max_horizontal(left_at))
    return pl.any_horizontal(tests).fill_null(False)
