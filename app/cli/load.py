import time
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from app.cli.common import AsJson, Study, note, print_json, print_table, progress, require_folder
from graph.core.errors import Problem
lazy from app.stack import servers
lazy from graph.ingest.formats import inputs
lazy from graph.ingest.load import LoadFailed, Options, Summary, load

SHOWN_REJECTS = 5


def _id(help: str) -> Any:
    return typer.Option(metavar="ID", help=help)


def command(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, folders, or - for stdin.")
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what the files are and hold; write nothing.")
    ] = False,
    rejects: Annotated[
        Path | None,
        typer.Option(metavar="FILE", dir_okay=False, help="Where to list broken records."),
    ] = None,
    followers_of: Annotated[str | None, _id("The listed users follow this user.")] = None,
    following_of: Annotated[str | None, _id("This user follows the listed users.")] = None,
    retweeters_of: Annotated[str | None, _id("The listed users retweeted this post.")] = None,
    likers_of: Annotated[str | None, _id("The listed users liked this post.")] = None,
    owner: Annotated[str | None, _id("Whose X archive it is, if account.js is absent.")] = None,
    label: Annotated[
        Literal["bot", "human"] | None, typer.Option(help="The label of a Cresci users.csv.")
    ] = None,
    edges: Annotated[
        Literal["follows", "followed-by", "mutual"] | None,
        typer.Option(help="What an edge list's source is to its target (default: follows)."),
    ] = None,
    compliance: Annotated[
        Literal["posts", "users"] | None,
        typer.Option(help="What an X compliance file lists, in order to remove them."),
    ] = None,
    dates: Annotated[
        Literal["day-first", "month-first"] | None, typer.Option(help="How to read 01/02/2024.")
    ] = None,
    encoding: Annotated[
        str, typer.Option(metavar="NAME", help="The encoding of files without a byte-order mark.")
    ] = "utf-8",
    trust_ids: Annotated[
        bool, typer.Option("--trust-ids", help="Load long ids even if they end in zeros.")
    ] = False,
    as_json: AsJson = False,
    study: Study = None,
) -> None:
    """Load files of any known format into the graph.

    Formats are recognised by content: the users, tweets, follows, engagements and labels tables;
    X API v1.1 and v2, twarc-csv, rtweet, Zeeschuimer and GraphQL captures; X account archives;
    Bluesky Jetstream; RecSys, TwiBot-20 and -22, Cresci and Bot Repository; plain and Gephi edge
    lists. They may be text, Parquet or xlsx, in zip, tar, gzip, bzip2, xz or zstd.

    Loading again is harmless, and resumes a load that was interrupted.
    """
    for path in paths:
        inputs.require(path)
    if rejects:
        _require_free(rejects)
    options = Options(
        followers_of=followers_of,
        following_of=following_of,
        retweeters_of=retweeters_of,
        likers_of=likers_of,
        owner=owner,
        label=label,
        edges=edges,
        compliance=compliance,
        dates=dates,
        encoding=encoding,
        trust_ids=trust_ids,
    )
    db = server = None
    if not dry_run:
        db, server = servers.connect(), servers.importer()
    show = (lambda summary: print_json(summary.as_dict())) if as_json else _print
    try:
        with progress("Reading") as report:
            target = None if dry_run and not rejects else partial(_rejects_file, rejects)
            summary = load(db, paths, report=report, options=options, rejects=target, server=server)
    except LoadFailed as error:
        if error.summary.rejects or error.summary.totals()["records"]:
            show(error.summary)
        raise
    show(summary)


def _require_free(rejects: Path) -> None:
    require_folder(rejects, "--rejects")
    if rejects.is_file():
        with rejects.open("rb") as old:
            if old.readline(100) not in (b"", b"file,line,record,reason\n"):
                raise Problem(f"--rejects would overwrite {rejects}; name another file.")


def _rejects_file(chosen: Path | None) -> Path:
    if chosen:
        return chosen
    name = f"rejects-{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 10**6}.csv"
    return servers.configure().log("load").with_name(name)


def _print(summary: Summary) -> None:
    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in counts.items())

    report: dict[str, Any] = {**summary.as_dict()}
    counted = ["records", *(() if summary.dry_run else ("new", "known", "barred")), "rejected"]
    print_table(
        ("file", "format", *counted, "holds"),
        (
            (
                f["path"],
                f["format"],
                *(f"{f[n]:,}" for n in counted),
                listed(f["counts"]) or f["error"],
            )
            for f in report["files"]
        ),
    )
    remarks = []
    for file in summary.files:
        resumed = [f"Resumed after {file.resumed:,} records."] if file.resumed else []
        ignored = [f"Ignored {listed(file.ignored)}."] if file.ignored else []
        remarks += [f"{file.name}: {remark}" for remark in (*resumed, *ignored, *file.notes)]
    if skipped := summary.skipped:
        more = f" and {len(skipped) - 5:,} more" if len(skipped) > 5 else ""
        remarks.append(
            f"Skipped, as private or of no known format: {', '.join(skipped[:5])}{more}."
        )
    for reject in summary.rejects[:SHOWN_REJECTS]:
        remarks.append("Rejected {file} line {line}: {reason}.".format(**reject))
    for remark in remarks:
        note("".join(c if c.isprintable() else repr(c)[1:-1] for c in remark))
    meanings = {
        "known": "already known",
        "barred": "barred as deleted or forgotten",
        "rejected": "rejected",
    }
    others = "".join(
        f"; {report[name]:,} {text}" for name, text in meanings.items() if report[name]
    )
    where = f", listed in {summary.rejects_file}" if summary.rejects_file else ""
    if "deletes" in report["counts"] and not summary.dry_run:
        print(
            "The delete notices removed {users:,} users and {tweets:,} tweets.".format(
                **report["removed"]
            )
        )
    if summary.dry_run:
        print(f"Dry run: would load {report['records']:,} records{others}{where}.")
    else:
        new = "new " if report["new"] < report["records"] else ""
        print(f"Loaded {report['new']:,} {new}records{others}{where}.")
