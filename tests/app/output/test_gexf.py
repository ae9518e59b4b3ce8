from graph.core.clock import iso
from graph.query.export.privacy import Privacy
from tests.app.output.gexf import checked
from tests.app.output.support import KEY, A, B, C, D, export
from tests.graphs import ms


def periods(world, out, **options):
    export(world, out, **options)
    return {(e["source"], e["target"]): (e.get("start"), e.get("end")) for e in checked(out)}


def test_an_edge_lasts_from_its_first_tie_to_its_last(world, tmp_path):
    assert periods(world, tmp_path / "n.gexf") == {
        (B, A): (iso(ms(100)), iso(ms(200))),
        (C, A): (iso(ms(300)), iso(ms(300))),
        (C, B): (None, None),
    }
    assert periods(world, tmp_path / "n.gexf", network="follow") == {
        (B, A): (iso(ms(5)), None),
        (C, A): (None, None),
        (D, C): (iso(ms(500)), None),
    }


def test_times_follow_the_rules_for_sharing(world, tmp_path):
    assert set(periods(world, tmp_path / "n.gexf", ids_only=True).values()) == {(None, None)}
    offset = Privacy(pseudonymize=True, key=KEY).offset
    shifted = periods(world, tmp_path / "n.gexf", pseudonymize=True)
    assert (iso(ms(100) + offset), iso(ms(200) + offset)) in shifted.values()
    assert iso(ms(100))[:10] not in (tmp_path / "n.gexf").read_text()


def test_parallel_edges_differ_in_kind(world, tmp_path):
    query = "MATCH p = ()-[:RETWEETED|REPLIED]->()-[:TAGGED]->({tag: 'rain'}) RETURN p"
    export(world, tmp_path / "q.gexf", query=query)
    edges = [edge for edge in checked(tmp_path / "q.gexf") if edge["source"] == C]
    assert len({edge["target"] for edge in edges}) == 1
    assert {edge["kind"]: edge["start"] for edge in edges} == {
        "RETWEETED": iso(ms(300)),
        "REPLIED": iso(ms(50)),
    }


def test_a_dated_edge_beside_an_undated_one_keeps_the_timeline(world, tmp_path):
    query = f"""
        MATCH (a:User {{id: '{A}'}}), (b:User {{id: '{B}'}})
        UNWIND [datetime('2024-05-01'), null] AS t
        RETURN a AS source, b AS target, t AS start
    """
    export(world, tmp_path / "q.gexf", query=query)
    assert [e.get("start") for e in checked(tmp_path / "q.gexf")] == ["2024-05-01T00:00:00Z", None]
