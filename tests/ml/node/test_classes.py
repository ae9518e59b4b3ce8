"""Tasks of the user's own labels. A new file in ml/node/label_models joins in."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax

from app.output import report
from examples.simulated.snapshots import snapshot_from
from graph.core.errors import NotReady
from graph.snapshot.build import build
from graph.snapshot.tables import Tables
from ml.core.evaluation import evaluate
from ml.core.plan import Plan
from ml.core.training import train
from ml.exchange.engines import portable_files
from ml.node import reasons, shares
from ml.node.edges import edges, ids
from ml.node.label_models import MODELS, linear
from ml.node.sampler import Sampler
from ml.tasks.labels import Labels
from tests.graphs import put, snapshot_of
from tests.ml.node.camps import CAMPS, camp_of, tables
from tests.support import empty

QUICK = {"trees": 15, "epochs": 8, "step_size": 0.03, "hidden": 16}


@pytest.fixture(scope="module")
def camps(server):
    empty(server)
    put(server, **tables())
    return snapshot_of(server)


def task_of(graph, entity, tested=camp_of):
    """Forty labels to learn from, and all others as the test."""
    keys = ids(graph, entity).shuffle(0)
    rows = [(id, camp_of(id), None) for id in keys[:40]]
    rows += [(id, tested(id), "test") for id in keys[40:]]
    rows = pl.DataFrame(rows, ["id", "label", "split"], orient="row").with_columns(group=None)
    return Labels("camp", entity, CAMPS, rows)


def plan(name, **options):
    known = MODELS.setting_names([name])
    return Plan(name, settings={k: v for k, v in QUICK.items() if k in known}, **options)


# Each model is checked on one entity by default, and on the other among the slow tests.
@pytest.mark.parametrize(
    ("name", "entity"),
    [
        pytest.param(name, entity, marks=[pytest.mark.slow] * ((k + side) % 2))
        for k, name in enumerate(MODELS.names())
        for side, entity in enumerate(["user", "tweet"])
    ],
)
def test_three_classes_are_learned_from_forty_labels_and_stored(camps, entity, name):
    task = task_of(camps, entity)
    card, classifier = train(task, camps, plan(name))
    accuracy, counts = (
        card["metrics"]["test"][name]["overall"]["accuracy"],
        card["confusion"]["counts"],
    )
    assert accuracy == pytest.approx(np.trace(counts) / np.sum(counts))
    assert accuracy > {"prior": 0.25, "linear": 0.95, "stack": 0.95}.get(name, 0.7)

    everything = np.arange(len(ids(camps, entity)))
    whole = classifier.probabilities(camps, everything)
    np.testing.assert_allclose(whole.sum(axis=1), 1, atol=1e-5)
    stored, few = Labels("camp").restore(card, classifier.dump()), np.array([90, 2, 41])
    np.testing.assert_allclose(stored.probabilities(camps, few), whole[few], atol=2e-6)
    assert not any(ids(camps, entity)[5].encode() in data for data in classifier.dump().values())


def test_the_test_labels_change_no_fit(camps):
    tasks = task_of(camps, "tweet"), task_of(camps, "tweet", lambda id: CAMPS[0])
    first, second = (train(task, camps, plan("linear"))[1].dump() for task in tasks)
    assert first == second


def test_a_stored_model_follows_the_graph_to_other_embeddings(camps):
    classifier = train(task_of(camps, "user"), camps, plan("linear"))[1]
    halved = camps.tables.edges | {"FOLLOWS": camps.tables.edges["FOLLOWS"][::2]}
    changed = Tables(camps.tables.nodes, halved)
    later = replace(camps, tables=changed, arrays=build(changed))
    chances = classifier.probabilities(later, np.arange(len(later.user_ids)))
    truth = pl.Series(map(camp_of, later.user_ids))
    assert (classifier.task.likeliest_classes(chances) == truth).mean() > 0.95


def test_labels_that_mean_nothing_give_no_confidence(camps):
    task = task_of(camps, "user")
    task.rows = task.rows.with_columns(pl.col("label").shuffle(1), split=None)
    card, classifier = train(task, camps, plan("linear"))
    assert card["metrics"]["validation"]["linear"]["overall"]["rce"] < 3
    assert softmax(classifier.model.out_of_fold, axis=1).max(axis=1).mean() < 0.45


def test_rare_classes_and_labels_without_a_split_are_evaluated(camps):
    task = task_of(camps, "user")
    rows = task.rows.head(40).with_columns(split=None)
    rows[0, "label"] = "<b>"
    task = Labels("camp", "user", ["<b>", *CAMPS], rows)
    comparison, tested = evaluate(task, camps, Plan(), ["propagation"])
    assert (comparison["data"]["split"], tested.height) == ("folds", 40)
    matrix = report.contents(comparison).tables["Confusion matrix of propagation"]
    assert (matrix.columns[1:5], matrix.rows[0][-2]) == (["<b>", *CAMPS], "0.000")
    assert "<th>&lt;b&gt;</th>" in report.render(comparison)

    truth = {name: (pl.col("label") == name) * 1.0 for name in task.classes}
    judged, _ = evaluate(task, camps, Plan(), ["prior"], outside=tested.select("user_id", **truth))
    assert judged["models"]["outside"]["test"]["overall"]["accuracy"] == 1
    with pytest.raises(NotReady, match="needs 1 more label outside the test split"):
        train(Labels("camp", "user", task.classes, rows.head(9)), camps, Plan())


def test_a_slice_selects_the_posts_to_learn_from(camps):
    task = task_of(camps, "tweet")
    chosen = np.sort(camps.tweets(task.rows["id"][:25]))
    card, _ = train(task, camps, Plan("prior", tweets=chosen))
    assert card["data"]["rows"]["fitted"] == 25


@pytest.fixture(scope="module")
def undated():
    """Posts without a time whose words give their class, and a model of forty of them."""
    rows = pl.DataFrame({"id": [f"t{n}" for n in range(60)], "label": ["rain", "sun"] * 30})
    graph = snapshot_from({"tweets": rows.select("id", text="the " + pl.col("label"))})
    labels = rows.head(40).with_columns(split=None, group=None)
    return graph, *train(Labels("sky", "tweet", ["rain", "sun"], labels), graph, plan("linear"))


def test_forty_labels_warrant_no_certainty_and_change_no_order_or_share(undated):
    graph, card, classifier = undated
    posts, sure = np.arange(60), replace(classifier, doubt=0)
    chances, undoubted = (one.probabilities(graph, posts) for one in (classifier, sure))
    np.testing.assert_allclose(chances, (40 * undoubted + 1) / 42, atol=2e-6)
    assert chances.max() <= 41 / 42 < undoubted.max()
    shares = classifier.shares(graph, posts, chances), sure.shares(graph, posts, undoubted)
    assert shares[0] == [pytest.approx(share, abs=2e-4) for share in shares[1]]
    exported = Labels("sky").restore(card, portable_files(classifier, graph))
    assert exported.doubt == pytest.approx(2 / 42)


def test_a_model_of_undated_data_has_no_until(undated):
    assert undated[1]["data"]["until"] is None


def test_reasons_name_no_stop_word(undated):
    graph, _, classifier = undated
    post = classifier.neighbourhood(graph, graph.tweets(pl.Series(["t50"])))
    texts = [reason["text"] for reason in classifier.model.evidence(post, np.array([1, -1]))]
    assert "Its words (such as rain)" in texts


def test_reasons_name_the_telling_words_and_add_up(camps):
    classifier = train(task_of(camps, "tweet"), camps, plan("linear"))[1]
    model, contrast = classifier.model, np.array([1, -1, 0])
    post = classifier.neighbourhood(camps, camps.tweets(pl.Series(["post-3"])))
    given = {r["input"]: r["text"] for r in reasons.reasons(model, post, contrast, "it")}
    assert f"(such as {CAMPS[0]}" in given["words"]
    unknown = model.calibrated(model.base[None])
    total = sum(reason["effect"] for reason in model.evidence(post, contrast))
    model.calibration[0] /= 10  # Below the cap on odds.
    gap = (model.logits(post) - unknown) @ contrast
    assert total / 10 == pytest.approx(gap[0])


@pytest.mark.parametrize("kind", [np.asarray, csr_array])
def test_ridge_gives_what_leaving_each_label_out_gives(kind):
    rows, targets = np.split(np.random.default_rng(0).normal(size=(9, 7)), [4], axis=1)
    others = [np.arange(9) != k for k in range(9)]
    fits = (
        np.linalg.solve(rows[r].T @ rows[r] + np.eye(4), rows[r].T @ targets[r]) for r in others
    )
    expected = [row @ fit for row, fit in zip(rows, fits, strict=True)]
    np.testing.assert_allclose(linear._ridge(kind(rows), targets)[1], expected)


def test_the_sampler_takes_each_seeds_latest_real_edges(camps):
    experiment = task_of(camps, "tweet").experiment(camps, Plan())
    examples = experiment.neighbourhood
    batch = Sampler.fitted(experiment.setup, (2, 1), examples).batch(examples[:3])
    assert batch["tweet"].n_id[:3].tolist() == examples.numbers[:3].tolist()
    assert {"user", "tweet", "hashtag"} == set(batch.node_types)
    for edge_type, (sources, targets) in batch.edge_index_dict.items():
        source_ids, target_ids = (
            batch[edge_type[0]].n_id[sources],
            batch[edge_type[2]].n_id[targets],
        )
        real_sources, real_targets = edges(camps)[edge_type]
        for place, number in set(zip(targets.tolist(), target_ids.tolist(), strict=True)):
            latest = 2 if edge_type[2] == "tweet" and place < 3 else 1
            expected = real_sources[real_targets == number][-latest:]
            assert source_ids[targets == place].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("labels", "skill", "truth", "size"),
    [
        ((20, 20), 3, (0.9, 0.1), 5000),
        ((20, 20), 1.2, (0.3, 0.7), 200),
        ((150, 100, 10), 2, (0.2, 0.3, 0.5), 2000),
    ],
)
def test_intervals_cover_shares_unlike_those_of_the_labels(monkeypatch, labels, skill, truth, size):
    monkeypatch.setattr(shares, "DRAWS", 150)
    random, classes = np.random.default_rng(0), len(labels)

    def scored(true):
        signal = random.normal(size=(len(true), classes)) + skill * np.eye(classes)[true]
        return softmax(skill * signal + np.log(labels), axis=1)

    covered, errors, naive_errors, widths = [], [], [], []
    for _ in range(80):
        labelled, members = np.repeat(range(classes), labels), random.choice(classes, size, p=truth)
        held_out, chances = shares.HeldOut.of(labelled, scored(labelled)), scored(members)
        share, low, high = shares.corrected_shares(held_out, chances, np.zeros(classes))
        actual = np.bincount(members) / size
        covered.append((low <= actual) & (actual <= high))
        errors.append(share - actual), naive_errors.append(chances.mean(axis=0) - actual)
        widths.append(high - low)
    assert np.mean(covered, axis=0).min() >= 0.9
    assert np.abs(np.mean(errors, axis=0)).max() < np.abs(np.mean(naive_errors, axis=0)).max() / 2
    assert np.mean(widths) < 8 * np.std(errors) + 0.1


def test_labelled_members_count_as_they_are():
    held_out = shares.HeldOut([0, 1], [[0.9, 0.1], [0.2, 0.8]])
    figures = shares.corrected_shares(held_out, np.array([[0.55, 0.45]] * 10), np.array([30, 0]))
    assert figures[0] == pytest.approx([35 / 40, 5 / 40], abs=1e-4)
    assert figures[1, 0] >= 30 / 40
