"""One engagement model a file; see `ml.model`."""

from ml.catalogue import Catalogue

MODELS = Catalogue(
    __name__,
    baselines=("prior", "recent-popularity", "item-knn"),
    likeliest=("graph-gbt", "temporal-gnn", "stack"),
)
