"""flockgraph for notebooks. pandas, py2neo and PyTorch are imported only when first needed.

>>> study = flockgraph.connect("default")
>>> study.query("MATCH (u:User) RETURN u.id, u.pagerank LIMIT 5")
"""

from flockgraph import pyg_compat  # noqa: F401
from flockgraph.errors import Error
lazy from flockgraph.objects import Hashtag, Link, Tweet, User
lazy from flockgraph.pyg import before, read_graph, split_rows
lazy from flockgraph.study import Study, connect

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
