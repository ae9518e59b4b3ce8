"""Keep optional imports out of short commands."""

import sys


def skip_array_libraries(*, keep_numpy: bool = False) -> None:
    """Make pandas, pyarrow and numpy unimportable, in a process that will never need them.

    The Neo4j driver imports those that are installed, which takes longer than a short command.
    """
    for library in ("pandas", "pyarrow", *(() if keep_numpy else ("numpy",))):
        sys.modules.setdefault(library, None)  # type: ignore[arg-type]
