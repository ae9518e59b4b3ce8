"""A load's counts, notes and errors, file by file."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Annotated, TypedDict, cast

import polars as pl
from pydantic import Field

from graph.core.errors import Problem
from graph.ingest.formats.parse import Part
from graph.ingest.formats.reading import Reading

NEEDS_ADMIN = "deleting needs the role admin"
_SKIPPED = "skipped"
_PLURALS = {
    "like": "likes",
    "retweet": "retweets",
    "reply": "replies",
    "quote": "quotes",
    "shown": "impressions",
}


class Reject(TypedDict):
    """A broken record, with its place in its file."""

    file: str
    line: int
    record: int
    reason: str


class Outcomes(TypedDict):
    new: Annotated[
        int | None, Field(description="Records that the graph lacked. Null in a dry run.")
    ]
    known: Annotated[int | None, Field(description="Records that the graph had already.")]
    barred: Annotated[
        int | None, Field(description="Records that were deleted or forgotten for good.")
    ]


class Counts(Outcomes):
    records: int
    rejected: int
    spoilt: Annotated[int, Field(description="Optional cells left empty as unreadable.")]
    strays: Annotated[
        int, Field(description="Events dated in the future, or long after all others.")
    ]
    counts: dict[str, int]


class Totals(Counts):
    """The sums over a load's files, which are its job's result."""

    removed: Annotated[
        dict[str, int], Field(description="The `users` and `tweets` that deletes took.")
    ]


class FileResult(Counts):
    """What one file held."""

    path: str
    sha256: str | None
    format: str
    ignored: dict[str, int]
    notes: list[str]
    columns: Annotated[
        dict[str, str | None],
        Field(description="The field that each column became: `own` if kept as it is, or null."),
    ]
    preview: Annotated[
        list[dict[str, str | None]], Field(description="In a dry run, a table's first rows.")
    ]
    resumed: int
    error: str | None


class LoadResult(Totals):
    """What a load read, in all and file by file."""

    job: str | None
    dry_run: bool
    files: list[FileResult]
    skipped: list[str]
    rejects: Annotated[list[Reject], Field(description="The first 100.")]


@dataclass(eq=False)
class FileSummary:
    """`records` and `counts` are what the file holds, whether or not the graph had it already.

    Of the records, some are `new` to the graph, some `barred` by a tombstone, and the rest known.
    """

    path: str
    sha256: str | None = None
    format: str = ""
    records: int = 0
    new: int = 0
    barred: int = 0
    rejected: int = 0
    spoilt: int = 0
    # Events dated in the future, or long after all others.
    strays: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    ignored: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    columns: dict[str, str | None] = field(default_factory=dict)
    preview: list[dict[str, str | None]] = field(default_factory=list)
    # Records that an interrupted load had already written.
    resumed: int = 0
    error: str | None = None

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    def count(self, part: Part) -> None:
        """Add a part's records, and its posts, profiles and edges by kind."""
        self.records += part.records
        for name, frame in part.batch.tables.items():
            if name == "engagements":
                for action, rows in frame["action"].value_counts().sort("action").iter_rows():
                    self.counts[_PLURALS[action]] += rows
            elif name == "tweets":
                content = pl.col("^(collected|text|created_at)$").is_not_null()
                posts = frame.filter(pl.any_horizontal(content, pl.lit(False)))
                self.counts[name] += posts["id"].n_unique()
                for column, kind in (("reply_to_id", "replies"), ("quote_of_id", "quotes")):
                    if column in frame.columns:
                        self.counts[kind] += frame.drop_nulls(column)["id"].n_unique()
            elif name == "reposts":
                self.counts["retweets"] += frame.select(pl.exclude("^_.*$")).n_unique()
            elif name == "users":
                self.counts["profiles"] += frame["id"].n_unique()
            else:
                self.counts[name] += frame.select(pl.exclude("^_.*$")).n_unique()
        self.counts = +self.counts

    def describe(self, reading: Reading) -> None:
        """Take the format, the notes and the ignored records from a finished reading."""
        self.format = ", ".join(sorted(reading.formats))
        if self.records and reading.options.names_a_list and not reading.is_list:
            reading.notes.add("It is no list of users, so the options for one do not apply to it.")
        for name, count in reading.spoilt.items():
            rows = "1 row" if count == 1 else f"{count:,} rows"
            reading.notes.add(f"{name} is left empty in {rows}: {reading.first_spoilt[name]}.")
        self.spoilt, self.columns, self.preview = (
            reading.spoilt.total(),
            reading.columns,
            reading.preview,
        )
        unread = [c for c, name in self.columns.items() if not (name or c in reading.empty)]
        if unread and not self.error:
            reading.notes.add(f"Columns not loaded: {', '.join(unread[:20])}.")
        self.ignored, self.notes = dict(+reading.ignored), sorted(reading.notes)


@dataclass
class Summary:
    dry_run: bool
    job: str | None = None
    files: list[FileSummary] = field(default_factory=list)
    # How many "users" and "tweets" the load's deletes took out of the graph.
    removed: Counter[str] = field(default_factory=Counter)
    # Files of no known format in a folder or archive.
    skipped: list[str] = field(default_factory=list)
    # The first few: `file`, `line`, `record` and `reason`. `rejects_file` has them all.
    rejects: list[Reject] = field(default_factory=list)
    rejects_file: str | None = None

    def skip_doubtful(self, file: FileSummary, reason: str) -> None:
        """Skip a file that may have been meant to load, and say why."""
        file.format, file.notes = _SKIPPED, [f"Skipped. {reason}"]
        self.files.append(file)

    def outcomes(self, *files: FileSummary) -> Outcomes:
        """How many of the files' records are new, known and barred. A dry run cannot tell."""
        if self.dry_run:
            return {"new": None, "known": None, "barred": None}
        new, barred = sum(file.new for file in files), sum(file.barred for file in files)
        known = sum(file.records for file in files) - new - barred
        return {"new": new, "known": known, "barred": barred}

    def totals(self) -> Totals:
        return {
            "records": sum(file.records for file in self.files),
            **self.outcomes(*self.files),
            "rejected": sum(file.rejected for file in self.files),
            "spoilt": sum(file.spoilt for file in self.files),
            "strays": sum(file.strays for file in self.files),
            "removed": {name: self.removed[name] for name in ("users", "tweets")},
            "counts": dict(sum((file.counts for file in self.files), Counter[str]())),
        }

    def as_dict(self) -> LoadResult:
        """The summary as JSON values, with `rejects_file` added for the command line."""
        hidden: dict[str, list] = {} if self.dry_run else {"preview": []}
        files = [vars(file) | self.outcomes(file) | hidden for file in self.files]
        return cast(LoadResult, vars(self) | self.totals() | {"files": files})

    def require_success(self) -> None:
        """Raise `LoadFailed` if a file failed or nothing was read.

        The message goes into the job's record, so it names files but no folders.
        """
        if failed := [file for file in self.files if file.error]:
            raise LoadFailed(f"{failed[0].name}: {failed[0].error}", self)
        if self.totals()["records"]:
            return
        if self.rejects:
            first = self.rejects[0]
            where = f"{PurePosixPath(first['file']).name} line {first['line']}"
            raise LoadFailed(f"No record could be loaded; on {where}, {first['reason']}.", self)
        if doubted := [file for file in self.files if file.format == _SKIPPED]:
            raise LoadFailed(f"{doubted[0].name}: {doubted[0].notes[0]}", self)
        if not self.files:
            hint = "`flockgraph load --help` lists them"
            raise LoadFailed(f"No file of a known format was found; {hint}.", self)
        if not any(file.ignored and file.notes for file in self.files):
            name = self.files[0].name
            raise LoadFailed(f"{name} holds no posts, users or edges; check the export.", self)


class LoadFailed(Problem):
    """A file could not be read, or none held anything. `summary` says what was loaded even so."""

    def __init__(self, message: str, summary: Summary) -> None:
        super().__init__(message)
        self.summary = summary
