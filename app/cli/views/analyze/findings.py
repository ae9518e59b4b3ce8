from pathlib import Path
from typing import Annotated

import typer

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import note, output_option, print_json
from graph.core.errors import Problem
from workers.operations.analyze.coordination import start_coordination
from workers.operations.analyze.findings import findings
from workers.operations.analyze.network import analyze_network
from workers.operations.analyze.topics import start_topics
lazy from app.output.report import render_findings
lazy from workers.export.files import draft_of
lazy from workers.export.findings import newest_runs

_ANALYSES = {
    "topics": start_topics,
    "communities": analyze_network,
    "coordination": start_coordination,
}


@view(findings)
def _write(
    call: Call,
    out: Annotated[Path, output_option("The HTML file to write.")] = Path("findings.html"),
    analyze: Annotated[
        bool, typer.Option(help="First run any analysis that the slice lacks, with its defaults.")
    ] = True,
) -> None:
    request = call.context.admitted(call.request())
    runs = newest_runs(call.context, request) if analyze else {}
    for name in (name for name, run in runs.items() if run is None):
        try:
            call.also(_ANALYSES[name], **request.filters())
        except Problem as error:
            note(f"No {name}: {error}")
    gathered = call.run()
    if call.as_json:
        return print_json(gathered)
    with draft_of(out) as draft:
        draft.write_text(render_findings(gathered), "utf-8")
    print(f"Wrote {out}.")
