"""Keep optional imports out of short commands."""

import sys
from importlib import import_module


def skip_array_libraries(*, keep_numpy: bool = False) -> None:
    """Make pandas, pyarrow and numpy unimportable, in a process that will never need them.

    The Neo4j driver imports those that are installed, which takes longer than a short command.
    """
    for library in ("pandas", "pyarrow", *(() if keep_numpy else ("numpy",))):
        sys.modules.setdefault(library, None)  # type: ignore[arg-type]


def import_driver_without_numpy() -> None:
    """For a process that gives Neo4j no NumPy values, and may never need NumPy itself."""
    if "numpy" not in sys.modules:
        skip_array_libraries()
        import_module("neo4j")

        del sys.modules["numpy"]
