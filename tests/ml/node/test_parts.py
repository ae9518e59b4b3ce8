import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import auc, roc_auc_score

from app.output import report
from graph.core.errors import Problem
from ml.core.curves import curves
from ml.core.plan import Plan
from ml.node import inputs, ties
from ml.node.labels import Labelled
from ml.node.metrics import measure
from ml.node.profiles import newest_time
from tests.graphs import DAY, ms, put, snapshot_of
from tests.ml.node.changes import changed, evaluate, plan


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9)), max_size=40), st.integers(1, 5))
def test_an_account_counts_with_its_latest_ties(pairs, most):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ties, "LATEST", most)
        ends = tuple(np.array(pairs, np.int32).reshape(-1, 2).T)
        found = ties.latest(ends, np.array([True, False, True]))
    expected = [pair for user in (0, 2) for pair in [p for p in pairs if p[0] == user][-most:]]
    assert list(zip(*found, strict=True)) == expected


@given(st.integers(5, 40), st.integers(5, 40), st.integers(0, 99))
def test_every_fold_has_its_share_of_both_labels(bots, humans, seed):
    labels = np.repeat([1.0, 0.0], [bots, humans])
    fold = Labelled(np.arange(len(labels)), labels, labels).folds(seed)
    for label in (0, 1):
        sizes = np.bincount(fold[labels == label], minlength=5)
        assert sizes.min() >= max(1, sizes.max() - 1)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6)), max_size=40))
def test_the_roc_curve_encloses_the_auc(rows):
    labels, scores = np.array([*rows, (True, 3), (False, 3)], float).T
    found = curves(labels, scores / 6)
    area = auc(found["false_positives"], found["true_positives"])
    assert area == pytest.approx(roc_auc_score(labels, scores), abs=1e-4)


def test_metrics_have_the_textbook_values():
    scores = np.array([0.9, 0.9, 0.2, 0.6, 0.1])
    found = measure(np.array([1, 1, 1, 0, 0]), np.column_stack([1 - scores, scores]), "bot")[
        "overall"
    ]
    expected = {"auc": 5 / 6, "accuracy": 0.6, "bot_f1": 2 / 3, "macro_f1": 7 / 12}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["calibration_error"] == pytest.approx((0.2 + 0.8 + 0.6 + 0.1) / 5)


def test_inputs_have_their_right_values(db):
    profile = {"followers_count": 9, "following_count": 99, "created_at": 0}
    put(
        db,
        users=[
            {"id": "a", "screen_name": "News_Bot24", "name": "News", "observed_at": 4 * DAY}
            | profile,
            {"id": "b", "screen_name": "user_b", "feature_x": 2.5} | profile,
        ],
        follows=[("a", "b", 10 * DAY), ("b", "a"), ("a", "c")],
        tweets=[{"id": f"t{n}", "author_id": "b", "text": "same"} for n in (1, 2)],
        engagements=[("a", "t1", "retweet", 5), ("a", "t2", "retweet")],
    )
    snapshot = snapshot_of(db)
    assert newest_time(snapshot) == ms(10 * DAY)
    expected = {
        "age": [4, 10, None],
        "statuses": [None, None, None],
        "follower_ratio": [0.1, 0.1, None],
        "name_length": [4, 6, None],
        "handle_digits": [2, 0, None],
        "about_length": [0, None, None],
        "is_self_declared": [0, None, None],
        "feature_x": [None, 2.5, None],
        "mutual_share": [0.5, 1, None],
        "graph_retweeted_by": [0, 2, 0],
        "retweet_variety": [0.5, None, None],
        "text_variety": [None, 0.5, None],
    }
    found = inputs.compute(snapshot, np.arange(3), list(expected), ms(10 * DAY))
    np.testing.assert_allclose(found.T, np.array(list(expected.values()), float), rtol=1e-6)


def test_models_are_compared_over_folds_and_on_groups_left_out(graph):
    halves = pl.when(pl.col("label") == "bot").then((pl.int_range(400) % 2).cast(pl.String))
    grouped = changed(graph, group="<b>" + halves)
    found, rows = evaluate(
        grouped,
        Plan(settings={"epochs": 2, "hidden": 4, "steps": 2}),
        ["sage", "mlp", "belief-propagation"],
        "folds",
    )
    assert (rows["user_id"].n_unique(), rows["run"].n_unique()) == (400, 5)
    assert sum(found["data"]["groups"].values()) == 32
    assert all(len(m["runs"]) == 5 and len(m["left_out"]) == 2 for m in found["models"].values())
    page = report.render(found)
    assert all(part in page for part in ("<h2>ROC", "order by AUC", "&lt;b&gt;0 ("))


def test_outside_scores_are_judged_on_the_same_accounts(graph):
    _, rows = evaluate(graph, plan("prior"), ["prior"])
    oracle = rows.select("user_id", bot_score=(pl.col("label") == "bot") * 0.8 + 0.1)
    found, _ = evaluate(graph, plan("prior"), ["prior"], outside=oracle.reverse())
    assert (found["data"]["split"], rows.height) == ("given", 85)
    assert found["models"]["outside"]["test"]["overall"]["accuracy"] == 1
    with pytest.raises(Problem, match="lack 1 of the 85"):
        evaluate(graph, plan("prior"), ["prior"], outside=oracle.head(84))
