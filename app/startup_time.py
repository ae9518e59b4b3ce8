"""Keep optional imports out of short commands."""

import sys
from importlib import import_module


class _ForScikitLearn:
    """An import hook that finds nothing, but ends the skipping once scikit-learn is imported.

    scikit-learn takes whatever stands under `pandas` in `sys.modules` for that library.
    """

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        for library in ("pandas", "pyarrow") if name == "sklearn" else ():
            if library in sys.modules and sys.modules[library] is None:
                del sys.modules[library]


def skip_array_libraries(*, keep_numpy: bool = False) -> None:
    """Make pandas, pyarrow and numpy unimportable, in a process that will never need them.

    The Neo4j driver imports those that are installed, which takes longer than a short command.
    """
    for library in ("pandas", "pyarrow", *(() if keep_numpy else ("numpy",))):
        sys.modules.setdefault(library, None)  # type: ignore[arg-type]
    sys.meta_path.insert(0, _ForScikitLearn)


def import_driver_without_numpy() -> None:
    """For a process that gives Neo4j no NumPy values, and may never need NumPy itself."""
    if "numpy" not in sys.modules:
        skip_array_libraries()
        import_module("neo4j")

        del sys.modules["numpy"]
