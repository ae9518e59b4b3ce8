"""Real files, counted in the real graph."""

import json

import pytest

from graph.ingest.load import load
from tests.graph.ingest.formats.support import contents
from tests.support import SHARED, empty, needs_shared

pytestmark = needs_shared
SAMPLES = SHARED / "formats"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text()) if SAMPLES.is_dir() else []
# A post known only from a reference or a retweet's row has no time of its own.
COUNTS = """
    RETURN COUNT { (:User)-[:POSTED]->(t WHERE t.created_at IS NOT NULL) } AS tweets,
        COUNT {
            MATCH (u:User) WHERE EXISTS { (u)-[:POSTED]->(t WHERE t.created_at IS NOT NULL) }
                OR EXISTS { (u)-[:RETWEETED]->() }
        } AS authors,
        COUNT { ()-[:RETWEETED]->() } AS retweeted,
        COUNT { ()-[:REPLIED]->() } AS replied,
        COUNT { ()-[:QUOTED]->() } AS quoted
"""
MORE = {
    "graphql/raw_following.json": {"(:User)": 60, "()-[:FOLLOWS]->()": 0},
    "graphql/raw_retweeters.json": {"(:User)": 19},
    "x-archive/made-up": {"()-[:LIKED]->()": 1},
    "x-archive/follows-only": {"()-[:FOLLOWS]->()": 4},
    "jetstream/golden_v1.jsonl": {"()-[:FOLLOWS]->()": 1, "()-[:LIKED]->()": 1},
    "twibot-20/first-9-users.json": {"()-[:FOLLOWS]->()": 84, "(u:User WHERE u.handle > '')": 9},
    "twibot-22/Twibot22-anno_study.json": {"(u:User WHERE u.followers_count >= 0)": 500},
    "twibot-22/label_manual.csv": {"(:User)": 986, "(:User {label: 'bot'})": 105},
}


def count(db, pattern):
    return db.read(f"RETURN COUNT {{ {pattern} }} AS n")[0]["n"]


@pytest.mark.parametrize("sample", EXPECTED, ids=lambda sample: sample["file"])
def test_a_sample_gives_its_counts(db, sample):
    summary = load(db, [SAMPLES / sample["file"]])
    found = db.read(COUNTS)[0]
    assert found == {name: sample[name] for name in found}
    assert {file.format for file in summary.files} == {sample["format"]}
    assert summary.totals()["rejected"] == ("with_error" in sample["file"])
    for pattern, number in MORE.get(sample["file"], {}).items():
        assert count(db, pattern) == number


def test_a_page_and_its_flattened_posts_give_one_graph(db):
    load(db, [SAMPLES / "api-v2/noflat.jsonl"])
    from_page = contents(db)
    empty(db)
    load(db, [SAMPLES / "api-v2/flat.jsonl"])
    assert contents(db) == from_page


def test_the_csv_of_a_page_agrees_with_the_page(db):
    query = """
        MATCH (u)-[:POSTED]->(t) WHERE t.collected OR EXISTS { (t)<-[:RETWEETED]-() }
        RETURN t.id, u.id, t.text, t.like_count, t.media_count, t.collected,
            COUNT { (t)-[:TAGGED]->() } AS tags ORDER BY t.id
    """
    load(db, [SAMPLES / "api-v2/noflat.jsonl"])
    from_page = db.read(query)
    empty(db)
    load(db, [SAMPLES / "twarc-csv/noflat.csv"])
    from_csv = db.read(query)
    # The CSV leaves an empty cell where a retweeted post has no media.
    for row in from_page + from_csv:
        row["t.media_count"] = row["t.media_count"] or 0
    assert from_csv == from_page


def test_recsys_rows_give_their_counts(db):
    load(db, [SHARED / "data/recsys-2021-rows"])
    edges = {"SHOWN": 2193, "LIKED": 903, "RETWEETED": 156, "REPLIED": 53, "QUOTED": 16}
    edges |= {"FOLLOWS": 772, "POSTED": 2193}
    assert {kind: count(db, f"()-[:{kind}]->()") for kind in edges} == edges
    assert (count(db, "(:Tweet)"), count(db, "(:User)")) == (2193, 4339)
