"""Running, saving and deleting queries, and what a query editor needs."""

import csv
import io
import json

import pytest

from graph.core.errors import Problem
from graph.query import saved
from graph.query.guard import result_graph, run_query
from graph.query.guard.lexer import Located
from graph.query.guard.result_graph import network_of
from graph.state import jobs

pytestmark = pytest.mark.usefixtures("graph")
FANS = "MATCH (:User {id: $who})<-[:FOLLOWS]-(u) RETURN u.id AS id ORDER BY id LIMIT $n"


def test_a_query_runs_by_name_from_both_commands(cli):
    done = cli("query", "hashtag-amplifiers", "--param", "limit=1", "--json")
    assert [row["user_id"] for row in json.loads(done.stdout)] == ["4"]
    assert "busiest hashtag, 'sun'" in done.stderr
    done = cli("saved", "run", "follow-path", "--param", "user=3", "--param", "other=@user_a")
    assert done.stdout.split()[-4:] == ["@User_c", "@User_a", "FOLLOWS", "2024-01-01T00:00:00Z"]
    assert done.stderr == ""


def test_own_queries_on_the_command_line(cli, api):
    cli("saved", "save", "fans", "-", "--param", "who:user", "--param", "n=2", input=FANS)
    assert "--replace" in cli.fails("saved", "save", "fans", "RETURN 1")
    assert "fans" in cli("saved").stdout
    assert FANS in cli("saved", "show", "fans").stdout
    done = cli("query", "fans", "--param", "who=user_b", "--format", "csv")
    assert done.stdout.split() == ["id", "1", "4"]
    assert "stops at 2 rows; --param n=" in done.stderr
    cli("saved", "save", "fans", "RETURN 1", "--replace")
    assert api["reader"].get("/saved/fans").json()["cypher"] == "RETURN 1"
    cli("saved", "delete", "fans")
    assert api["reader"].get("/saved/fans").status_code == 404


def test_a_writer_cannot_delete_or_replace_a_colleagues_query(graph, api):
    writer, admin, other = api["writer"], api["admin"], {"cypher": "RETURN 2"}
    saved.save(graph, "theirs", saved.Definition(cypher="RETURN 1"), author="a colleague")
    refusal = writer.delete("/saved/theirs")
    assert (refusal.status_code, refusal.json()["detail"][:18]) == (403, "Someone else saved")
    assert writer.put("/saved/theirs?replace=true", json=other).status_code == 403
    assert admin.delete("/saved/theirs").json()["cypher"] == "RETURN 1"
    writer.put("/saved/theirs", json=other)
    assert writer.delete("/saved/theirs").status_code == 200


def test_own_queries_over_rest(api):
    reader, writer = api["reader"], api["writer"]
    assert reader.put("/saved/fans", json={"cypher": FANS}).status_code == 403
    first = writer.put("/saved/fans", json={"cypher": FANS}).json()
    assert [(p["name"], p["type"]) for p in first["parameters"]] == [("who", "any"), ("n", "any")]

    typed = [{"name": "who", "type": "user"}, {"name": "n", "type": "integer", "default": 1}]
    other = {"cypher": FANS, "title": "Fans", "parameters": typed}
    assert writer.put("/saved/fans", json=other).status_code == 409
    assert writer.put("/saved/fans", json={"cypher": FANS}).json() == first  # A repeat is safe.
    writer.put("/saved/fans?replace=true", json=other)
    own = [q for q in reader.get("/saved").json()["queries"] if not q["library"]]
    assert [query["title"] for query in own] == ["Fans"]
    assert reader.post(
        "/saved/fans/run", json={"parameters": {"who": "user_b", "n": ""}}
    ).json() == {
        "columns": ["id"],
        "rows": [["1"]],
        "truncated": False,
        "parameters": {"who": "2", "n": 1},
        "cut_by": "n",
    }
    assert reader.delete("/saved/fans").status_code == 403
    assert writer.delete("/saved/fans").json()["title"] == "Fans"
    assert writer.delete("/saved/fans").status_code == 404


@pytest.mark.parametrize(
    ("name", "body", "status", "cause"),
    [
        ("top-tweets", {"cypher": "RETURN 1"}, 409, "in the library"),
        ("My Query", {"cypher": "RETURN 1"}, 400, "no name for a query"),
        ("q", {"cypher": "MATCH (n) DELETE n"}, 400, "read-only"),
        ("q", {"cypher": "RETURN m"}, 400, "line 1, column 8"),
        ("q", {"cypher": "RETURN 1", "parameters": [{"name": "n"}]}, 400, "does not use $n"),
        (
            "q",
            {"cypher": "RETURN $n", "parameters": [{"name": "n", "type": "time", "default": "x"}]},
            400,
            "not a clear time",
        ),
    ],
)
def test_what_cannot_be_saved(api, name, body, status, cause):
    reply = api["writer"].put(f"/saved/{name}", json=body)
    assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text
    assert api["reader"].get("/saved/q").status_code == 404


@pytest.mark.parametrize(
    ("name", "given", "cause"),
    [
        ("top-tweet", {}, "did you mean top-tweets"),
        ("top-tweets", {"top": 3}, "no parameter 'top'; it has since, until, limit"),
        ("top-tweets", {"limit": "many"}, "limit takes a whole number, not 'many'"),
        ("top-tweets", {"since": "3/4/2024"}, "day or month first"),
        ("bot-targets", {"threshold": "nan"}, "takes a number"),
        ("account-tweets", {"user": "@1"}, "no user '@1'"),
        ("tweet-thread", {"tweet": ["11"]}, "takes text"),
    ],
)
def test_bad_arguments_name_their_cause(graph, name, given, cause):
    with pytest.raises(Problem, match=cause):
        saved.bind(graph, saved.find(graph, name), given)


def test_an_export_has_only_the_limits_that_were_asked_for(graph, cli, tmp_path):
    cypher = "UNWIND range(1, 30) AS n WITH n LIMIT $sample RETURN n ORDER BY n LIMIT $limit"
    defaults = [{"name": name, "default": 20} for name in ("sample", "limit")]
    saved.save(graph, "some", saved.Definition(cypher=cypher, parameters=defaults))
    export = ("export", "--saved", "some", "--out", tmp_path / "q.csv")
    assert "Wrote 30 rows" in cli(*export).stdout
    assert "Wrote 20 rows" in cli(*export, "--param", "limit=20").stdout
    saved.delete(graph, "some")


def test_every_limit_of_the_library_is_known():
    for query in saved.library().values():
        defaults = {parameter.name: parameter.default for parameter in query.parameters}
        assert {*saved.default_limits(query, defaults)} == {"limit", "edges", "sample"} & {
            *defaults
        }


def test_a_list_of_jobs_says_how_many_there_are(graph, cli, api):
    for _ in range(2):
        with jobs.here(graph, "export", {}):
            pass
    listed = api["reader"].get("/jobs?limit=1").json()
    assert listed["total"] > len(listed["jobs"]) == 1
    assert "the newest 1 of" in cli("jobs", "--limit", 1, "--json").stderr


def test_accounts_that_are_left_out_differ(graph):
    query = saved.find(graph, "follow-path")
    assert saved.bind(graph, query, {}) == {"user": "1", "other": "2"}
    assert saved.bind(graph, query, {"other": "user_a"}) == {"user": "2", "other": "1"}


def test_a_network_has_each_element_once_and_both_ends_of_each_edge(api):
    cypher = """
        MATCH path = (a:User {id: '3'})-[:POSTED]->(t)-[r:TAGGED]->(), (a)-[f:FOLLOWS]->()
        RETURN path, {inside: [r, t]}, f, {element_id: 'x', labels: 1, properties: 2} AS fake
    """
    found = api["reader"].post("/query", json={"cypher": cypher, "network": True}).json()["network"]
    names = {node["id"]: node["caption"] for node in found["nodes"]}
    assert [(node["label"], node["key"]) for node in found["nodes"]] == [
        *[("User", "3"), ("Tweet", "31"), ("Hashtag", "wind"), ("User", "1")]
    ]
    assert [(names[e["source"]], e["type"], names[e["target"]]) for e in found["edges"]] == [
        ("@User_c", "POSTED", "text 31"),
        ("text 31", "TAGGED", "#wind"),
        ("@User_c", "FOLLOWS", "@User_a"),
    ]
    assert not found["truncated"]


def test_a_network_that_is_cut_has_no_loose_edge(graph, monkeypatch):
    monkeypatch.setattr(result_graph, "MAX_NODES", 3)
    found = network_of(graph, run_query(graph, "MATCH ()-[r:FOLLOWS]->() RETURN r"))
    ends = {edge[end] for edge in found["edges"] for end in ("source", "target")}
    assert found["truncated"]
    assert len(ends) == 3
    assert ends == {node["id"] for node in found["nodes"]}


def test_a_download_runs_no_formula_and_says_if_it_is_cut(api):
    cypher = "UNWIND range(1, 10001) AS n RETURN '=1+1' AS `+a`, -n AS n, '日本, \"語\"' AS text"
    cypher += ", '1290000000000000001' AS id, 1704067200000 AS millis, null AS none, [n] AS list"
    reply = api["reader"].post("/query", json={"cypher": cypher, "format": "csv"})
    assert reply.headers["Content-Disposition"] == 'attachment; filename="query.csv"'
    assert reply.headers["X-Truncated"] == "true"
    assert reply.content.startswith(b"\xef\xbb\xbf")
    rows = list(csv.reader(io.StringIO(reply.content.decode("utf-8-sig"))))
    assert rows[:2] == [
        ["'+a", "n", "text", "id", "millis", "none", "list"],
        ["'=1+1", "-1", '日本, "語"', "'1290000000000000001", "1704067200000", "", "[1]"],
    ]
    empty = {"cypher": "UNWIND [] AS n RETURN n", "format": "csv"}
    assert api["reader"].post("/query", json=empty).content.decode("utf-8-sig") == '"n"\n'


@pytest.mark.parametrize(
    ("cypher", "place"),
    [
        ("MATCH (n)\r\nRETURN m", (2, 8)),
        ("RETURN '😀😀', m", (1, 14)),
        ("RETURN '\\u00e9', m", (1, 18)),
        ("RETURN '\\u00e9\\u000a', 'open", (1, 24)),
        ("WITH '😀' AS a\n  CALL dbms.components()", (2, 8)),
        ("RETURN 1;\nRETURN 2", (1, 9)),
        ("\n CREATE (n)", (2, 2)),
    ],
)
def test_a_fault_has_its_line_and_column(graph, cypher, place):
    with pytest.raises(Located) as caught:
        run_query(graph, cypher)
    assert (caught.value.line, caught.value.column) == place


def test_the_problem_reply_has_the_place_as_fields(api):
    problem = api["reader"].post("/query", json={"cypher": "MATCH (n)\nRETURN m"}).json()
    assert (problem["status"], problem["line"], problem["column"]) == (400, 2, 8)


def test_the_schema_lists_what_is_in_use(api):
    found = api["reader"].get("/schema").json()
    labels = {label["name"]: label for label in found["labels"]}
    assert list(labels)[:5] == ["User", "Tweet", "Hashtag", "Link", "CoordinationRun"]
    assert "Counter" not in labels
    assert labels["Hashtag"]["count"] == 3
    assert labels["Hashtag"]["properties"] == [{"name": "tag", "type": "STRING"}]
    assert {"name": "bot_score", "type": "FLOAT"} in labels["User"]["properties"]
    assert next(edge for edge in found["edges"] if edge["name"] == "FOLLOWS") == {
        "name": "FOLLOWS",
        "count": 6,
        "from": ["User"],
        "to": ["User"],
        "properties": [{"name": "at", "type": "ZONED DATETIME"}],
    }
