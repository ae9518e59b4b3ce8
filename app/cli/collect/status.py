from app.cli.collecting import active
from app.cli.common import AsJson, Study, print_json, print_table
from app.cli.x_jobs import dollars, print_windows
lazy from app.stack import servers
lazy from graph.state.x import ledger, windows

WINDOWS = 12


def command(study: Study = None, as_json: AsJson = False) -> None:
    """Show the running collectors, what each collection from X has cost, and its coverage."""
    db = servers.connect()
    jobs = [{key: job[key] for key in ("id", "task", "state", "progress")} for job in active(db)]
    collections = [ledger.described(state) for state in ledger.collections(db)]
    latest = windows.latest(db, WINDOWS)
    if as_json:
        return print_json({"jobs": jobs, "collections": collections, "windows": latest})
    if jobs:
        print_table(("job", "task", "state", "progress"), (list(job.values()) for job in jobs))
    else:
        print("Nothing is being collected.")
    if collections:
        print()
        print_table(
            ("from X", "calls", "found", "streamed", "spent", "cap"),
            (
                (
                    *(c[key] for key in ("what", "requests", "found", "streamed")),
                    *map(dollars, (c["spent"], c["max_spend"])),
                )
                for c in collections
            ),
        )
    if latest:
        print()
        print_windows(latest)
