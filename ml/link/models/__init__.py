"""One model of pairs a file; see `ml.link.model`."""

from ml.core.catalogue import Catalogue

MODELS = Catalogue(
    __name__,
    baselines=("prior", "recent-popularity", "item-knn"),
    favourites=("graph-gbt", "temporal-gnn", "stack"),
    plugin_task="engagement",
    papers="ml.link.papers",
)
