import csv
import io
import json
import re

import pytest

from graph.query.guard import Limits
from graph.query.guard.rules import NAMESPACES, PROCEDURES
from tests.support import ROOT, Cli

pytestmark = pytest.mark.usefixtures("graph")


def test_ids_and_numbers_both_work_as_parameters(cli):
    done = cli(
        "query",
        "MATCH (a:User {id: $a})-->(b) WHERE b.id = $b RETURN b.id AS id, $n AS n LIMIT $n",
        *("--param", "a=42", "--param", "b=1290000000000000001", "--param", "n=5", "--json"),
    )
    assert json.loads(done.stdout) == [{"id": "1290000000000000001", "n": 5}]
    assert done.stderr == ""


def test_csv_keeps_text_and_numbers_and_runs_no_formula(cli):
    cypher = (
        "\ufeffMATCH (u:User {id: '42'}), (t:Tweet)\r\n"
        "RETURN u.name AS `=name`, t.text, -1.5 AS n, null AS none, [true] AS list;\r\n"
    )
    done = cli("query", "-", "--format", "csv", input=cypher)
    assert list(csv.reader(io.StringIO(done.stdout))) == [
        ["'=name", "t.text", "n", "none", "list"],
        ["'=1+1", 'café, "two"\nlines', "-1.5", "", "[true]"],
    ]


def test_a_cut_table_says_so_on_stderr(cli):
    done = cli("query", "UNWIND [7, 8, 9] AS n RETURN n", "--limit", 2)
    assert re.findall(r"\w+", done.stdout) == ["n", "7", "8"]
    assert done.stderr == "The result is truncated after 2 rows; raise --limit for more.\n"


def test_a_time_out_is_one_sentence(cli):
    cypher = "UNWIND range(1, 900000000000) AS n RETURN count(n)"
    assert "timed out after 0.2 s" in cli.fails("query", cypher, "--timeout", 0.2)


def test_a_query_imports_nothing_heavy(cli):
    imports = Cli(cli.home, PYTHONPROFILEIMPORTTIME="1")("query", "RETURN 1").stderr
    assert "neo4j" in imports
    assert not re.search(r"\| +(polars|torch|pandas|numpy)\.", imports)


def test_the_manual_lists_every_limit_and_what_may_be_called():
    manual = (ROOT / "docs" / "queries.md").read_text()
    limits = [f"FLOCKGRAPH_QUERY_{name.upper()}" for name in Limits.model_fields]
    assert [name for name in (*limits, *PROCEDURES, *NAMESPACES) if f"`{name}`" not in manual] == []
