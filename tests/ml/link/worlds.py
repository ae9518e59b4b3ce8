from datetime import timedelta

from graph.core.clock import to_millis
from graph.ingest.simulate import START
from ml.link.models import MODELS

CUTOFF = START + timedelta(days=10)
UNTIL = to_millis(CUTOFF)
_QUICK = {"epochs": 2, "engagers": 8, "history": 8, "rounds": 20}


def quick(*names):
    """Settings that keep these models' training short."""
    known = MODELS.settings(names, {}).values()
    return {key: value for key, value in _QUICK.items() if any(key in own for own in known)}
