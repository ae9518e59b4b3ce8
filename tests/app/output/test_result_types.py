"""Results hold exactly the fields that their types, and so the API's schema, promise."""

import json
import stat
from typing import get_type_hints

import pytest
from pydantic import TypeAdapter

from graph.ingest.writer import write
from graph.query import provenance, saved
from graph.query.browse import activity, cascade, neighbourhood, profiles, search
from graph.query.export.privacy import Privacy
from graph.query.outline import outline
from graph.results import anomalies, coordination
from graph.snapshot.network_request import NetworkRequest
from graph.snapshot.slice import Cut, Slice
from graph.state import jobs
from graph.state.store import Store
from ml.analyses.anomalies.ranking import rank_accounts
from ml.analyses.coordination.detection import find_network
from ml.analyses.coordination.evidence import evidence
from ml.analyses.coordination.search import Search
from ml.analyses.summary import summarize
from ml.link.task import PairRequest
from tests.app.output.support import T1, WORLD, A, B, C
from tests.graphs import put, snapshot_of
from tests.support import empty
from workers.export import methods
from workers.export.exports import Export
from workers.export.files import draft_of
from workers.operations.analyze import network
from workers.operations.core import Context


@pytest.fixture(scope="module")
def graph(server):
    empty(server)
    write(server, WORLD)
    put(server, tweets=[{"id": f"t{n}", "author_id": C, "client": "IFTTT"} for n in range(5)])
    return server


def assert_fits(kind, result):
    adapter = TypeAdapter(kind)
    assert adapter.json_schema()
    sent = adapter.dump_json(adapter.validate_python(result, strict=True))
    assert json.loads(sent) == json.loads(json.dumps(result))


def call(function, *arguments, **options):
    result = function(*arguments, **options)
    assert result
    assert_fits(get_type_hints(function)["return"], result)


def test_browsing_and_queries(graph):
    snapshot = snapshot_of(graph)
    call(search.search, snapshot, "user", 5)
    call(profiles.user, graph, A)
    call(profiles.tweet, graph, T1)
    call(activity.activity, snapshot, B, 5, Cut())
    call(neighbourhood.neighbourhood, snapshot, B, 5)
    call(cascade.thread, snapshot, T1, 5)
    call(cascade.spread, snapshot, T1, 5)
    call(outline, graph)
    query = saved.SavedQuery(
        name="follows",
        cypher="MATCH p = ()-[:FOLLOWS]->() RETURN p LIMIT $n",
        parameters=[{"name": "n", "default": 2}],
    )
    call(saved.run, graph, query, {"n": 2}, network=True)


def test_analyses(graph, cli, monkeypatch):
    snapshot = snapshot_of(graph)
    call(summarize, snapshot, provenance.bot_scores(graph))
    with jobs.here(graph, "analyze-network", {}) as job:
        context = Context(db=graph, job=job)
        call(network.analyze_network.run, context, network.NetworkAnalysis())
    call(network.list_network_runs.run, context)
    call(network.list_communities.run, context, network.CommunityPage())
    call(network.list_members.run, context, network.MemberList())

    with jobs.here(graph, anomalies.TASK, {}) as job:
        anomalies.write_ranking(graph, job, *rank_accounts(snapshot))
    call(anomalies.ranking, graph)
    call(anomalies.account, graph, C)

    options = Search(kinds=["retweet"], window="5m", min_weight=1, discount=False)
    coordinated = find_network(snapshot, options)
    with jobs.here(graph, coordination.TASK, options.model_dump()) as job:
        coordination.write_run(graph, job, *coordinated)
    assert_fits(list[coordination.CoordinationRun], coordination.runs(graph))
    call(coordination.groups, graph, "latest")
    assert coordinated.largest_groups(snapshot, 50) == coordination.groups(graph, "latest")
    call(coordination.edges, graph, "latest")
    call(evidence, graph, snapshot, "latest", B, C)

    monkeypatch.setenv("FLOCKGRAPH_STORE", str(cli.home / "store"))
    call(methods.facts, graph, Store(), Slice())


def test_exports(graph, tmp_path):
    def export(name, kind, *arguments):
        with draft_of(tmp_path / name) as draft:
            run = Export(graph, draft, name.partition(".")[2], Privacy(), False, lambda step: None)
            call(getattr(run, kind), *arguments)
        return stat.S_IMODE((tmp_path / name).stat().st_mode)

    usual_mode = export("n.gexf", "network", NetworkRequest())
    export("n.csv", "network", NetworkRequest())
    export("all.zip", "all_tables")
    assert export("g.safetensors", "subgraph", PairRequest()) == usual_mode
