from app.cli.calls import Call
from app.cli.commands import view
from app.cli.common import note, one_line, print_json, print_records
from workers.operations.similar import similar


@view(similar)
def _list(call: Call) -> None:
    found = call.run(patience=None)
    if call.as_json:
        print_json(found)
    elif found["similar"]:
        print_records(
            ("id", "similarity", "handle" if found["entity"] == "user" else "text", "shared"),
            found["similar"],
            similarity=lambda one: f"{one['similarity']:.2f}",
            shared=lambda one: one_line(", ".join(one["shared"])),
            **dict.fromkeys(("handle", "text"), lambda one: one_line(one["caption"])),
        )
    else:
        note(f"No other {found['entity']} has anything in common with this one.")
