"""The same slice options on summaries, analyses and exports, over REST and the command line."""

import io
import json
import zipfile

import networkx as nx
import polars as pl
import pytest

from graph.ingest.writer import write
from tests.app.output.support import export
from tests.app.two_years import TWO_YEARS
from tests.support import empty, eventually

NEW_YEAR = "2025-01-01"
ONLY_B_AND_D = "MATCH (u:User) WHERE u.id IN ['b', 'd'] RETURN u"


@pytest.fixture(scope="module")
def years(server):
    empty(server)
    write(server, TWO_YEARS)
    return server


def finished(api, path, **request):
    job = f"/jobs/{api['writer'].post(path, json=request).json()['id']}"
    return eventually(lambda: (now := api["reader"].get(job).json())["finished_at"] and now, 120)


@pytest.mark.parametrize(
    ("filters", "hits", "context", "engagements"),
    [
        ({"until": NEW_YEAR}, 2, 0, 3),
        # The like of an older post counts at its own time, and the undated one in no period.
        ({"since": NEW_YEAR}, 2, 1, 4),
        ({"hashtags": ["#WEATHER", "ai"]}, 3, 0, 7),
        ({"words": "new york", "since": NEW_YEAR}, 1, 0, 3),
        ({"words": ["rain", "東京"]}, 2, 0, 4),
        ({"langs": ["DE", "ja"]}, 2, 0, 4),
        ({"where": "Side=NORTH"}, 2, 0, 6),
        ({"where": ["side=north", "rank=3.0", "rank=4"]}, 1, 0, 3),
        ({"where": "seen=true"}, 4, 0, 2),
        ({"scope": ONLY_B_AND_D}, 2, 2, 4),
    ],
)
def test_a_summary_counts_what_is_in_the_slice(years, api, filters, hits, context, engagements):
    summary = api["writer"].get("/summary", params=filters).json()["summary"]
    assert summary["slice"].keys() == filters.keys()
    assert (summary["tweets"]["hits"], summary["tweets"]["context"]) == (hits, context)
    assert sum(action["total"] for action in summary["actions"]) == engagements


@pytest.mark.parametrize(
    ("filters", "status", "message"),
    [
        ({"since": "2030-01-01"}, 404, "Nothing is in the slice (since 2030-01-01)"),
        ({"words": "rai", "langs": "en"}, 404, "Nothing is in the slice (“rai”, language en)"),
        ({"where": "party=left"}, 404, "column 'party'; your own are: rank, seen, side"),
        ({"where": "party"}, 400, "write COLUMN=VALUE"),
        ({"slice": "autumn"}, 404, "There is no saved slice 'autumn'"),
        ({"scope": ONLY_B_AND_D}, 403, "needs the role writer"),
    ],
)
def test_a_slice_that_cannot_be_cut_says_why(years, api, filters, status, message):
    for path in ("/summary", "/methods"):
        reply = api["reader"].get(path, params=filters)
        assert (reply.status_code, message in reply.json()["detail"]) == (status, True), reply.text


def test_a_saved_slice_serves_the_command_line_and_readers(years, cli, api):
    cli("slices", "save", "this year", "--since", NEW_YEAR, "--scope", ONLY_B_AND_D)
    made = json.loads(
        cli("analyze", "summary", "--slice", "this year", "--lang", "de", "--json").stdout
    )
    filters = {"since": "2025-01-01T00:00:00Z", "scope": ONLY_B_AND_D}
    assert (made["slice"], made["tweets"]["hits"]) == (filters | {"langs": ["de"]}, 1)
    [saved] = api["reader"].get("/slices").json()["slices"]
    assert (saved["name"], saved["filters"]) == ("this year", filters)
    assert api["reader"].get("/summary?slice=this year").json()["summary"]["slice"] == filters

    other = {"name": "this year", "langs": ["en"]}
    assert api["reader"].post("/slices", json=other).status_code == 403
    assert api["writer"].post("/slices", json=other).status_code == 409
    assert api["writer"].post("/slices", json=other | {"replace": True}).is_success
    assert api["writer"].delete("/slices/this year").json()["filters"] == {"langs": ["en"]}
    assert api["reader"].get("/slices").json() == {"slices": []}


def test_runs_of_different_slices_stand_side_by_side(years, api):
    asked = [{"hashtags": ["Weather"]}, {"since": NEW_YEAR}, {"hashtags": ["#weather"]}]
    _, later, again = (finished(api, "/anomalies", **filters)["id"] for filters in asked)
    assert [run["id"] for run in api["reader"].get("/anomalies/runs").json()["runs"]] == [
        again,
        later,
    ]
    assert api["reader"].get("/anomalies", params=asked[1]).json()["run"] == later
    assert api["reader"].get("/anomalies").status_code == 409
    methods = api["reader"].get("/methods", params=asked[1]).json()
    assert [job["id"] for job in methods["analyses"]] == [later]
    assert "Nothing is in the slice" in finished(api, "/anomalies", until="2000-01-01")["error"]


def test_a_search_for_coordination_takes_any_filter(years, api):
    asked = {"kinds": ["retweet"], "min_weight": 1, "discount": False, "langs": ["de"]}
    [group] = api["writer"].post("/coordination/preview", json=asked).json()["largest_groups"]
    assert {member["user_id"] for member in group["members"]} == set("acd")


def test_an_exported_network_has_its_own_pagerank(years, tmp_path):
    years.write("MATCH (u:User) SET u.pagerank = 0.2, u.community = 7")
    for filters, top in (({"until": NEW_YEAR}, "a"), ({"since": NEW_YEAR}, "b")):
        graph = export(years, tmp_path / "n.graphml", **filters)
        ranks = dict(graph.nodes(data="pagerank"))
        assert ranks == pytest.approx(nx.pagerank(graph), abs=1e-5)
        assert max(ranks, key=ranks.get) == top
        assert set(dict(graph.nodes(data="community")).values()) == {0}


def test_exported_tables_hold_only_the_slice(years, api, tmp_path):
    reply = api["admin"].post("/export", json={"format": "zip", "since": NEW_YEAR})
    with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
        tables = {name: pl.read_csv(archive.read(name)) for name in archive.namelist()}

    def rows(table, *columns):
        return {"".join(map(str, row)) for row in tables[f"{table}.csv"].select(columns).rows()}

    assert rows("tweets", "id") == {"3", "4"}
    assert rows("users", "id") == set("abcd")
    assert rows("engagements", "user_id", "tweet_id") == {"a3", "c3", "d3", "d2"}
    assert rows("follows", "follower_id", "followed_id") == {"ca", "db"}
    assert rows("labels", "user_id") == {"c"}
    assert "pagerank" not in tables["users.csv"].columns

    private = {"table": "tweets", "pseudonymize": True}
    whole = export(years, tmp_path / "all.parquet", **private)
    part = export(years, tmp_path / "part.parquet", langs=["en"], **private)
    assert part.height == 2
    assert set(part["id"]) < set(whole["id"])
