import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.core.errors import Problem
from graph.ingest.formats.removals import checked, listed
from workers.forget.cleaning import clean_logs
from workers.forget.masking import MASK, Masker

GONE = {"user": {"300", "did:plc:abc", "user_a"}, "record": {"7", "1234567890"}}
masker = Masker(lambda kind, ids: GONE[kind] & set(ids), {"old_name"})


def test_a_short_id_counts_only_where_something_says_that_it_is_one():
    document = {
        "settings": {"trees": "300", "seed": 300},
        "scope": "MATCH (u {id: '300'}) RETURN u LIMIT 300",
        "accounts": ["300", "301"],
        "top": [{"user_id": "300", "name": "A"}, {"user_id": "7"}, {"tweet_id": "7"}],
    }
    assert masker.document(document) == {
        "settings": {"trees": "300", "seed": 300},
        "scope": f"MATCH (u {{id: '{MASK}'}}) RETURN u LIMIT 300",
        "accounts": [MASK, "301"],
        "top": [{"user_id": "7"}],
    }
    assert masker.cells(pl.Series("tweet_id", ["300", "7", None])).to_list() == [False, True, False]


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("likers-1234567890.json, 12345678901", f"likers-{MASK}.json, 12345678901"),
        ("at://did:plc:abc/app.bsky.feed.post/1", MASK),
        ("by did:plc:abc.", f"by {MASK}."),
        ("from:Old_Name old_name", f"from:{MASK} old_name"),
        ('{"result": "[\\"user_a\\"]"}', json.dumps({"result": json.dumps([MASK])})),
    ],
)
def test_ids_inside_text(text, cleaned):
    assert masker.document(text) == cleaned


def documents(texts):
    return st.recursive(
        st.none() | st.integers() | texts,
        lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["id", "a"]), inner),
        max_leaves=8,
    )


@given(documents(st.text("ab {}[]'\":/") | st.sampled_from(["user_a", "x user_a", '["user_a"]'])))
def test_the_id_goes_and_a_document_without_it_stays_as_it_is(document):
    cleaned = masker.document(document)
    assert "user_a" not in json.dumps(cleaned)
    assert (cleaned == document) == ("user_a" not in json.dumps(document))


def test_logs_keep_their_length_and_their_other_bytes(tmp_path, monkeypatch):
    monkeypatch.setenv("FLOCKGRAPH_HOME", str(tmp_path))
    log = tmp_path / "logs" / "web.log.1"
    log.parent.mkdir()
    log.write_bytes("é user_a ".encode() + b"\xff tweet 7 line 7")
    assert clean_logs(masker) == 1
    assert log.read_bytes() == "é ****** ".encode() + b"\xff tweet * line 7"


def test_ids_come_from_lists_tables_compliance_results_and_addresses(tmp_path):
    def notice(id, reason):
        return json.dumps({"id": id, "action": "delete", "reason": reason})

    def read(text):
        (tmp_path / "file").write_text(text)
        return listed(tmp_path / "file", "posts", False)[0]

    assert read("1\n2\n") == read("user_id;Tweet ID\n9;1\n9;2\n") == ["1", "2"]
    assert read(f"{notice('1', 'deleted')}\n{notice('2', 'scrub_geo')}") == ["1"]
    with pytest.raises(Problem, match="line 2"):
        read(f"{notice('1', 'deleted')}\n{{cut")
    with pytest.raises(Problem, match="not a compliance file"):
        read(json.dumps({"data": [{"id": "1", "text": "a", "author_id": "2"}]}))
    assert checked(["https://x.com/user_a/status/20?s=1", " 20"], "posts") == ["20"]
    with pytest.raises(Problem, match="rounded"):
        checked(["1.23E+18"], "users")
