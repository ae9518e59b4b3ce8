"""Write a simulated network to try things on, as a zip of the five input tables."""

import tempfile
from pathlib import Path
from typing import Annotated
lazy from zipfile import ZIP_DEFLATED, ZipFile

import typer

from app.cli.common import AsJson, print_result, require_folder
from graph.core.errors import Problem
lazy from graph.ingest.simulate import simulate, write_tables


def command(
    file: Annotated[Path, typer.Argument(help="The zip file to write.")],
    users: Annotated[int, typer.Option(min=10, max=1_000_000, metavar="N")] = 1000,
    seed: Annotated[int, typer.Option(min=0, metavar="N")] = 0,
    as_json: AsJson = False,
) -> None:
    require_folder(file, "file")
    if file.exists():
        raise Problem(f"{file} exists already; remove it or name another file.")
    tables = simulate(users, seed=seed)
    with tempfile.TemporaryDirectory() as folder, ZipFile(file, "w", ZIP_DEFLATED) as archive:
        write_tables(tables, folder)
        for name in tables:
            archive.write(Path(folder, f"{name}.csv"), f"simulated-{name}.csv")
    rows = {name: table.height for name, table in tables.items()}
    print_result(rows, f"Wrote {users:,} simulated users and what they did to {file}.", as_json)
