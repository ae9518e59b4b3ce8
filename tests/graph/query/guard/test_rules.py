"""What the guard decides without a server."""

import json
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graph.core.errors import Problem
from graph.query.guard import Limits, typed_parameters
from graph.query.guard.lexer import tokenize
from graph.query.guard.rules import check
from tests.graph.query.guard.queries import HONEST, LOADS
from workers.export.csv_file import inert

LIMITS = Limits()


@pytest.mark.parametrize("cypher", HONEST)
def test_honest_queries_pass(cypher):
    assert check(cypher, {}, LIMITS).explain == ("EXPLAIN" in cypher)


@pytest.mark.parametrize(
    ("cypher", "message"),
    [
        *((f"WITH 1 AS a {load} FROM $url AS row RETURN row", "LOAD CSV") for load in LOADS),
        (" // nothing\n;", "empty"),
        ("CREATE (n)", "read-only"),
        ("DROP CONSTRAINT user_id", "read-only"),
        ("USE system MATCH (n) RETURN n", "leave out USE"),
        ("{ USE other MATCH (n) RETURN n }", "leave out USE"),
        ("WHEN true THEN USE (`other`) MATCH (n) RETURN n", "leave out USE"),
        ("CYPHER 25 runtime=slotted RETURN 1", "not 'runtime'"),
        ("CYPHER 25 PROFILE RETURN 1", "use EXPLAIN"),
        ("CYPHER", "not 'CYPHER'"),
        ("WITH 1 AS a SHOW PROCEDURES YIELD name RETURN name", "cannot see or manage"),
        ("RETURN 1 AS a NEXT SHOW/**/DATABASES YIELD name RETURN name", "cannot see or manage"),
        ("LET show = 1 SHOW ALL FUNCTIONS YIELD name RETURN name", "cannot see or manage"),
        ('RETURN s"{COLLECT { CALL dbms.listConfig() YIELD name RETURN name }}"', "listConfig"),
        ("RETURN S'\\'{ s\"{ {a: '}'}.a }{ apoc.x() }\" }'", "function 'apoc.x'"),
        ('RETURN s"\\u007b size(range(1, 2000000000)) }"', "range"),
        ('RETURN s"{ \'"\' }" AS a NEXT SHOW INDEXES // "', "cannot see or manage"),
        ('RETURN 1,\n s"a{ 1 // }"', "string that starts at line 2, column 2"),
        ('RETURN s"a{1}b', "never closed"),
        ("RETURN " + 's"{' * 51 + "1" + '}"' * 51, "over 50 deep"),
        ("FOR n IN range(1, $big) + [0] RETURN n", "range"),
        ("SHOW USERS", "cannot see or manage"),
        ("EXPLAIN PROFILE RETURN 1", "use EXPLAIN"),
        ("WITH 1 AS a SHOW SETTINGS", "cannot see or manage"),
        ("TERMINATE TRANSACTIONS 'a'", "cannot see or manage"),
        ("RETURN 1; RETURN 2", "one statement"),
        ("CALL dbms.listConfig()", "'dbms.listConfig' is not allowed"),
        ("CALL `dbms`./**/`listConfig` YIELD name RETURN name", "'dbms.listConfig'"),
        ("WITH 1 AS call CALL dbms.components", "'dbms.components'"),
        ("CALL db.labels.more()", "'db.labels.more'"),
        ("CALL limit.x", "'limit.x'"),
        ("CALL undotted", "'undotted'"),
        ("RETURN apoc.cypher.runFirstColumn('', {})", "function 'apoc.cypher.runFirstColumn'"),
        ("RETURN [1][0..`apoc.x`(1)]", "function 'apoc.x'"),
        ("RETURN date.other.x()", "function 'date.other.x'"),
        ("RETURN 1,\n 'a", "string that starts at line 2, column 2"),
        ("RETURN 1 /* a", "comment that starts"),
        ("RETURN `a``", "backticks"),
        ("RETURN '\\u005c'", "four hex digits"),
        ("RETURN '\\u12'", "four hex digits"),
        ("RETURN " + "[" * 51, "over 50 deep"),
        ("RETURN 1" + " " * 200_000, "longer than 200,000"),
        ("RETURN [x IN range(1, 200000000) | toString(x)]", "range"),
        ("RETURN RANGE(0, -1000 * 1_000 * 0x3E8, -1)", "range"),
        ("RETURN range(1, $big)", "range"),
        ("UNWIND range(1, $big) + [0] AS x RETURN x", "range"),
    ],
    ids=lambda text: text[:40],
)
def test_refusals_name_their_cause(cypher, message):
    with pytest.raises(Problem, match=message):
        check(cypher, {"big": 10**9}, LIMITS)


@given(st.lists(st.sampled_from([*"'\"`\\/*\n;(", "LOAD CSV", "CALL a.b()"]) | st.text()))
def test_any_text_is_only_data_in_a_string_or_comment(parts):
    text = "".join(parts)
    string = "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
    cypher = f"RETURN {string} /* {string.replace('*/', '')} */"
    if cypher.count("*/") == 1 + string.count("*/"):
        assert [token.text for token in tokenize(cypher)] == ["RETURN", string]


@given(
    st.lists(st.text(st.sampled_from([*"'\"`\\{}/*;s ", "x"])), min_size=1), st.sampled_from("'\"")
)
def test_only_the_expressions_of_an_interpolated_string_are_code(texts, quote):
    escaped = (re.sub(r"[\\{}'\"]", r"\\\g<0>", text) for text in texts)
    tokens = tokenize(f"s{quote}{'{n}'.join(escaped)}{quote}")
    assert "".join(token.code for token in tokens) == "{N}" * (len(texts) - 1)


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from(
            [*"()-*,$.1a;`", "range(", "s'", "'", "{", "}", "CALL", "UNWIND", "``", "1.5"]
        )
    )
)
def test_any_fragment_passes_or_is_a_problem(parts):
    with suppress(Problem):
        query = check("RETURN " + " ".join(parts), {"a": 2, "": 3}, LIMITS)
        assert (query.explain, query.language) == (False, None)


@pytest.mark.parametrize(
    ("cypher", "text", "value"),
    [
        ("MATCH (u {id: $p})", "1290000000000000001", "1290000000000000001"),
        ("WHERE u.id = $p", "42", "42"),
        ("WHERE $p <> u.`id`", "1e3", "1e3"),
        ("WHERE u.id IN $p", '[1, "2"]', ["1", "2"]),
        ("WHERE u.id IN ['1', $q, $p]", "3", "3"),
        ("UNWIND $p AS x MATCH (:User {id: x})", "[1]", ["1"]),
        ("WHERE any(x IN $p WHERE u.id = x)", "[1]", ["1"]),
        ("WHERE t.text CONTAINS $p", "2024", "2024"),
        ("WHERE h.tag = toLower($p)", "true", "true"),
        ("WHERE u.id = $pp LIMIT $p", "5", 5),
        ("WITH count(u.id) AS n WHERE n > $p // u.id = $p", "0.5", 0.5),
        ("WHERE u.verified = $p", "true", True),
        ("RETURN $p", '"5"', "5"),
        ("RETURN $p", '{"a": [1, null]}', {"a": [1, None]}),
        *(("RETURN $p", text, text) for text in ("007", "NaN", "2024-03-04", "a=b", "", "[")),
    ],
)
def test_a_typed_value_is_text_where_the_query_uses_it_so(cypher, text, value):
    assert json.dumps(typed_parameters(cypher, {"p": text})) == json.dumps({"p": value})


def test_a_name_can_make_text_and_a_colon_overrides_it():
    assert typed_parameters("", {"user_id": "1", "id:": "2"}) == {"user_id": "1", "id": 2}
    with pytest.raises(Problem, match="not JSON"):
        typed_parameters("", {"id:": "a"})


def test_limits_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("FLOCKGRAPH_QUERY_ROWS", "7")
    limits = Limits.with_defaults(rows=9, timeout=3)
    assert (limits.rows, limits.timeout) == (7, 3)
    monkeypatch.setenv("FLOCKGRAPH_QUERY_TIMEOUT", "0")
    with pytest.raises(Problem, match="FLOCKGRAPH_QUERY_TIMEOUT is not valid"):
        Limits()


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1+1", "@user_a", "\tx", "\r=1", " =1", "＝1"])
def test_formulas_become_text(cell):
    assert inert(cell) == f"'{cell}"


@given(st.integers() | st.floats(allow_nan=False, allow_infinity=False))
def test_numbers_stay_numbers(number):
    assert inert(str(number)) == str(number)
