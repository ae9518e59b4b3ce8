"""One forecasting model a file; see `ml.forecast.model`."""

from ml.core.catalogue import Catalogue

MODELS = Catalogue(
    __name__,
    baselines=("no-growth", "prior", "log-linear"),
    favourites=("graph-gbt", "ridge", "stack", "cascade-gnn"),
    plugin_task="popularity",
)
