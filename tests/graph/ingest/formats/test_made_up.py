"""Invented files with the columns and quirks of real tools, and what each must give."""

import json
from functools import cache
from pathlib import Path

import polars as pl
import pytest

from graph.core.errors import Problem
from graph.ingest.batch import OWN_PREFIX
from graph.ingest.load import Options, load
from tests.graph.ingest.formats.support import Read

FOLDER = Path(__file__).with_name("made_up")
EXPECTED = {sample["file"]: sample for sample in json.loads((FOLDER / "expected.json").read_text())}
REFUSED = {
    "gilani.csv": "Its columns are screen_name, user_tweeted",
    "handle_tweet_ids.txt": "no known format",
    "mastodon.json": "Nothing shows that it is from X or Bluesky",
    "shares.csv": "--column id=post_id --column author_id=account_id",
}
A, TEA = "1200000000000000101", "Tea & toast > coffee #breakfast"
BLUESKY_A = "did:plc:" + "a" * 24
BLUESKY_POST = f"at://{BLUESKY_A}/app.bsky.feed.post/3lk0558069761"
# The id, author and time of the post whose text is TEA.
FIRST_POSTS = {
    "snscrape.jsonl": ("1366531214529269761", A, "2021-03-01"),
    "apify.json": ("1366893602394869761", A, "2021-03-02"),
    "apify.csv": ("1367255990260469761", A, "2021-03-03"),
    "twint.csv": ("1367618378126069761", A, "2021-03-04"),
    "twint_utc.csv": ("1367980765991669761", A, "2021-03-05"),
    "v2_without_references.json": ("1368343153857269761", A, "2021-03-06"),
    "tags.csv": ("1368705541722869761", A, "2021-03-07"),
    "nodexl.csv": ("1369067929588469761", "@user_a", "2021-03-08"),
    "usc_election.csv": ("1766607418151669761", A, "2024-03-09"),
    "airline.csv": ("575438503924469761", "@user_a", "2015-03-10"),
    "minet.csv": ("1370517481050869761", A, "2021-03-12"),
    "bluesky_appview.json": (BLUESKY_POST, BLUESKY_A, "2025-03-13"),
    "bluesky_minet.csv": (BLUESKY_POST, BLUESKY_A, "2025-03-13"),
    "info_ops.csv": ("1106699114894069761", A, "2019-03-15"),
    "4cat.csv": ("1372329420378869761", A, "2021-03-17"),
}


def encoding(name):
    return "cp1252" if name == "nodexl.csv" else "utf-8"


@cache
def made_up(name):
    path = FOLDER / name
    return Read(path / "data/tweets.js" if path.is_dir() else path, encoding=encoding(name))


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - REFUSED.keys()))
def test_a_file_gives_its_counts(name):
    found = made_up(name)
    posts = found("tweets", "id", "author_id", "created_at")
    counts = {
        "tweets": len(posts),
        "retweeted": len(found.engaged) + len(found("reposts", "user_id", "text")),
        "replied": len(found("tweets", "author_id", "reply_to_id")),
        "quoted": len(found("tweets", "author_id", "quote_of_id")),
    }
    assert counts == {kind: EXPECTED[name][kind] for kind in counts}
    assert (found.follows, found.rejects) == (set(), [])
    assert found("users", "id").isdisjoint(found("tweets", "id"))


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_of_something_else_is_refused(name):
    with pytest.raises(Problem, match=REFUSED[name]):
        made_up(name)


@pytest.mark.parametrize("name", FIRST_POSTS)
def test_a_post_has_its_author_time_text_and_hashtag(name):
    found, (id, author, day) = made_up(name), FIRST_POSTS[name]
    posts = found("tweets", "id", "author_id", "created_at", "text")
    assert (id, author, f"{day}T23:30:05Z", TEA) in posts
    assert found("tags", "tweet_id", "tag") == {(id, "breakfast")}
    assert len({author for _, author, _, _ in posts}) == 3
    targets = found("tweets", "reply_to_id") | found("tweets", "quote_of_id")
    assert targets | found("engagements", "tweet_id") <= {id}
    # One post answers user_a and one names user_d. The lead of a retweet is no mention.
    assert len(found("mentions", "tweet_id")) == 2 and found("links", "url") == set()


def test_retweets_without_their_originals_id():
    columns = ("reposts", "user_id", "record", "at", "author_id", "text")
    assert made_up("v2_without_references.json")(*columns) == {
        ("600000404", "1368350200287989765", "2021-03-06T23:58:05Z", "@user_a", TEA)
    }
    assert made_up("4cat.csv")("reposts", "record", "text") == {("1372336466809589765", TEA)}
    assert made_up("troll538.csv")("reposts", "user_id", "text") == {("@user_d", TEA)}
    found = made_up("retweets_as_text.csv")
    assert found("reposts", "record", "client", "author_id", "text") == {
        (id, "relay-script", "@user_a", "The bridge opens on Friday #roads")
        for id in ("102", "103")
    }
    assert found("tweets", "id", f"{OWN_PREFIX}side") == {("101", "north"), ("104", "south")}


@pytest.mark.parametrize("name", ["bluesky_appview.json", "bluesky_minet.csv"])
def test_a_bluesky_repost_has_its_own_time(name):
    reposts = made_up(name)("engagements", "user_id", "at")
    assert reposts == {("did:plc:" + "d" * 24, "2025-03-13T23:58:05Z")}


def test_what_else_the_notes_say():
    found = made_up("cresci_resaved.csv")
    labels = found.batch.table("labels")["label"]
    assert dict(labels.value_counts().rows()) == {"human": 3, "bot": 2}
    assert ("700000001", "2015-02-14T09:10:00Z") in found("users", "id", "observed_at")

    ties = made_up("higgs-reply_network.edgelist").batch.table("ties")
    assert (ties["weight"].to_list(), set(ties["kind"])) == ([1, 2, 1, 1, 3], {"reply"})
    actions = made_up("higgs-activity_time.txt")("ties", "source_id", "kind", "at")
    assert len(actions) == 5 and ("914", "reply", "2012-07-01T00:06:23Z") in actions

    posts = made_up("zeeschuimer_promoted.ndjson").batch.table("tweets")
    adverts = posts.filter(pl.col("promoted"))["id"].to_list()
    assert adverts == ["1763534649553850369", "1763534653748154370"]

    links = made_up("old_archive")("links", "tweet_id", "url")
    assert links == {("1500000001", "http://example.org/page")}

    found = made_up("snscrape_pandas.csv")
    assert ("1444855783418593281", "2021-10-04T02:43:57Z", 31) in found(
        "tweets", "id", "created_at", "like_count"
    )
    assert found("tweets", "author_id") == {"@user_a", "@user_b"}

    [file] = load(None, [FOLDER / "spoilt_cell.csv"]).files
    assert (file.records, file.spoilt) == (3, 2) and "line 3, '#DIV/0!'" in file.notes[0]

    shares = Read(FOLDER / "shares.csv", columns={"id": "post_id", "author_id": "account_id"})
    assert len(shares("tweets", "id", "author_id", "created_at")) == 5


def test_the_graph_of_a_file_with_handles_only(db):
    load(db, [FOLDER / "nodexl.csv"], options=Options(encoding="cp1252"))
    edges = db.read(
        "MATCH (u)-[r:REPLIED|RETWEETED]->(t)<-[:POSTED]-(author) "
        "RETURN [u.id, type(r), t.id, author.id] AS edge ORDER BY u.id"
    )
    assert [row["edge"] for row in edges] == [
        ["@user_b", "REPLIED", "1369067929588469761", "@user_a"],
        ["@user_d", "RETWEETED", "1369067929588469761", "@user_a"],
    ]
