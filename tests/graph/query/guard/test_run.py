"""The guard against a real Neo4j."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.core.errors import Problem, TooLarge, Unavailable
from graph.query.guard import Limits, rules, run, run_query, scope_ids
from tests.graph.query.guard.queries import HONEST, LOADS, WRITES
from tests.support import eventually

ENDLESS = "UNWIND range(1, 900000000000) AS n RETURN count(n)"
CONTENTS = "MATCH (n:User|Tweet) RETURN labels(n), properties(n) ORDER BY n.id"


def is_running(db, cypher):
    running = db.read("SHOW TRANSACTIONS YIELD currentQuery")
    return {"currentQuery": f"CYPHER 5\n{cypher}"} in running


@pytest.mark.parametrize("cypher", HONEST)
def test_honest_queries_run(graph, cypher):
    result = run_query(graph, cypher)
    assert result.columns
    assert json.loads(json.dumps(result.rows, allow_nan=False)) == result.rows


def test_a_query_of_both_languages_is_cypher_5_unless_it_says_otherwise(graph):
    cypher = "WITH 1 AS x RETURN COLLECT { MATCH (n:Absent) WITH count(n) AS c RETURN c + x }"
    assert run_query(graph, cypher).rows == [[[]]]
    assert run_query(graph, f"CYPHER 25 {cypher}").rows == [[[1]]]


def test_a_server_without_cypher_25_says_so(graph, monkeypatch):
    monkeypatch.setattr(run, "FIRST_WITH_CYPHER_25", (9999, 1))
    for cypher in ("LET x = 1 RETURN x", "WITH 1 AS x filter x > 0 RETURN x", "CYPHER 25 RETURN 1"):
        with pytest.raises(Problem, match="does not speak Cypher 25"):
            run_query(graph, cypher)
    with pytest.raises(Problem, match="syntax error at line 1"):
        run_query(graph, "WITH 1 AS next RETURN next next2")


def test_a_mistake_in_cypher_25_is_found_where_it_is(graph):
    with pytest.raises(Problem, match="line 2, column 8: Variable `b` not defined"):
        run_query(graph, "LET a = 1\nRETURN b")


@pytest.mark.parametrize("cypher", WRITES)
def test_writes_are_refused(graph, cypher):
    before = graph.read(CONTENTS)
    with pytest.raises(Problem, match="read-only"):
        run_query(graph, cypher)
    assert graph.read(CONTENTS) == before


def test_the_transaction_alone_stops_a_write(graph):
    with run.transaction(graph, 5) as (transaction, _), pytest.raises(Exception, match="Access"):
        transaction.run("CREATE (:User {id: 'new'})").consume()


@pytest.mark.parametrize("load", LOADS)
def test_the_refused_spellings_are_real(graph, load):
    with graph.session() as session:
        plan = session.run(f"EXPLAIN WITH 1 AS a {load} FROM $url AS row RETURN row").consume().plan
    assert "LoadCSV" in str(plan)


def test_the_server_alone_refuses_files_and_urls(graph, tmp_path, monkeypatch):
    monkeypatch.setattr(rules, "_REFUSED_CLAUSES", {})
    (file := tmp_path / "private.csv").write_text("private\n")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for url in (file.as_uri(), f"http://127.0.0.1:{listener.getsockname()[1]}/"):
            with pytest.raises(Problem, match="The query failed"):
                run_query(graph, "WITH 1 AS a LOAD CSV FROM $url AS row RETURN row", {"url": url})
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("datetime('2024-03-04T05:06:07Z')", "2024-03-04T05:06:07Z"),
        ("datetime('2024-07-04T05:06:07.5[Europe/Paris]')", "2024-07-04T05:06:07.500+02:00"),
        ("localdatetime('2024-03-04T05:06:07.000000001')", "2024-03-04T05:06:07.000000001"),
        ("[date('2024-03-04'), time('05:06-01:00')]", ["2024-03-04", "05:06:00-01:00"]),
        ("{d: duration({days: 2, seconds: 3.5})}", {"d": "P2DT3.5S"}),
        ("point({longitude: 1, latitude: 2})", {"srid": 4326, "x": 1.0, "y": 2.0}),
        ("[0.0 / 0, 1.0 / 0, -1.0 / 0, null]", ["NaN", "Infinity", "-Infinity", None]),
        ("$bytes", "AP8="),
        ("vector([1.5, 2], 2, FLOAT)", [1.5, 2.0]),
        ("uuid(0, 255)", "00000000-0000-0000-0000-0000000000ff"),
    ],
)
def test_values_become_json(graph, expression, value):
    assert run_query(graph, f"RETURN {expression}", {"bytes": b"\0\xff"}).rows == [[value]]


def test_nodes_relationships_and_paths_become_json(graph):
    [[a, edge, b, path]] = run_query(graph, "MATCH p = (a)-[f:FOLLOWS]->(b) RETURN a, f, b, p").rows
    assert (a["labels"], a["properties"]) == (["User"], {"id": "42", "name": "=1+1"})
    assert (edge["type"], edge["properties"]) == ("FOLLOWS", {"at": "2024-03-04T05:06:07Z"})
    assert (edge["start"], edge["end"]) == (a["element_id"], b["element_id"])
    assert path == {"nodes": [a, b], "relationships": [edge]}


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.text(),
        lambda items: st.lists(items) | st.dictionaries(st.text(), items),
        max_leaves=8,
    )
)
def test_parameters_come_back_unchanged(graph, value):
    assert run_query(graph, "RETURN $value", {"value": value}).rows == [[value]]


def test_explain_gives_the_plan_without_running_it(graph):
    result = run_query(graph, f"EXPLAIN {ENDLESS}")
    assert result.columns == ["operator", "details", "estimated_rows"]
    assert [row[0] for row in result.rows] == ["ProduceResults", "EagerAggregation", "Unwind"]


@pytest.mark.parametrize(
    ("cypher", "parameters", "message"),
    [
        ("MATCH (n RETURN n", {}, "syntax error at line 1, column 10: Invalid input 'RETURN'"),
        ("MATCH (n)\nRETURN m", {}, "line 2, column 8: Variable `m` not defined"),
        ("EXPLAIN RETURN m", {}, "line 1, column 16"),
        ("RETURN 1 RETRUN", {}, r"Invalid input 'RETRUN'\.$"),
        ("RETURN $a + $b", {}, "Missing parameter: a, b"),
        ("UNWIND [1, 0] AS n RETURN 1 / n", {}, "division by zero"),
        ("UNWIND [1, 'a'] AS n RETURN n * 2", {}, "Cannot multiply"),
        ("RETURN date('soon')", {}, 'parsed to a Date "soon".$'),
        ("RETURN date('+99999-01-01')", {}, "toString"),
        ("RETURN reduce(a = [], n IN range(1, 1200) | [a])", {}, "nested too deeply"),
        ("RETURN $a", {"a": [2**63]}, "'a' holds an integer too large"),
        ("RETURN $a", {"a": {"\ud800": 1}}, "surrogate"),
        ("RETURN $a", {"a": json.loads("[" * 60 + "]" * 60)}, "over 50 deep"),
        ("RETURN '\ud800'", {}, "surrogate"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_failures_are_one_plain_line(graph, cypher, parameters, message):
    with pytest.raises(Problem, match=message) as caught:
        run_query(graph, cypher, parameters)
    assert caught.value.status < 500
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("last", "limits", "kept"),
    [(3, {"rows": 3}, 3), (4, {"rows": 3}, 3), (10**12, {"rows": 3}, 3), (9, {"bytes": 10}, 2)],
)
def test_rows_are_capped(graph, last, limits, kept):
    result = run_query(graph, f"UNWIND range(1, {last}) AS n RETURN n", limits=Limits(**limits))
    assert result.rows == [[n + 1] for n in range(kept)]
    assert result.truncated == (last > kept)


def test_a_huge_row_is_never_read_whole(graph):
    seen = []
    with pytest.raises(TooLarge, match="first row alone"):
        run_query(graph, "RETURN range(1, 999999)", None, Limits(bytes=1000), convert=seen.append)
    assert seen == []


def test_a_slow_query_holds_its_turn_until_it_is_ended(graph):
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(run_query, graph, ENDLESS, limits=Limits(timeout=2))
        eventually(lambda: is_running(graph, ENDLESS), 30)
        with pytest.raises(Unavailable, match="Too many queries"):
            run_query(graph, "RETURN 1", limits=Limits(concurrency=1, timeout=0.01))
        with pytest.raises(Problem, match="timed out after 2 s"):
            slow.result()
    eventually(lambda: not is_running(graph, ENDLESS), 30)
    assert run_query(graph, "RETURN 1", limits=Limits(concurrency=1)).rows == [[1]]


def test_a_burst_waits_its_turn_and_failures_stay_apart(graph):
    def divide(n):
        try:
            return run_query(graph, "RETURN 6 / $n", {"n": n}, Limits(concurrency=2)).rows[0][0]
        except Problem as error:
            return error.status

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(divide, [0, 1, 2, 3] * 8)) == [400, 6, 3, 2] * 8


@pytest.mark.parametrize("returned", ["u", "u.id", "collect(u)", "[u.id, null, u.id]"])
def test_a_scope_is_users_or_their_ids(graph, returned, monkeypatch):
    monkeypatch.setenv("FLOCKGRAPH_QUERY_ROWS", "1")
    assert scope_ids(graph, f"MATCH (u:User) RETURN {returned}") == ["1290000000000000001", "42"]


@pytest.mark.parametrize(
    ("cypher", "message"),
    [
        ("MATCH (u:User) RETURN u.id, u.name", "2 columns"),
        ("MATCH (t:Tweet) RETURN t", "a Tweet node"),
        ("MATCH (u:User) RETURN count(u)", "returns 2, which is no user"),
        ("MATCH (t:Tweet) RETURN t.id", "matches no user"),
        ("MATCH (u:User {id: 'none'}) RETURN u", "matches no user"),
        ("MATCH (u:User) SET u.a = 1 RETURN u", "read-only"),
    ],
)
def test_any_other_scope_is_refused(graph, cypher, message):
    with pytest.raises(Problem, match=message):
        scope_ids(graph, cypher)
