"""What a load says it did, and who may delete through one."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graph.ingest.formats import rows
from graph.ingest.load import Options, load, sink
from tests.graph.ingest.formats.support import contents, event, lines, v1_post, v1_user
from tests.graphs import put, values
from tests.support import empty

LIKES = "user_id,tweet_id,action,at\n"
YEAR_2020 = LIKES + "".join(f"u{n},t,like,2020-03-0{n % 3 + 1}\n" for n in range(40))


def outcomes(db, *paths, **options):
    totals = load(db, paths, options=Options(**options)).totals()
    return totals["new"], totals["known"], totals["barred"]


def notice(post, author):
    return {"delete": {"status": {"id_str": str(post), "user_id_str": str(author)}}}


def compliance(**reasons):
    return lines(*({"id": id, "action": "delete", "reason": why} for id, why in reasons.items()))


def ids(db, label):
    return [id for (id,) in values(db, f"MATCH (n:{label}) RETURN n.id ORDER BY n.id")]


def test_the_command_counts_new_known_and_barred_rows_apart(cli, db, save):
    put(db, engagements=[("a", "t", "like")], deletes=[("user", "gone")])
    path = save(LIKES + "a,t,like,\ngone,t,like,\nb,t,like,\nb,t,like,\nc,t,poke,\n")
    said = "Loaded 1 new records; 2 already known; 1 barred as deleted or forgotten; 1 rejected"
    assert said in cli("load", path).stdout
    again = json.loads(cli("load", path, "--json").stdout)
    for counts in (again, *again["files"]):
        assert [counts[key] for key in ("records", "new", "known", "barred")] == [4, 0, 3, 1]


def test_a_record_is_judged_by_its_subject(db, save):
    put(db, engagements=[("fan", "1", "like")], deletes=[("user", "9"), ("record", "5")])
    path = save(
        lines(
            v1_post(1, 7),  # The graph has it as a stub.
            v1_post(2, 7, quoted_status=v1_post(5, 8)),
            v1_post(3, 8, retweeted_status=v1_post(1, 7)),
            v1_user(6),
            v1_post(4, 7, retweeted_status=v1_post(6, 9)),
            v1_user(9),
        )
    )
    assert outcomes(db, path) == (4, 0, 2)
    assert outcomes(db, path) == (0, 4, 2)
    assert outcomes(None, path) == (None, None, None)
    bot, human = (save(f"user_id,label\n7,{label}\n", label) for label in ("bot", "human"))
    assert [outcomes(db, labels)[0] for labels in (bot, bot, human)] == [1, 0, 1]


pairs = st.lists(st.tuples(*[st.sampled_from("abcx")] * 2), min_size=1, max_size=8)


@settings(max_examples=5)
@given(pairs, pairs)
def test_the_new_rows_are_those_that_the_graph_gained(db, save, first, second):
    empty(db)
    put(db, follows=first, deletes=[("user", "x")])
    path = save("follower_id,followed_id\n" + "".join(f"{a},{b}\n" for a, b in second))
    allowed = [pair for pair in second if "x" not in pair]
    new = len(set(allowed) - set(first))
    assert outcomes(db, path) == (new, len(allowed) - new, len(second) - len(allowed))


def test_a_compliance_file_bars_only_deleted_posts(db, save):
    posts = save("id,author_id,text\nt1,a,x\nt2,a,x\nt3,b,x\nt4,c,x\n", "posts")
    hidden = save(compliance(t1="deleted", t2="protected"), "hidden")
    users = save(compliance(b="suspended", c="deleted"), "users")
    load(db, [hidden, posts], options=Options(compliance="posts"))
    assert ids(db, "Tweet") == ["t3", "t4"]
    summary = load(db, [users], options=Options(compliance="users"))
    assert (summary.totals()["removed"], ids(db, "User")) == ({"users": 2, "tweets": 2}, ["a"])
    assert outcomes(db, posts) == (3, 0, 1)
    assert ids(db, "Tweet") == ["t2", "t3", "t4"]


def test_a_bluesky_account_returns_in_any_order_of_files_and_in_any_batches(db, save, monkeypatch):
    like = {"subject": {"uri": "at://did:b/app.bsky.feed.post/1"}}
    deletion = {"kind": "account", "account": {"active": False, "status": "deleted"}}
    before = lines(
        event("did:a", "feed.post", "1", {"text": "before"}, 1),
        event("did:a", "feed.like", "1", like, 2),
    )
    after = lines(
        {key: event("did:a", "", "", {}, 3)[key] for key in ("did", "time_us")} | deletion,
        event("did:a", "feed.post", "2", {"text": "after"}, 4),
        event("did:a", "feed.like", "1", like, 5),
    )
    paths = [save(before, "before"), save(after, "after")]
    load(db, paths)
    assert values(db, "MATCH (t:Tweet {collected: true}) RETURN t.text") == [("after",)]
    assert values(db, "MATCH (u)-[:LIKED]->() RETURN u.id") == [("did:a",)]
    expected = contents(db)
    monkeypatch.setattr(rows, "PART_ROWS", 1)
    monkeypatch.setattr(sink, "BATCH_ROWS", 1)
    empty(db)
    load(db, paths[::-1])
    assert contents(db) == expected


@pytest.mark.parametrize(
    ("address", "content"),
    [
        ("/ingest", lines(notice(1, 7))),
        ("/ingest?compliance=posts", compliance(**{"1": "deleted"})),
        ("/ingest?compliance=users", compliance(**{"7": "protected"})),
    ],
    ids=["notice", "posts", "users"],
)
def test_only_an_admin_deletes(api, db, address, content):
    put(db, tweets=[("1", "7")])
    refused = api["writer"].post(address, content=content)
    assert refused.status_code == 403 and "admin" in refused.json()["detail"]
    assert ids(db, "Tweet") == ["1"]
    assert api["admin"].post(address, content=content).json()["removed"]["tweets"] == 1
    assert ids(db, "Tweet") == []


def test_a_writers_stream_is_loaded_without_its_notices(api, db):
    put(db, tweets=[("1", "7")], engagements=[("fan", "3", "like")], deletes=[("user", "9")])
    stream = lines(notice(1, 7), v1_post(2, 7), notice(2, 7), v1_post(3, 9), v1_post(4, 9))
    reply = api["writer"].post("/ingest", content=stream).json()
    assert [reply[key] for key in ("records", "new", "known", "barred")] == [2, 1, 0, 1]
    assert [(r["line"], "admin" in r["reason"]) for r in reply["rejects"]] == [
        (line, True) for line in (1, 3, 4)
    ]
    assert ids(db, "Tweet") == ["1", "2", "3"]


@pytest.mark.parametrize("year", [2022, 2202])
def test_a_mistyped_year_is_reported(db, save, year):
    typo = f"v,t,like,{year}-03-02\n"
    [file] = load(None, [save(YEAR_2020 + typo)]).files
    assert file.strays == 1 and f"{year}-03-02 on line 42" in file.notes[0]
    assert load(db, [save(YEAR_2020)]).totals()["strays"] == 0
    for _ in range(2):
        assert load(db, [save(LIKES + typo)]).totals()["strays"] == 1
    assert load(db, [save(LIKES + "w,t,like,2020-03-09\n")]).totals()["strays"] == 0


def test_strays_are_judged_beside_events_that_no_load_brought(db, save):
    put(db, engagements=[(f"u{n}", "t", "like", n) for n in range(20)])
    assert load(db, [save(LIKES + "v,t,like,2025-06-01\n")]).totals()["strays"] == 1
    put(db, engagements=[(f"u{n}", "p", "like", 700 * 86_400) for n in range(15)])
    assert load(db, [save(LIKES + "w,t,like,2025-06-02\n")]).totals()["strays"] == 0


def test_labels_may_name_by_handle_the_users_of_a_later_file(db, tmp_path):
    (tmp_path / "labels.csv").write_text(
        "user_id,label\n@Ann,bot\n@nobody,bot\n@own,human\n7,bot\n"
    )
    (tmp_path / "users.csv").write_text("id,screen_name\n1,ann\n@own,other\n")
    totals = load(db, [tmp_path / "labels.csv", tmp_path / "users.csv"]).totals()
    assert (totals["new"], totals["rejected"]) == (5, 1)
    labelled = values(db, "MATCH (u:User) RETURN u.id, u.label ORDER BY u.id")
    assert labelled == [("1", "bot"), ("7", "bot"), ("@own", "human")]
