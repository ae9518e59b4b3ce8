from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.metrics import ranks, rce


@given(st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=6), min_size=1, max_size=6))
def test_a_rank_counts_higher_rows_and_half_the_ties(queries):
    query = np.repeat(np.arange(len(queries)), [len(scores) for scores in queries])
    labels = np.concatenate([np.arange(len(scores)) == 0 for scores in queries]).astype(float)
    expected = [1 + sum(s > own for s in rest) + rest.count(own) / 2 for own, *rest in queries]
    assert ranks(query, labels, np.concatenate(queries).astype(float)).tolist() == expected


def test_rce_is_zero_for_the_base_rate():
    labels = np.array([1.0, 0, 0, 0])
    assert rce(labels, np.full(4, 0.25)) == pytest.approx(0)
    saved = 1 - 4 * log(0.9) / (log(0.25) + 3 * log(0.75))
    assert rce(labels, np.array([0.9, 0.1, 0.1, 0.1])) == pytest.approx(100 * saved)
