"""The blend of `linear`, which reads ties and words, and `forest`, which reads all the rest."""

from ml.node.label_models import MODELS, linear
from ml.node.models import stack


class Model(stack.Model):
    members = ("linear", "forest")
    expected_inputs = ()
    catalogue = MODELS
    tie, is_local = linear.Model.tie, linear.Model.is_local
    # Weaker than for bots: one of the two often knows nothing.
    penalty = 0.5
