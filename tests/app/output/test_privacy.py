import zipfile

import polars as pl
import pytest

from graph.core.errors import Problem
from graph.query.export.privacy import Privacy
from graph.query.export.query_table import count_columns
from ml.core.plan import Plan
from ml.link.gnn.bundle import write_bundle
from tests.app.output.support import IDS, KEY, T1, T2, WORDS, A, B, C, export, read, weights
from tests.graphs import snapshot_of
from workers.export.pseudonyms import study_key

EVERYTHING = "MATCH p = (a:User|Tweet)-[r]->(b:User|Tweet|Hashtag|Link)"
EXPORTS = [
    ("all.zip", {}),
    ("n.gexf", {}),
    ("n.graphml", {"network": "mention"}),
    ("n.csv", {"network": "follow"}),
    ("q.csv", {"query": f"{EVERYTHING} RETURN a, r, b, a.id AS id"}),
    ("q.gexf", {"query": f"{EVERYTHING} RETURN p, a.name, toInteger(a.id)"}),
    ("q.graphml", {"query": f"{EVERYTHING} RETURN a.id AS source, b AS target, r, a"}),
]


def pseudonym(id):
    return Privacy(pseudonymize=True, key=KEY).ids(pl.Series([id])).item()


def text_of(path):
    if path.suffix != ".zip":
        return path.read_bytes().decode(errors="replace")
    with zipfile.ZipFile(path) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist())


def leaks(path, secrets):
    # The labels' split is "train".
    text = text_of(path).replace("train", "").casefold()
    return [secret for secret in secrets if secret.casefold() in text]


@pytest.mark.parametrize(("name", "options"), EXPORTS)
def test_nothing_leaks(world, tmp_path, name, options):
    out = tmp_path / name
    export(world, out, **options)
    assert leaks(out, IDS)
    export(world, out, pseudonymize=True, **options)
    assert leaks(out, WORDS + IDS) == []
    assert pseudonym(A) in text_of(out)
    export(world, out, ids_only=True, **options)
    assert leaks(out, (*WORDS, "2024-01", "followers_count")) == []
    assert A in text_of(out)


def test_nothing_leaks_through_a_subgraph(world, tmp_path):
    out, snapshot = tmp_path / "g.safetensors", snapshot_of(world)
    write_bundle(world, snapshot, Plan(), Privacy(), out)
    assert {A, "rain", "example.org"} <= set(leaks(out, WORDS + IDS))
    write_bundle(world, snapshot, Plan(), Privacy(pseudonymize=True, key=KEY), out)
    assert leaks(out, WORDS + IDS) == []
    write_bundle(world, snapshot, Plan(), Privacy(ids_only=True, key=KEY), out)
    assert leaks(out, (*WORDS, "user/x")) == []


def test_pseudonyms_keep_the_structure_but_not_the_order(world, tmp_path):
    graph = export(world, tmp_path / "n.gexf", pseudonymize=True)
    a, b, c = map(pseudonym, (A, B, C))
    assert weights(graph) == {(b, a): 2, (c, a): 1, (c, b): 1}
    assert list(graph) == sorted(graph) != [a, b, c]
    query = "MATCH (u)-[:POSTED]->(t) RETURN u.id, count(t) AS tweets ORDER BY tweets"
    assert export(world, tmp_path / "q.parquet", query=query, pseudonymize=True).rows() == [
        (b, 2),
        (a, 3),
    ]


def test_a_flag_is_no_way_round_the_cohorts(world, tmp_path):
    query = "MATCH (u:User) RETURN u.id AS id, u.verified AS verified"
    with pytest.raises(Problem, match="cannot be made safe"):
        export(world, tmp_path / "q.csv", query=query, pseudonymize=True)
    assert export(world, tmp_path / "q.csv", query=query, ids_only=True)[0]["verified"] == "true"


def test_hashtags_links_and_mentions_are_hashed_alike_everywhere(world, tmp_path):
    tweets = export(world, tmp_path / "t.parquet", table="tweets", pseudonymize=True)
    by_id = tweets.rows_by_key("id", named=True, unique=True)
    first, second = by_id[pseudonym(T1)], by_id[pseudonym(T2)]
    assert (second["hashtags"], second["mentions"]) == ([pseudonym("rain")], [pseudonym(B)])
    assert first["links"] == [pseudonym("https://example.org/page")]
    assert first["domains"] == [pseudonym("example.org")]
    query = "MATCH (:Tweet {id: $id})-[:TAGGED]->(h) RETURN h, h.tag AS tag"
    options = {"query": query, "parameters": {"id": T2}, "pseudonymize": True}
    assert export(world, tmp_path / "q.parquet", **options).rows() == [(pseudonym("rain"),) * 2]


def test_ids_only_tables(world, tmp_path):
    tweets = export(world, tmp_path / "t.csv", table="tweets", ids_only=True)
    assert tweets[0] == {"id": T1, "author_id": A, "reply_to_id": "", "quote_of_id": ""}


@pytest.mark.parametrize("option", ["pseudonymize", "ids_only"])
@pytest.mark.parametrize(
    "returned",
    [
        "u.screen_name AS id",
        "u.name AS lang",
        "toInteger(u.id) AS weight",
        "toFloat(u.id) AS pagerank",
        "'x' + u.id AS id",
        "[u.id] AS ids",
        "u {.*} AS u",
        "count(*) + sum(toInteger(u.id) / 9) AS n",
        "CASE u.screen_name WHEN 'user_a' THEN u.id END",
        "count(*) AS n UNION MATCH (u:User) RETURN toInteger(u.id) AS n",
        "u UNION MATCH (u:Counter) RETURN u",
    ],
)
def test_what_cannot_be_made_safe_is_refused(world, tmp_path, option, returned):
    with pytest.raises(Problem, match=f"--{option.replace('_', '-')}"):
        query = f"MATCH (u:User) RETURN {returned}"
        export(world, tmp_path / "q.csv", query=query, **{option: True})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("MATCH (u) RETURN DISTINCT count(u) AS a, u, COUNT { (u)--() } AS `b c`", {"a", "b c"}),
        ("MATCH (u) WITH u, count(*) AS n RETURN u.x AS n", set()),
        ("CALL () { RETURN count(*) AS n } RETURN 5 AS n", set()),
        ("WHEN true THEN MATCH (u) RETURN u.x AS n ELSE RETURN count(*) AS n", set()),
        ("RETURN count(*) AS n NEXT { MATCH (u) RETURN u.x AS n }", set()),
        ("MATCH (u) WHERE CASE WHEN u.x THEN true END RETURN count(*) AS n", {"n"}),
        ("RETURN 2 * count(*) AS n, ', count(*) AS n' AS m // , count(*) AS m", set()),
    ],
)
def test_only_plain_counts_are_trusted(query, expected):
    assert count_columns(query) == expected


def test_a_study_keeps_its_own_key(world, cli, tmp_path, monkeypatch):
    done = cli("export", "--table", "labels", "--pseudonymize", "--out", tmp_path / "l.csv")
    assert "shape of a network can still identify" in done.stderr
    monkeypatch.setenv("FLOCKGRAPH_STORE", str(cli.home / "store"))
    key = study_key()
    expected = Privacy(pseudonymize=True, key=key).ids(pl.Series([B, C])).sort().to_list()
    assert [row["user_id"] for row in read(tmp_path / "l.csv")] == expected
    monkeypatch.setenv("FLOCKGRAPH_STORE", str(tmp_path / "another"))
    assert study_key() == study_key() != key
