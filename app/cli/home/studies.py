"""List the studies with their folders, states and sizes."""

from app.cli.common import AsJson, Study, print_json, print_table
lazy from app.stack import processes
lazy from app.stack.home import Home
lazy from app.stack.settings import readable


def command(study: Study = None, as_json: AsJson = False) -> None:
    homes, current = Home.studies(), Home.find()
    if current.exists and all(home.path != current.path for home in homes):
        homes.append(current)
    rows = [
        (home.name, str(home.path), "running" if processes.is_running(home) else "stopped")
        for home in homes
    ]
    sized = [(*row, home.size()) for row, home in zip(rows, homes, strict=True)]
    if as_json:
        keys = ("study", "folder", "state", "bytes")
        print_json([dict(zip(keys, row, strict=True)) for row in sized])
    elif homes:
        columns = ("study", "folder", "state", "size")
        print_table(columns, ((*row[:3], readable(row[3])) for row in sized))
    else:
        print("There is no study yet; `flockgraph demo` or `flockgraph load` makes one.")
