"""The models of the user's own labels, one a file; see `ml.node.model`."""

from ml.core.catalogue import Catalogue

MODELS = Catalogue(
    __name__,
    baselines=("prior",),
    favourites=("linear", "forest", "stack", "propagation"),
)
