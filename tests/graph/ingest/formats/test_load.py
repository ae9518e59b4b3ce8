"""The loader around the readers: provenance, rejects, resuming, and one graph in any order."""

import csv
import hashlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graph.ingest.formats import rows
from graph.ingest.load import LoadFailed, load, sink
from graph.state import jobs
from tests.graph.ingest.formats.support import (
    contents,
    event,
    lines,
    v1_post,
    v1_user,
    v2_post,
    v2_ref,
    v2_user,
)
from tests.support import empty


def test_the_command_loads_reports_and_lists_rejects(cli, db, tmp_path):
    table = "user_id,tweet_id,action\nu1,t1,like\nu1,t2,poke\n"
    done = cli("load", "-", "--json", input=table)
    summary = json.loads(done.stdout)
    assert (summary["records"], summary["rejected"], summary["counts"]) == (1, 1, {"likes": 1})
    [reject] = csv.DictReader((cli.home / summary["rejects_file"]).read_text().splitlines())
    assert (reject["file"], reject["line"]) == ("stdin", "3") and "'poke'" in reject["reason"]
    assert "Writing" in done.stderr
    assert db.read("MATCH (u)-[:LIKED]->(t) RETURN u.id, t.id") == [{"u.id": "u1", "t.id": "t1"}]
    assert jobs.get(db, summary["job"])["result"]["counts"] == {"likes": 1}


def test_a_dry_run_says_what_a_file_holds_and_writes_nothing(cli, db, save, tmp_path):
    path = save(lines(v1_post(1, 7)) + "{cut")
    done = cli("load", "--dry-run", path, "--rejects", tmp_path / "rejects.csv")
    assert "api-v1" in done.stdout and "1 tweets" in done.stdout and "1 rejected" in done.stdout
    assert (tmp_path / "rejects.csv").read_text().count("\n") == 2
    assert db.read("MATCH (n) WHERE NOT n:Migration RETURN n") == []
    assert "would overwrite" in cli.fails("load", "--dry-run", path, "--rejects", path)
    assert "not an encoding" in cli.fails("load", "--dry-run", path, "--encoding", "morse")


def test_a_source_has_its_query_and_no_path(db, save, tmp_path):
    twarc = {
        "url": "https://example.org/2/tweets/search/all?query=a%20b",
        "retrieved_at": "2021-04-08T19:34:32+00:00",
    }
    content = lines({"data": [v2_post(1, 7)], "__twarc": twarc})
    load(db, [save(content, "b.jsonl")])
    load(db, [save(content, "a.jsonl"), save(content, "c.jsonl")])
    with pytest.raises(LoadFailed):
        load(db, [save("nonsense")])
    assert db.read("MATCH (s:Source) RETURN s {.*, crawled_at: toString(s.crawled_at)} AS s") == [
        {
            "s": {
                "sha256": hashlib.sha256(content.encode()).hexdigest(),
                "name": "a.jsonl",
                "format": "api-v2",
                "query": "a b",
                "crawled_at": "2021-04-08T19:34:32Z",
                **{"records": 1, "rejected": 0, "tweets": 1},
            }
        }
    ]
    assert tmp_path.name not in str(db.read("MATCH (n) RETURN n {.*}"))


def test_a_known_tweet_with_another_author_is_reported(db, save):
    load(db, [save("id,author_id\nt1,u1\n")])
    summary = load(db, [save("id,author_id,text\nt2,u2,a\nt1,u2,#b\n")])
    [reject] = summary.rejects
    assert reject["line"] == 3 and "author u2 here but u1" in reject["reason"]
    assert summary.totals()["records"] == 1
    assert db.read("MATCH (u)-[:POSTED]->(t {id: 't1'}) RETURN u.id, t.text") == [
        {"u.id": "u1", "t.text": None}
    ]
    with pytest.raises(LoadFailed, match="two studies"):
        load(db, [save("id,author_id\nt1,u3\n")])


def test_an_interrupted_load_resumes(db, save, monkeypatch):
    monkeypatch.setattr(rows, "PART_ROWS", 4)
    monkeypatch.setattr(sink, "BATCH_ROWS", 1)
    paths = [save(lines(*(v1_post(n, n) for n in range(at, at + 4))), f"{at}") for at in (1, 5)]
    steps = []

    def interrupt(step):
        steps.append(step)
        if sum(step.startswith("Reading '5'") for step in steps) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load(db, paths, report=interrupt)
    assert db.read("MATCH (t:Tweet) RETURN count(t) AS n") == [{"n": 6}]
    assert [file.resumed for file in load(db, paths).files] == [4, 2]
    resumed = contents(db), db.read("MATCH (s:Source) RETURN s {.*} ORDER BY s.name")
    assert [file.resumed for file in load(db, paths).files] == [0, 0]
    empty(db)
    load(db, paths)
    assert (contents(db), db.read("MATCH (s:Source) RETURN s {.*} ORDER BY s.name")) == resumed


def test_loading_labels_again_applies_them_again(db, save):
    bot, human = (save(f"user_id,label\nu1,{label}\n", label) for label in ("bot", "human"))
    for path in (bot, human, bot):
        load(db, [path])
    assert db.read("MATCH (u:User) RETURN u.label") == [{"u.label": "bot"}]


def _record(kind, post, other, day):
    """One of many sightings of a few posts. Post n is by user n + 10."""
    user, seen = post + 10, f"2020-01-0{day}T00:00:00Z"
    uri = {"uri": f"at://did:b/app.bsky.feed.post/{other}"}
    text = f"#t{day} @user_{other + 10} https://example.org/{post}"
    profile = v2_user(user, public_metrics={"followers_count": day * other})
    twarc = {"__twarc": {"retrieved_at": seen}}
    return {
        "v1": v1_post(post, user, user=v1_user(user, followers_count=other), retweet_count=day),
        "v1 retweet": v1_post(100 * user + day, user, retweeted_status=v1_post(other, other + 10)),
        "v2 page": {"data": [v2_post(post, user, text=text)], "includes": {"users": [profile]}}
        | twarc,
        "v2 reply": v2_post(post, user, **v2_ref("replied_to", other)) | twarc,
        "v2 retweet": v2_post(
            200 * user + day, user, text="RT @a: cu…", **v2_ref("retweeted", other)
        ),
        "like": event("did:a", "feed.like", f"{other}-{day}", {"subject": uri}, day),
        "row": {"user_id": str(user), "tweet_id": str(other), "action": "like", "at": seen},
    }[kind]


KINDS = ["v1", "v1 retweet", "v2 page", "v2 reply", "v2 retweet", "like", "row"]
small = st.integers(1, 3)
records = st.builds(_record, st.sampled_from(KINDS), small, small, small).map(lines)
table_rows = st.builds("{},{},retweet,2020-01-0{}\n".format, small, small, small)


@pytest.mark.parametrize(
    ("header", "items", "examples"),
    [("", records, 6), ("user_id,tweet_id,action,at\n", table_rows, 3)],
    ids=["json", "table"],
)
def test_any_order_split_or_repeat_gives_one_graph(db, save, header, items, examples):
    @settings(max_examples=examples)
    @given(st.lists(items, min_size=6, max_size=12), st.data())
    def check(written, data):
        empty(db)
        load(db, [save(header + "".join(written))])
        at_once = contents(db)
        empty(db)
        repeats = data.draw(st.lists(st.sampled_from(written), max_size=3))
        mixed = data.draw(st.permutations(written + repeats))
        cuts = sorted(data.draw(st.sets(st.integers(1, len(mixed) - 1), min_size=1, max_size=3)))
        for start, end in zip([0, *cuts], [*cuts, None], strict=True):
            load(db, [save(header + "".join(mixed[start:end]))])
        assert contents(db) == at_once

    check()
