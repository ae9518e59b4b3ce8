"""One bot model a file; see `ml.bots.model`."""

from ml.catalogue import Catalogue

MODELS = Catalogue(
    __name__,
    baselines=("prior",),
    likeliest=("graph-gbt", "forest", "relational-gnn", "svm", "stack"),
)
