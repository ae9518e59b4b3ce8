import json

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graph.core.clock import iso
from graph.core.errors import Problem
from graph.query import saved
from graph.results import coordination
from graph.snapshot.network_request import NetworkRequest
from graph.snapshot.user_graph import Network
from graph.state import jobs
from ml.analyses.communities import measures
from ml.analyses.communities.betweenness import paths_through
from ml.analyses.communities.measures import communities, measure, pagerank
from tests.app.output.support import ODD_IN_XML, A, B, C, D, export, read, weights
from tests.graphs import ms, snapshot_of, values
from tests.support import eventually

WRITTEN = "MATCH (u:User) WHERE u.pagerank IS NOT NULL OR u.community IS NOT NULL RETURN u.id"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {(B, A): 2, (C, A): 1, (C, B): 1}),
        ({"min_weight": 2}, {(B, A): 2}),
        ({"hashtags": ["#RAIN", "unused"]}, {(B, A): 1, (C, A): 1}),
        ({"since": iso(ms(200))}, {(B, A): 1, (C, A): 1}),
        ({"until": iso(ms(200))}, {(B, A): 1}),
        ({"scope": "MATCH (u:User) WHERE u.label IS NOT NULL RETURN u"}, {(C, B): 1}),
        ({"network": "reply"}, {(B, A): 2, (C, A): 1}),
        ({"network": "reply", "hashtags": ["sun"]}, {(B, A): 1}),
        ({"network": "reply", "hashtags": ["rain"]}, {(C, A): 1}),
        ({"network": "reply", "since": iso(ms(25))}, {(B, A): 1, (C, A): 1}),
        ({"network": "mention"}, {(A, B): 2, (B, A): 1}),
        ({"network": "mention", "hashtags": ["rain"]}, {(A, B): 1}),
        ({"network": "follow"}, {(B, A): 1, (C, A): 1, (D, C): 1}),
        ({"network": "follow", "since": iso(ms(6))}, {(C, A): 1, (D, C): 1}),
        ({"network": "follow", "hashtags": ["rain"]}, {(B, A): 1, (C, A): 1}),
    ],
)
def test_edges_run_from_amplifier_to_author(world, tmp_path, options, expected):
    graph = export(world, tmp_path / "n.gexf", **options)
    assert graph.is_directed()
    assert weights(graph) == expected
    assert set(graph) == {user for pair in expected for user in pair}


def test_what_is_left_out_is_counted(world):
    found = NetworkRequest(since=iso(ms(0))).build(world, snapshot_of(world))
    assert found.left_out == {"unknown_author": 1, "undated": 1, "to_self": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hashtags": ["snow"]}, "No tweet has the hashtag 'snow'"),
        ({"network": "mention", "min_weight": 9}, "has no edges"),
        ({"network": "coordination"}, "analyze coordination"),
        ({"network": "coordination", "since": "2024-01-01"}, "no times of its own"),
        ({"since": "2024-02-01", "until": "2024-01-01"}, "must be earlier"),
    ],
)
def test_an_empty_network_says_why(world, tmp_path, options, message):
    with pytest.raises(Problem, match=message):
        export(world, tmp_path / "n.gexf", **options)
    assert list(tmp_path.iterdir()) == []


def test_an_edge_table(world, tmp_path):
    assert export(world, tmp_path / "n.csv", network="mention") == [
        {"source": A, "target": B, "weight": "2", "kind": "mention"},
        {"source": B, "target": A, "weight": "1", "kind": "mention"},
    ]


def test_scores_are_written_back_exported_and_replaced(world, cli, api, tmp_path):
    found = json.loads(cli("analyze", "network", "--json").stdout)
    assert (found["users"], found["edges"], found["weight"]) == (3, 3, 4)
    assert found["top_users"][0]["screen_name"] == "user_a"

    cli("export", "--out", tmp_path / "n.GEXF")
    drawings = [nx.read_gexf(tmp_path / "n.GEXF"), export(world, tmp_path / "n.graphml")]
    lifetime = [drawings[0].nodes[A].pop(name) for name in ("start", "end")]
    assert lifetime == [iso(ms(100)), iso(ms(300))]
    for graph in drawings:
        assert dict(graph.nodes(data="pagerank")) == pytest.approx(nx.pagerank(graph), abs=1e-5)
        assert graph.nodes[A] == {
            "label": "user_a",
            "screen_name": "user_a",
            "name": ODD_IN_XML,
            "followers_count": 7,
            "verified": True,
            "pagerank": found["top_users"][0]["pagerank"],
            "community": 0,
            "betweenness": 0,
            "core": 2,
        }
        assert graph.nodes[B]["bot_label"] == "bot"

    asked = {"network": "mention", "seed": 3}
    assert api["reader"].post("/networks", json=asked).status_code == 403
    job = f"/jobs/{api['writer'].post('/networks', json=asked).json()['id']}"
    eventually(lambda: api["reader"].get(job).json()["state"] == "succeeded", 120)
    assert sorted(values(world, WRITTEN)) == [(A,), (B,)]


def test_the_coordination_network_adds_up_a_runs_kinds(world, tmp_path):
    def found(*edges):
        rows = pl.DataFrame(edges, ["source", "target", "kind", "weight"], orient="row")
        rows = rows.with_columns(expected=0.5, group=1)
        members = pl.DataFrame({"user_id": [A], "group": 1, "weight": 1})
        groups = pl.DataFrame({"number": [1], "size": 1, "edges": rows.height})
        with jobs.here(world, "analyze-coordination", {"window": len(edges)}) as job:
            coordination.write_run(world, job, rows, members, groups, {"edges": rows.height})
        return job.id

    first = found((A, B, "link", 2), (A, B, "text", 3), (B, C, "link", 1))
    latest = found((C, D, "link", 4))
    options = {"out": tmp_path / "n.graphml", "network": "coordination"}
    assert weights(export(world, **options)) == {(C, D): 4}
    graph = export(world, run=first, **options)
    assert not graph.is_directed()
    assert weights(graph) == {(A, B): 5, (B, C): 1}
    hidden = export(world, run=first, pseudonymize=True, **options | {"out": tmp_path / "n.csv"})
    assert [row["source"] < row["target"] for row in hidden] == [True, True]
    for run in (first, latest):
        coordination.remove_run(world, run)


def test_a_saved_query_is_exported_by_name(world, cli, tmp_path):
    cypher = "MATCH (u:User {id: $who})<-[r:FOLLOWS]-() RETURN r"
    saved.save(world, "fans", saved.Definition(cypher=cypher))
    cli("export", "--saved", "fans", "--param", f"who={A}", "--out", tmp_path / "q.gexf")
    assert sorted(read(tmp_path / "q.gexf").edges) == [(B, A), (C, A)]


def test_a_failed_export_leaves_the_old_file(world, cli, tmp_path):
    out = tmp_path / "rows.csv"
    out.write_text("n\nold\n")
    # It fails after the first chunks are on disk.
    query = "UNWIND range(50000, 0, -1) AS n RETURN 1 / n AS n"
    assert "division by zero" in cli.fails("export", "--query", query, "--out", out)
    assert list(tmp_path.iterdir()) == [out]
    assert read(out) == [{"n": "old"}]


def network_of(edges):
    frame = pl.DataFrame(edges, ["src", "dst", "weight"], orient="row").sort("src", "dst")
    return Network("retweet", np.arange(max(frame["src"].max(), frame["dst"].max()) + 1), frame, {})


@given(
    st.dictionaries(st.tuples(st.integers(0, 7), st.integers(0, 7)), st.integers(1, 9), min_size=1)
)
def test_pagerank_and_modularity_agree_with_networkx(edges):
    network = network_of([(a, b + (b >= a), weight) for (a, b), weight in edges.items()])
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(network.users.tolist())
    graph.add_weighted_edges_from(network.edges.rows())
    expected = nx.pagerank(graph, tol=1e-10, max_iter=1000)
    assert pagerank(network).tolist() == pytest.approx(list(expected.values()), abs=1e-7)

    members, modularity = communities(network, 0, 1)
    groups = [np.flatnonzero(members == number) for number in range(members.max() + 1)]
    assert sorted(groups, key=lambda group: (-len(group), group[0]))[0] is groups[0]
    undirected = nx.MultiGraph(nx.empty_graph(len(members)))
    undirected.add_weighted_edges_from(network.edges.rows())
    assert modularity == pytest.approx(nx.community.modularity(undirected, groups), abs=1e-9)


def test_a_seed_repeats_exactly_and_finds_planted_groups():
    planted = nx.planted_partition_graph(4, 150, 0.2, 0.01, seed=1, directed=True)
    network = network_of([(a, b, 1) for a, b in planted.edges])
    members, _ = communities(network, 5, 1)
    assert members.tolist() == [user // 150 for user in range(600)]
    assert np.array_equal(pagerank(network), pagerank(network))
    fine = [communities(network, seed, 8)[0].tolist() for seed in (5, 5, 6)]
    assert fine[0] == fine[1] != fine[2]


@given(st.sets(st.frozensets(st.integers(0, 11), min_size=2, max_size=2), min_size=1))
def test_paths_through_any_small_network_agree_with_networkx(pairs):
    graph = nx.empty_graph(12)
    graph.add_edges_from(map(tuple, pairs))
    expected = nx.betweenness_centrality(graph, normalized=False).values()
    found = paths_through(12, *np.array(graph.edges, np.int32).T, np.arange(12))
    assert found / 2 == pytest.approx(list(expected))


def test_betweenness_and_cores_agree_with_networkx_and_a_sample_comes_close(monkeypatch):
    graph = nx.powerlaw_cluster_graph(400, 3, 0.3, seed=1)
    network = network_of([(a, b, 1) for a, b in graph.edges] + [(3, 0, 5)])
    expected = np.array(list(nx.betweenness_centrality(graph).values()))
    exact, _ = measure(network)
    assert exact["betweenness"].to_numpy() == pytest.approx(expected)
    assert exact["core"].to_list() == list(nx.core_number(graph).values())

    monkeypatch.setattr(measures, "EDGE_VISITS", 160_000)
    assert 90 < measures.betweenness_sources(network) <= 100
    sampled = measure(network)[0]["betweenness"].to_numpy()
    assert np.corrcoef(sampled, expected)[0, 1] > 0.95
    assert sampled.sum() == pytest.approx(expected.sum(), rel=0.05)
