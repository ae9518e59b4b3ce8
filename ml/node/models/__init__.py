"""One node model a file; see `ml.node.model`."""

from ml.core.catalogue import Catalogue

MODELS = Catalogue(
    __name__,
    baselines=("prior",),
    favourites=("graph-gbt", "forest", "relational-gnn", "svm", "stack"),
)
