import subprocess
import sys

import lightgbm as lgb
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.core.boosting import grow
from ml.core.tree_scorer import CompiledTrees


@settings(max_examples=20)
@given(st.integers(0, 99), st.integers(2, 90), st.sampled_from([1, 20, 10_000]))
def test_scores_equal_lightgbms(seed, leaves, least):
    random = np.random.default_rng(seed)
    inputs = random.normal(size=(700, 4)).round(1).astype(np.float32)
    labels = random.random(700) < 1 / (1 + np.exp(-inputs.sum(axis=1)))
    inputs[random.random(700) < 0.2, 0] = np.nan
    parameters = {"num_leaves": leaves, "min_data_in_leaf": least, "num_threads": 1}
    booster, _ = grow(parameters, lgb.Dataset(inputs, labels), 10)
    # Also NaN and infinities where training saw none.
    odd = np.array([np.nan, np.inf, -np.inf, 0], np.float32)
    inputs = np.where(random.random(inputs.shape) < 0.2, random.choice(odd, inputs.shape), inputs)
    expected = booster.predict(inputs, raw_score=True, num_threads=1)
    np.testing.assert_array_equal(
        CompiledTrees.parse(booster.model_to_string()).predict(inputs), expected
    )


def test_scoring_does_without_lightgbm():
    code = "import sys, ml.link.answers, ml.link.models.graph_gbt; print('lightgbm' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
