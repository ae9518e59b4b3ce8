"""POST /ingest."""

import gzip
import json

import pytest

from app.web.uploads import MAX_UPLOAD_BYTES
from tests.graph.ingest.formats.support import lines, v1_post, v1_user, v2_post

FOLLOWS = "MATCH (a)-[:FOLLOWS]->(b) RETURN a.id, b.id"


def test_rows_of_a_table(api, db):
    rows = [
        {"follower_id": 7, "followed_id": "008"},
        {"follower_id": "a", "followed_id": "1.29E+18"},
        {"follower_id": "a"},
    ]
    reply = api["writer"].post("/ingest", json={"table": "follows", "rows": rows}).json()
    assert (reply["records"], reply["counts"]) == (1, {"follows": 1})
    assert [reject["line"] for reject in reply["rejects"]] == [2, 3]
    assert db.read(FOLLOWS) == [{"a.id": "7", "b.id": "008"}]
    assert api["reader"].get(f"/jobs/{reply['job']}").json()["state"] == "succeeded"


def test_columns_are_chosen_in_the_address(api):
    query = {"dry_run": True, "columns": "follower_id=a, b,followed_id=c"}
    reply = api["writer"].post("/ingest", params=query, content=b'c,"a, b"\n1,2\n').json()
    assert reply["files"][0]["columns"] == {"c": "followed_id", "a, b": "follower_id"}


def test_a_raw_body_of_any_format(api, db):
    post = api["writer"].post
    packed = gzip.compress(lines(v1_post(1, 7)).encode())
    assert post("/ingest?dry_run=true", content=packed).json()["counts"]["tweets"] == 1
    assert db.read("MATCH (t:Tweet) RETURN t") == []
    post("/ingest?name=../a/day.gz", content=iter([packed])).raise_for_status()
    post("/ingest", json={"data": [v2_post(2, 7)]}).raise_for_status()
    post("/ingest?followers_of=1", content=lines(v1_user(7))).raise_for_status()
    assert db.read("MATCH (t:Tweet) RETURN t.id ORDER BY t.id") == [{"t.id": "1"}, {"t.id": "2"}]
    assert db.read(FOLLOWS) == [{"a.id": "7", "b.id": "1"}]
    assert {"s.name": "day.gz"} in db.read("MATCH (s:Source) RETURN s.name")


def test_a_form_of_files_that_need_each_other(api, db):
    files = [
        (
            "file",
            (
                f"C:\\data\\{name}.js",
                f"window.YTD.{name}.part0 = {json.dumps([{name: {'accountId': id}}])}",
            ),
        )
        for name, id in (("follower", "8"), ("account", "7"))
    ]
    reply = api["writer"].post("/ingest", files=files).json()
    assert [file["path"] for file in reply["files"]] == ["follower.js", "account.js"]
    assert db.read(FOLLOWS) == [{"a.id": "8", "b.id": "7"}]


@pytest.mark.parametrize(
    ("request_", "detail"),
    [
        ({"content": b""}, "empty"),
        ({"json": {"path": "follows.csv"}}, "no known format"),
        ({"json": {"table": "likes", "rows": [{}]}}, "table is not valid"),
        ({"json": {"table": "follows", "rows": [{"follower_id": "a"}]}}, "no column followed_id"),
        ({"json": {"table": "users", "rows": [{"id": ["a"]}]}}, "rows[0].id"),
        ({"content": b"[" * 100_000, "headers": {"Content-Type": "application/json"}}, "nested"),
        ({"files": {"note": (None, "no file")}}, "holds no file"),
        ({"files": {"file": b"id\n1\n"}, "data": {"dry_run": "true"}}, "?dry_run="),
        ({"content": b"\x89PNG\r\n"}, "an image or a video"),
        ({"content": b"id\n1\n", "params": {"dates": "soon"}}, "dates is not valid"),
    ],
    ids=range(10),
)
def test_a_bad_request_is_named(api, db, request_, detail):
    reply = api["writer"].post("/ingest", **request_)
    assert reply.status_code == 400 and detail in reply.json()["detail"]


def test_ingest_needs_a_writer_and_has_a_limit(api, db):
    assert api["reader"].post("/ingest", content=b"id\n1\n").status_code == 403
    chunks = (b" " * 2**20 for _ in range(MAX_UPLOAD_BYTES // 2**20 + 1))
    assert api["writer"].post("/ingest", content=chunks).status_code == 413
    assert db.read("MATCH (u:User) RETURN u") == []
