"""Labels of any task: reading them, merging them, and taking them back."""

import polars as pl
import pytest

from graph.core.errors import NotFound, Problem
from graph.ingest.load import load
from graph.query import labels
from graph.query.export.input_tables import table_frames
from graph.query.export.privacy import Privacy
from graph.state.store import Store
from tests.graph.ingest.formats.support import Read
from tests.graph.ingest.sources.support import add, graph, kept_text, unload
from tests.graphs import put, values
from tests.support import empty


@pytest.fixture
def store(tmp_path):
    return Store(str(tmp_path / "store"))


@pytest.fixture
def save(tmp_path):
    def save(*lines, name="labels.csv"):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return save


def coded(user, label, coder=None, task="side", **more):
    return {"user_id": user, "label": label, "coder": coder, "task": task} | more


def read(db, task):
    return labels.read(db, labels.find(db, task)).rows()


def test_a_class_is_one_however_it_was_typed(save):
    rows = ("a,Left,Party ID", "b, left ,party id", "c,Left,PARTY_ID", "d,1.0,n", "e,1,n", "f,BOT,")
    assert Read(save("User ID,Label,Task", *rows))("labels", "user_id", "label", "task") == {
        *((user, "Left", "party_id") for user in "abc"),
        *((user, "1", "n") for user in "de"),
        ("f", "bot", "bots"),
    }


def test_none_is_a_class_and_na_is_not(save):
    found = Read(save("user_id,label,task", "a,None,ｓｉｄｅ", "b,NA,side"))
    assert found("labels", "label", "task") == {("None", "side")}
    assert found.rejects == [(3, "label is missing")]


@pytest.mark.parametrize("column", ["user_id", "tweet_id"])
def test_other_classes_need_a_task(save, column):
    path = save(f"{column},label", "1,left", "2,right")
    assert [why.endswith("load with --task NAME") for _, why in Read(path).rejects] == [True, True]
    assert Read(path, task="Side")("labels", column, "label", "task") == {
        ("1", "left", "side"),
        ("2", "right", "side"),
    }


def test_beside_a_post_a_user_is_its_author_unless_the_task_is_bots(save):
    found = Read(save("tweet_id,user_id,label,task", "t1,a,true,veracity", "t2,b,bot,", ",,x,side"))
    assert found.batch.table("labels").select("user_id", "tweet_id").rows() == [
        (None, "t1"),
        ("b", None),
    ]
    assert found.rejects == [(4, "user_id is missing")]


def test_tasks_come_from_tables_and_from_own_columns(db, store, save):
    users = save(
        "id,screen_name,side", "a,Ann,north", "b,Bob,South", "c,Cy,North", name="users.csv"
    )
    of_users = save("user_id,label,task,split", "@ANN,bot,,", "@cy,south,side,test")
    of_posts = save("tweet_id,label,task,group", "t1,true,veracity,g", name="veracity.csv")
    summary = load(db, [users, of_users, of_posts], store=store)
    assert [file.new for file in summary.files] == [3, 2, 1]
    assert labels.tasks(db) == [
        labels.LabelTask("bots", "user", {"bot": 1, "human": 0}),
        labels.LabelTask("side", "user", {"South": 2, "north": 1}, "side", {"South": 1}),
        labels.LabelTask("veracity", "tweet", {"true": 1}),
    ]
    assert read(db, "veracity") == [("t1", "true", None, "g")]
    assert read(db, "Side")[1:] == [("b", "South", None, None), ("c", "South", "test", None)]
    assert unload(db, store, "labels.csv")["labels"] == 2
    assert labels.find(db, "side").counts == {"North": 2, "South": 1}
    with pytest.raises(NotFound, match="the tasks are bots, veracity"):
        labels.find(db, "stance")
    put(db, labels=[coded("a", "true", task="veracity")])
    with pytest.raises(Problem, match="Both accounts and posts"):
        labels.find(db, "veracity")


def test_a_plain_bot_label_has_only_its_released_properties(db):
    put(db, labels=[("a", "human", "test", "g"), ("a", "bot")])
    assert values(db, "MATCH (u:User) RETURN properties(u)") == [
        ({"id": "a", "label": "bot", "split": "test", "group": "g"},)
    ]


def test_the_last_label_counts_and_taking_it_off_uncovers_the_one_before(db):
    steps = [(None, "x", "x"), ("ann", "y", "y"), ("bob", "z", "z"), ("ann", "", "z")]
    for coder, label, expected in [*steps, ("bob", "", "x"), (None, "", None)]:
        put(db, labels=[coded("a", label, coder)])
        assert db.value("MATCH (u:User) RETURN u.label_side") == expected
    assert db.value("MATCH (u:User) RETURN keys(u)") == ["id"]


def test_a_label_follows_its_handle_to_the_real_id(db):
    put(db, labels=[coded("@ann", "x", "kim"), coded("@ann", "bot", task="bots"), coded("a", "y")])
    put(db, users=[{"id": "a", "screen_name": "Ann"}])
    assert values(db, "MATCH (u:User) RETURN u.id, u.label, u.label_side, u.codings") == [
        ("a", "bot", "y", '{"side": [["x", "kim", null], ["y", null, null]]}')
    ]


FIRST = [
    coded("a", "x", "kim", labelled_at=5, split="test"),
    coded("a", "bot", task="bots"),
    coded(None, "true", "kim", "veracity", tweet_id="t1"),
]
SECOND = [
    coded("a", "y", "ann", labelled_at=1),
    coded("b", "y"),
    coded(None, "", "kim", "veracity", tweet_id="t1"),
]


@pytest.mark.parametrize("is_earlier", [False, True])
def test_unloading_labels_leaves_those_of_the_other_sources(db, store, is_earlier):
    if is_earlier:
        put(db, labels=FIRST)
    else:
        add(db, store, "earlier", labels=FIRST)
    before = graph(db)
    add(db, store, "second", labels=SECOND)
    assert unload(db, store, "second")["labels"] == 2
    assert graph(db) == before
    unload(db, store, "earlier")
    assert graph(db) == []


def test_a_deleted_post_leaves_no_label_in_the_sources(db, store):
    add(db, store, "first", labels=FIRST)
    add(db, store, "deletes", deletes=[("record", "t1")])
    unload(db, store, "deletes")
    assert "veracity" not in kept_text(store)


def test_exported_labels_load_as_they_were_and_hide_their_coders_if_asked(db, store, tmp_path):
    put(db, labels=FIRST + SECOND[:2])
    before = graph(db)
    hidden = pl.concat(table_frames(db, "labels", Privacy(ids_only=True, key=b"k")))
    assert set(hidden["task"]) == {"bots", "side", "veracity"}
    assert hidden["coder"].drop_nulls().n_unique() == 2
    assert not {"kim", "ann"} & set(hidden["coder"])
    pl.concat(table_frames(db, "labels", Privacy())).write_parquet(tmp_path / "labels.parquet")
    empty(db)
    load(db, [tmp_path / "labels.parquet"], store=store)
    assert graph(db) == before
