from datetime import timedelta

import polars as pl
import pytest

from graph.core.errors import Problem
from graph.query.guard import Limits, stream
from tests.app.output.support import ODD, ODD_IN_XML, T1, T2, A, B, C, export, weights
from tests.graphs import T0


def test_rows_have_no_cap_and_one_type_a_column(world, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_ROWS", 10)
    query = """
        UNWIND range(1, 25) AS n
        RETURN n, CASE WHEN n > 20 THEN n / 2.0 ELSE n END AS half, null AS nothing,
            CASE WHEN n > 20 THEN 'late' WHEN n > 10 THEN n END AS `*`, [n, 'é'] AS list,
            datetime('2024-01-01T01:00+01:00') + duration({seconds: n}) AS at, $big AS big
    """
    options = {"query": query, "parameters": {"big": 2**62 + 1}, "limits": Limits(rows=5)}
    rows = export(world, tmp_path / "q.parquet", **options)
    assert rows.height == 25
    assert rows.row(10) == (
        11,
        11.0,
        None,
        "11",
        '[11, "é"]',
        T0 + timedelta(seconds=11),
        2**62 + 1,
    )
    assert rows.row(24)[1:4] == (12.5, None, "late")
    assert list(export(world, tmp_path / "q.csv", **options)[0].values()) == [
        *("1", "1.0", "", "", '[1, "é"]', "2024-01-01T00:00:01Z", "4611686018427387905")
    ]


def test_nodes_and_relationships_become_columns(world, tmp_path):
    query = "MATCH (u)-[r:LIKED]->(t) RETURN r, t"
    (row,) = export(world, tmp_path / "q.csv", query=query)
    assert (row["r.relationship"], row["r.at"]) == ("LIKED", "2024-01-01T00:01:00Z")
    assert (row["t.id"], row["t.text"]) == (T1, f"'{ODD}")


def test_no_rows_still_give_the_columns(world, tmp_path):
    query = "MATCH (u:User {id: 'none'}) RETURN u.id AS id"
    assert export(world, tmp_path / "q.parquet", query=query).schema == {"id": pl.String}
    export(world, tmp_path / "q.csv", query=query)
    assert (tmp_path / "q.csv").read_text() == '"id"\n'


@pytest.mark.parametrize("name", ["q.gexf", "q.graphml"])
def test_a_network_of_what_is_returned(world, tmp_path, name):
    query = """
        MATCH p = (:Hashtag {tag: 'rain'})<--(t)<-[:POSTED]-(), (:User {id: $c})-[r]->(t)
        MATCH (odd:Tweet {lang: 'ar'}) RETURN p, {inside: [r]}, odd
    """
    graph = export(world, tmp_path / name, query=query, parameters={"c": C})
    assert sorted(graph.edges(data="relationship")) == [
        (A, f"tweet:{T2}", "POSTED"),
        (C, f"tweet:{T2}", "REPLIED"),
        (C, f"tweet:{T2}", "RETWEETED"),
        (f"tweet:{T2}", "hashtag:rain", "TAGGED"),
    ]
    assert graph.nodes[C]["label"] == "user_c"  # It came only as a relationship's end.
    assert graph.nodes["hashtag:rain"] == {"label": "rain", "tag": "rain", "kind": "Hashtag"}
    assert graph.nodes[f"tweet:{T1}"]["text"] == ODD_IN_XML
    assert graph.nodes[f"tweet:{T2}"]["created_at"] == "2024-01-01T00:00:10Z"


@pytest.mark.parametrize("ends", ["a AS source, b AS target", "a.id AS source, b AS target"])
def test_a_network_of_rows(world, tmp_path, ends):
    query = f"MATCH (a)-[:RETWEETED]->()<-[:POSTED]-(b) RETURN {ends}, count(*) AS weight, 7 AS key"
    graph = export(world, tmp_path / "q.gexf", query=query)
    assert weights(graph) == {(A, A): 1, (B, A): 2, (C, A): 1, (C, B): 1}
    assert dict(graph.nodes(data="label")) == {A: "user_a", B: "user_b", C: "user_c"}
    assert graph.edges[B, A]["key_"] == 7


def test_any_text_can_be_a_node(world, tmp_path):
    query = "MATCH (t)-[:TAGGED]->(h) RETURN t.text AS source, h.tag AS target"
    graph = export(world, tmp_path / "q.graphml", query=query)
    assert sorted(graph.edges) == [("@user_b #Rain", "rain"), ("one", "sun")]


@pytest.mark.parametrize(
    ("name", "query", "message"),
    [
        ("q.csv", "MATCH (u:User) SET u.name = 'x' RETURN u", "read-only"),
        ("q.csv", "CALL dbms.listConfig()", "not allowed"),
        ("q.csv", "EXPLAIN RETURN 1", "plan"),
        ("q.csv", "RETURN 1 +", "syntax error at line 1"),
        ("q.csv", "RETURN date({year: 20000}) AS day", "cannot be read"),
        ("q.csv", "MATCH (u) FINISH", "no columns"),
        ("q.csv", "RETURN range(1, 100000) AS all", "One row alone"),
        ("q.gexf", "RETURN 1 AS n", "no network"),
        ("q.gexf", "RETURN 1 AS source, 2 AS target", "nodes or text"),
        ("q.gexf", "RETURN 'a' AS source, 'b' AS target, 'c' AS weight", "numbers"),
    ],
)
def test_refusals(world, tmp_path, name, query, message):
    with pytest.raises(Problem, match=message):
        export(world, tmp_path / name, query=query, limits=Limits(bytes=100_000))
    assert list(tmp_path.iterdir()) == []
