import json
from pathlib import Path
from typing import Annotated

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import note, output_option
from workers.operations.analyze.methods import methods
lazy from app.output.methods import markdown


@view(methods)
def _write(
    call: Call,
    out: Annotated[Path | None, output_option("Write it there; as JSON if FILE is .json.")] = None,
) -> None:
    facts = call.run()
    if call.as_json or (out and out.suffix.lower() == ".json"):
        text = json.dumps(facts, indent=2, ensure_ascii=False) + "\n"
    else:
        text = markdown(facts)
    if out:
        out.write_text(text, "utf-8")
        note(f"Wrote {out}.")
    else:
        print(text, end="")
