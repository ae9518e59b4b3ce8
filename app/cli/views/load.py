import re
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import typer

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import file_option, note, print_json, print_table, require_folder
from graph.core.errors import Problem
from workers.operations.load import ingest
lazy from app.stack import servers
lazy from graph.ingest.formats import inputs
lazy from graph.ingest.formats.reading import OWN
lazy from graph.ingest.load import LoadFailed

SHOWN_REJECTS = 5
SHOWN_COLUMNS = 25


@view(ingest)
def _load(
    call: Call,
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, folders, or - for stdin.")
    ],
    rejects: Annotated[Path | None, file_option("Where to list broken records.")] = None,
) -> None:
    for path in paths:
        inputs.require(path)
    if rejects:
        _require_free(rejects)
    request, show = call.request(), print_json if call.as_json else _print
    local: dict[str, Any] = {}
    if rejects or not request.dry_run:
        local["rejects"] = partial(_rejects_file, rejects)
    if not request.dry_run:
        call.context.configure()
        local["server"] = servers.importer()
    try:
        show(call.run(request, files=paths, **local))
    except LoadFailed as error:
        if error.summary.rejects or error.summary.totals()["records"]:
            show(error.summary.as_dict())
        raise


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


def _columns(columns: dict[str, str | None]) -> Iterator[str]:
    """Remarks on the columns that became a field of another name, or were kept as they are."""
    renamed = [f"{f}={name}" for name, f in columns.items() if f not in (None, name, OWN)]
    # The many fields of quoted and retweeted posts would drown the row's own.
    shown = sorted(renamed, key=lambda pair: bool(re.match(r"\w+_(of|to)_(?!id)", pair)))
    if shown:
        more = f" and {len(shown) - SHOWN_COLUMNS} more" * (len(shown) > SHOWN_COLUMNS)
        yield f"Read {', '.join(shown[:SHOWN_COLUMNS])}{more}. --column FIELD=NAME changes that."
    if own := [name for name, field in columns.items() if field == OWN]:
        yield f"Kept as your own columns: {', '.join(own)}."


def _print(report: Any) -> None:
    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in counts.items())

    counted = ["records", *(() if report["dry_run"] else ("new", "known", "barred")), "rejected"]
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
    for file in report["files"]:
        resumed = [f"Resumed after {file['resumed']:,} records."] if file["resumed"] else []
        ignored = [f"Ignored {listed(file['ignored'])}."] if file["ignored"] else []
        remarks += [
            f"{PurePosixPath(file['path']).name}: {remark}"
            for remark in (*resumed, *ignored, *_columns(file["columns"]), *file["notes"])
        ]
    if skipped := report["skipped"]:
        more = f" and {len(skipped) - 5:,} more" if len(skipped) > 5 else ""
        remarks.append(
            f"Skipped, as private or of no known format: {', '.join(skipped[:5])}{more}."
        )
    for reject in report["rejects"][:SHOWN_REJECTS]:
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
    where = f", listed in {report['rejects_file']}" if report["rejects_file"] else ""
    if "deletes" in report["counts"] and not report["dry_run"]:
        print(
            "The delete notices removed {users:,} users and {tweets:,} tweets.".format(
                **report["removed"]
            )
        )
    if report["dry_run"]:
        print(f"Dry run: would load {report['records']:,} records{others}{where}.")
    else:
        new = "new " if report["new"] < report["records"] else ""
        print(f"Loaded {report['new']:,} {new}records{others}{where}.")
