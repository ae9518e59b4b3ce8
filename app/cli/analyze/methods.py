import json
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import AsJson, Study, note, progress, require_folder
lazy from app.output.methods import markdown
lazy from app.stack import servers
lazy from graph.state.store import Store
lazy from workers.export.methods import facts


def command(
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write it there; as JSON if FILE is .json.")
    ] = None,
    as_json: AsJson = False,
    study: Study = None,
) -> None:
    """Write what a paper must state about the data and methods, as Markdown."""
    require_folder(out, "--out")
    db = servers.connect()
    with progress("Gathering the study's facts"):
        found = facts(db, Store())
    if as_json or (out and out.suffix.lower() == ".json"):
        text = json.dumps(found, indent=2, ensure_ascii=False) + "\n"
    else:
        text = markdown(found)
    if out:
        out.write_text(text, "utf-8")
        note(f"Wrote {out}.")
    else:
        print(text, end="")
