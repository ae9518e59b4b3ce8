from datetime import timedelta
from functools import partial

import pytest

from graph.core.clock import to_millis
from graph.ingest.simulate import START
from ml.core import evaluation, training
from ml.link.models import MODELS
from ml.tasks.engagement import TASK

CUTOFF = START + timedelta(days=10)
UNTIL = to_millis(CUTOFF)
_QUICK = {"epochs": 2, "engagers": 8, "history": 8, "rounds": 20}

# For a test in which the kind of examples plays no part.
with_impressions = pytest.mark.parametrize("world", [True], indirect=True, ids=["impressions"])
train, evaluate = partial(training.train, TASK), partial(evaluation.evaluate, TASK)


def quick(*names):
    """Settings that keep these models' training short."""
    known = MODELS.setting_names(names)
    return {key: value for key, value in _QUICK.items() if key in known}


def briefest(*names):
    """Settings for a test in which no model has to learn anything."""
    return quick(*names) | {key: 1 for key in ("epochs", "rounds") if key in quick(*names)}


def headline(metrics):
    return metrics["overall"][TASK.headline(metrics["overall"])]
