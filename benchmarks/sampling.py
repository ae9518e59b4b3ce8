"""Temporal sampling and a `temporal-gnn` epoch, against pyg-lib under `LinkNeighborLoader`.

pyg-lib is built for conda-forge's torch, so both sides run in an environment of that.
"""

import site
import subprocess
import sys
from pathlib import Path

from app.stack import conda
from benchmarks import graphs
from benchmarks.harness import kept


def main() -> None:
    specs = ["python {}.{}.*".format(*sys.version_info), "pyg-lib", "pytorch * cpu*"]
    folder = kept("pyg-lib", lambda to: conda.install(specs, to / "env", to / "downloads"))
    start = (
        f"import site, sys; site.addsitedir({site.getsitepackages()[0]!r}); "
        "from benchmarks.sampling_sides import compare; compare(*sys.argv[1:])"
    )
    for name, tables in graphs.folders().items():
        command = [folder / "env" / "bin" / "python", "-c", start, name, graphs.snapshot(tables)]
        subprocess.run(command, cwd=Path(__file__).parents[1], check=True)
