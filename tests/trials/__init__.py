"""Long checks that the test suite leaves out. `python -m tests.trials.NAME` runs one."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support import Cli


@contextmanager
def scratch_study(**settings: str) -> Iterator[Cli]:
    """A new study whose servers are up. The user's own settings must not reach it."""
    for name in [name for name in os.environ if name.startswith("FLOCKGRAPH_")]:
        if name != "FLOCKGRAPH_CACHE":
            del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="flockgraph-trial-") as folder:
        cli = Cli(Path(folder, "home"), **settings)
        try:
            cli("up")
            yield cli
        finally:
            cli("down")
