import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import auc, average_precision_score, log_loss, precision_recall_curve

from ml.link.examples import Examples
from ml.link.metrics import intervals, measure, ranks
from ml.link.pairs import Pairs


@given(st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=6), min_size=1, max_size=6))
def test_a_rank_counts_higher_rows_and_half_the_ties(queries):
    query = np.repeat(np.arange(len(queries)), [len(scores) for scores in queries])
    labels = np.concatenate([np.arange(len(scores)) == 0 for scores in queries]).astype(float)
    expected = [1 + sum(s > own for s in rest) + rest.count(own) / 2 for own, *rest in queries]
    assert ranks(query, labels, np.concatenate(queries).astype(float)).tolist() == expected


def impressions(labels, scores):
    rows = np.arange(len(labels))
    columns = (np.tile(np.array(values, float)[:, None], 4) for values in (labels, scores))
    return Examples(Pairs(rows, rows, rows), next(columns), rows), next(columns), True


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0.1, 0.3, 0.5, 0.9])), max_size=20))
def test_probability_metrics_equal_scikit_learns(rows):
    labels, scores = zip((True, 0.3), (False, 0.5), *rows, strict=True)
    precision, recall, _ = precision_recall_curve(labels, scores)
    base = log_loss(labels, [np.mean(labels)] * len(labels))
    assert measure(*impressions(labels, scores))["overall"] == pytest.approx(
        {
            "average_precision": average_precision_score(labels, scores),
            "rce": 100 * (1 - log_loss(labels, scores) / base),
            "pr_auc": auc(recall, precision),
        }
    )


def test_an_interval_holds_the_figure_and_narrows_with_more_rows():
    def spread(copies):
        rows = impressions([1, 0, 0, 1] * copies, [0.8, 0.1, 0.6, 0.4] * copies)
        low, high = intervals(*rows, seed=0)["like"]["rce"]
        assert low < measure(*rows)["like"]["rce"] < high
        return high - low

    assert spread(100) / spread(1600) == pytest.approx(4, rel=0.3)
