import signal
from pathlib import Path
from typing import Annotated

import typer

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import note, output_option, print_result, text_or_stdin
from app.cli.views.analyze.network import note_left_out
from graph.core.errors import Problem
from workers.operations.export import FORMATS, export


@view(export)
def _export(
    call: Call,
    out: Annotated[
        Path,
        output_option(
            "A .gexf, .graphml, .csv or .parquet; .zip for all tables; .safetensors for PyG."
        ),
    ],
    timeout: Annotated[
        float | None,
        typer.Option(min=0.001, max=86_400, metavar="SECONDS", help="The query's most time: 3600."),
    ] = None,
) -> None:
    call.values["format"] = out.suffix.lower().removeprefix(".")
    if call.values["format"] not in FORMATS:
        raise Problem(
            "The extension of --out sets the format; use .gexf, .graphml, .csv or .parquet, "
            ".zip for all five tables, or .safetensors for PyG."
        )
    if "query" in call.values:
        call.values["query"] = text_or_stdin(call.values["query"])
    # As on Ctrl-C, the draft is removed and the job is told.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    written = call.run(out=out, timeout=timeout, default_limits={"timeout": 3600})
    note_left_out(written)
    for remark in written.get("notes", ()):
        note(remark)
    names = ("rows",) if "rows" in written else ("nodes", "edges")
    counts = " and ".join(f"{written[name]:,} {name}" for name in names)
    print_result({"out": str(out), **written}, f"Wrote {counts} to {out}", call.as_json)
