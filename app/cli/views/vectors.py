from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import Out, note
from workers.operations.vectors import vectors
lazy from app.cli.tables import write_rows
lazy from workers.learning.batch import fetch


@view(vectors)
def _write(call: Call, out: Out = None) -> None:
    rows = fetch(call.context.store, call.run()["batch"])
    if out and out.suffix.lower() == ".parquet":
        rows.write_parquet(out)
    else:
        write_rows(rows, out, as_json=call.as_json)
    note(f"Wrote {rows.height:,} vectors. What shares nothing with another has none.")
