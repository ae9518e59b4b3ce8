"""flockgraph for notebooks and plug-ins. pandas, py2neo and PyTorch are imported when first needed.

>>> study = flockgraph.connect("default")
>>> study.query("MATCH (u:User) RETURN u.id, u.pagerank LIMIT 5")
"""

from flockgraph import pyg_compat  # noqa: F401
from flockgraph.errors import Error
lazy from flockgraph.estimators import Classifier, Regressor
lazy from flockgraph.formats import Reader
lazy from flockgraph.networks import Network, Shapes
lazy from flockgraph.objects import Hashtag, Link, Tweet, User
lazy from flockgraph.pyg import before, read_graph, split_rows
lazy from flockgraph.study import Study, connect

__all__ = [
    "Classifier",
    "Error",
    "Hashtag",
    "Link",
    "Network",
    "Reader",
    "Regressor",
    "Shapes",
    "Study",
    "Tweet",
    "User",
    "before",
    "connect",
    "read_graph",
    "split_rows",
]
