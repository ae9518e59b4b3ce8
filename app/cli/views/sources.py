from pydantic import ByteSize

from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import note, print_json, print_table
from workers.operations.sources import sources


@view(sources)
def _sources(call: Call) -> None:
    rows = call.run()["sources"]
    if call.as_json:
        return print_json(rows)
    if not rows:
        return note("There are no sources yet; `flockgraph load` and `collect` add them.")
    print_table(
        ("id", "name", "kind", "about", "records", "added", "size", "state"),
        (
            (
                *(row[key] for key in ("id", "name", "kind", "about")),
                row["records"] and f"{row['records']:,}",
                row["added_at"] and row["added_at"][:19] + "Z",
                ByteSize(row["bytes"]).human_readable(decimal=True, separator=" "),
                row["state"],
            )
            for row in rows
        ),
    )
