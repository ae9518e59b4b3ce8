"""Labelling by hand: tasks, coders, taking labels off, and the queue."""

import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score

from graph.core.errors import NotFound, NotReady, Problem
from graph.ingest.batch import Batch
from graph.ingest.simulate import simulate
from graph.ingest.writer import write
from graph.results import coordination
from graph.state import jobs
from graph.state.store import Store
from tests.graphs import put, values
from workers.operations.core import Context
from workers.operations.core.declaration import operations


@pytest.fixture
def ask(db, tmp_path):
    """Runs an operation in this process, also one that is a job."""
    store = Store(str(tmp_path / "store"))

    def ask(name, **fields):
        operation = operations()[name]
        request = [operation.local_request(fields)] if operation.request.model_fields else []
        if not operation.job:
            return operation.run(Context(db=db, store=store), *request)
        with jobs.here(db, operation.job, {}) as job:
            return operation.run(Context(db=db, store=store, job=job), *request)

    return ask


def posts(count):
    return [{"id": f"t{n}", "author_id": "a", "text": f"post {n}"} for n in range(count)]


def test_a_task_is_started_and_labelled_until_it_can_be_trained(db, ask):
    put(db, tweets=posts(12))
    task = ask("start_task", task="Stance", classes=["For", "against"], entity="tweet")
    assert (task["name"], task["counts"]) == ("stance", {"For": 0, "against": 0})
    assert task["needs"] == "Training needs 10 more labels and two classes with 2 labels each."
    ids = [post["tweet_id"] for post in ask("review_queue", task="stance", limit=10)["tweets"]]
    given = zip(ids, ["FOR", "against"] * 5, strict=True)
    ask("post_labels", labels=[{"tweet_id": i, "label": c, "task": "stance"} for i, c in given])
    queue = ask("review_queue", task="stance")
    assert (queue["task"]["counts"], queue["task"]["needs"]) == ({"For": 5, "against": 5}, None)
    rest = [post["tweet_id"] for post in queue["tweets"]]
    assert sorted(ids + rest) == sorted(post["id"] for post in posts(12))
    with pytest.raises(Problem, match="no class 'agianst'; choose among"):
        ask("set_label", task="stance", label="agianst", tweet_id=rest[0])

    scored = "MATCH (t:Tweet {id: $id}) SET t.classified_stance = 'For', t += $more"
    for id, confidence in zip(rest, (0.9, 0.6), strict=True):
        db.write(
            scored, id=id, more={"confidence_in_stance": confidence, "classifier_of_stance": "m"}
        )
    queue = ask("review_queue", task="stance")
    assert (queue["model"], [post["tweet_id"] for post in queue["tweets"]]) == ("m", rest[::-1])
    (shown,) = ask("item_labels", tweet_id=rest[0])["tasks"]
    assert (shown["label"], shown["predicted"], shown["confidence"]) == (None, "For", 0.9)

    with pytest.raises(Problem, match="cannot label both"):
        ask("post_labels", labels=[{"user_id": "a", "label": "For", "task": "stance"}])
    with pytest.raises(Problem, match="cannot be called"):
        ask("start_task", task="popularity", classes=["a", "b"])


def test_a_label_says_who_gave_it_and_can_be_taken_off(db, ask):
    put(db, users=[{"id": "a", "screen_name": "Ann"}], labels=[("a", "human")])
    ask("set_label", task="bots", label="Bot", user_id="@ann", coder="kim")
    (shown,) = ask("item_labels", user_id="a")["tasks"]
    assert [(c["label"], c["coder"], bool(c["labelled_at"])) for c in shown["codings"]] == [
        ("human", None, False),
        ("bot", "kim", True),
    ]
    assert ask("remove_label", user_id="a", coder="lee") == {"removed": 0}
    assert ask("remove_label", user_id="a", coder="kim") == {"removed": 1}
    assert values(db, "MATCH (u:User) RETURN u.label, u.codings") == [("human", None)]
    assert ask("remove_label", user_id="@ann") == {"removed": 1}
    assert ask("list_tasks")["tasks"][0]["counts"] == {"bot": 0, "human": 0}
    with pytest.raises(NotFound):
        ask("set_label", task="bots", label="bot", user_id="123")


def test_a_second_coder_labels_again_and_agreement_is_reported(db, ask):
    def label(coder, classes):
        rows = [{"tweet_id": f"t{n}", "label": c} for n, c in enumerate(classes)]
        ask("post_labels", labels=[row | {"task": "tone", "coder": coder} for row in rows])

    first, second = "aaaabbbcc", "AAABBBCC"
    put(db, tweets=posts(12))
    label("kim", first)
    with pytest.raises(NotReady, match="its coders: kim"):
        ask("coder_agreement", task="tone")
    label("lee", second)
    label("max", "a")
    queue = ask("review_queue", task="tone", coder="lee", recode=True)["tweets"]
    assert [post["tweet_id"] for post in queue] == ["t8"]
    found = ask("coder_agreement", task="tone")
    assert (found["coders"], found["items"], found["agreed"]) == (["kim", "lee"], 8, 0.75)
    assert found["kappa"] == pytest.approx(cohen_kappa_score([*first[:8]], [*second.lower()]))
    assert [row["id"] for row in found["disagreements"]] == ["t3", "t6"]
    assert ask("coder_agreement", task="tone", coders="max,kim")["kappa"] is None


def test_a_rare_class_is_sought_in_coordination_groups_that_may_hold_it(db, ask):
    groups = {"a1": 1, "a2": 1, "a3": 1, "b1": 2, "b2": 2}
    users = [*groups, *(f"u{n}" for n in range(12))]
    put(db, tweets=[{"id": f"by-{user}", "author_id": user, "text": "hi"} for user in users])
    put(db, users=[{"id": user, "followers_count": 1} for user in users])
    members = pl.DataFrame({"user_id": list(groups), "group": list(groups.values()), "weight": 1})
    sizes = pl.DataFrame({"number": [1, 2], "size": [3, 2], "edges": 0, "weight": 1})
    with jobs.here(db, coordination.TASK, {}) as job:
        summary = {"edges": 0, "accounts": 5, "groups": 2, "kinds": {}}
        coordination.write_run(db, job, pl.DataFrame({"source": []}), members, sizes, summary)

    def leads(task):
        queue = ask("review_queue", task=task)
        rows = queue["accounts"] or queue["tweets"]
        return [next(iter(row.values())) for row in rows if "coordination" in row["why"]]

    assert leads("bots")[:2] == ["a1", "b1"]
    put(db, labels=[("a1", "human"), ("a2", "human"), ("b1", "bot")])
    assert leads("bots") == ["b2"]
    ask("start_task", task="spam", classes=["spam", "ham"], entity="tweet")
    assert leads("spam") == []
    ham = [{"tweet_id": f"by-{user}", "label": "ham", "task": "spam"} for user in users[5:]]
    ask("post_labels", labels=ham)
    assert leads("spam")[:2] == ["by-a1", "by-b1"]


@pytest.mark.slow
def test_coordination_and_anomalies_bring_simulated_bots_forward(db, ask):
    tables = simulate(400, impressions=False)
    truth = dict(tables.pop("labels").select("user_id", "label").rows())
    write(db, Batch(tables))

    def fifth_bot():
        queue = ask("review_queue", limit=400)["accounts"]
        return [n for n, one in enumerate(queue, 1) if truth[one["user_id"]] == "bot"][4]

    unaided = fifth_bot()
    ask("start_coordination")
    ask("start_anomalies")
    # Every third account is from a coordination group.
    assert fifth_bot() <= 13 < unaided
