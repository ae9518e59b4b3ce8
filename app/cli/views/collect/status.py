from typing import Any

from app.cli.commands import prints
from app.cli.common import print_table
from app.cli.views.collect.x import dollars, print_windows
from workers.operations.collect.status import collect_status
from workers.operations.collect.stop import Stopped, collect_stop


@prints(collect_stop)
def _stopped(result: Stopped) -> None:
    ids = ", ".join(result["stopped"])
    print(f"Stopped {ids}." if ids else "Nothing is being collected.")


@prints(collect_status)
def _status(status: Any) -> None:
    jobs, collections, latest = status["jobs"], status["collections"], status["windows"]
    if jobs:
        print_table(("job", "task", "state", "progress"), (list(job.values()) for job in jobs))
    else:
        print("Nothing is being collected.")
    if collections:
        print()
        columns = ("from X", "calls", "found", "streamed", "spent", "cap")
        print_table(columns, map(_row, collections))
    if latest:
        print()
        print_windows(latest)


def _row(collection: Any) -> list[Any]:
    counts = [collection[key] for key in ("what", "requests", "found", "streamed")]
    return [*counts, dollars(collection["spent"]), dollars(collection["max_spend"])]
