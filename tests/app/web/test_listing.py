"""Paging and downloads, on a page that only these tests have."""

import csv
import io

import pytest
from flask import Flask

from app.web.pages import listing

ROWS = [
    {"id": str(10**18 + n), "author": {"name": "=1+1"}, "tags": ["a", "b"], "share": n / 4}
    for n in range(7)
]
SOURCES = {"list": ROWS, "function": lambda limit, offset: ROWS[offset : offset + limit]}


@pytest.fixture(params=SOURCES)
def client(request):
    app = Flask(__name__)

    @app.get("/things")
    def things():
        page = listing.paged("things", SOURCES[request.param], 3)
        following = page.address(page.offset + page.size) if page.has_more else None
        return {"rows": page.rows, "next": following, "csv": page.download}

    return app.test_client()


def test_pages_lead_through_every_row_and_keep_the_address(client):
    address, seen = "/things?tag=a&tag=b", []
    while address:
        assert "tag=a&tag=b" in address
        page = client.get(address).json
        address, seen = page["next"], seen + page["rows"]
    assert seen == ROWS


@pytest.mark.parametrize("chunk", [2, 7, 50])
def test_a_download_from_any_page_is_whole(client, monkeypatch, chunk):
    monkeypatch.setattr(listing, "CHUNK_ROWS", chunk)
    with client.get(client.get("/things?things_offset=3").json["csv"]) as reply:
        assert "things.csv" in reply.headers["Content-Disposition"]
        header, *rows = csv.reader(io.StringIO(reply.data.decode("utf-8-sig")))
    assert header == ["id", "author_name", "tags", "share"]
    assert rows == [[f"'{row['id']}", "'=1+1", "a, b", str(row["share"])] for row in ROWS]
