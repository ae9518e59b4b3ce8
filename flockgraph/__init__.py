"""flockgraph for notebooks. pandas, py2neo and PyTorch are imported only when first needed.

>>> study = flockgraph.connect("default")
>>> study.query("MATCH (u:User) RETURN u.id, u.pagerank LIMIT 5")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flockgraph.errors import Error
    from flockgraph.objects import Hashtag, Link, Tweet, User
    from flockgraph.pyg import before, read_graph, split_rows
    from flockgraph.study import Study, connect

__all__ = [
    "Error",
    "Hashtag",
    "Link",
    "Study",
    "Tweet",
    "User",
    "before",
    "connect",
    "read_graph",
    "split_rows",
]

_MODULES = {
    "Error": "errors",
    **dict.fromkeys(("Hashtag", "Link", "Tweet", "User"), "objects"),
    **dict.fromkeys(("before", "read_graph", "split_rows"), "pyg"),
    **dict.fromkeys(("Study", "connect"), "study"),
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'flockgraph' has no attribute {name!r}")
    try:
        return getattr(import_module(f"flockgraph.{_MODULES[name]}"), name)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"flockgraph.{name} needs {error.name}; install flockgraph[notebook]."
        ) from error


def __dir__() -> list[str]:
    return __all__
