"""One engagement model a file; see `ml.link.model`."""

from ml.core.catalogue import Catalogue

MODELS = Catalogue(
    __name__,
    baselines=("prior", "recent-popularity", "item-knn"),
    likeliest=("graph-gbt", "temporal-gnn", "stack"),
)
