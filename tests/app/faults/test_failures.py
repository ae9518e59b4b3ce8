"""A study with both models, while parts of it fail."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.stack import crashes
from graph.core.errors import Down
from graph.snapshot.live import LiveSnapshot
from graph.state import jobs
from graph.state.store import Store
from ml.core import live
from ml.core.registry import Registry
from tests.app.faults.fuzzing import fuzz
from tests.support import eventually

SLOW = "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN sum(a % b)"
GREEDY = """
    WITH reduce(s = 'x', i IN range(1, $doublings) | s + s) AS s
    RETURN size(reduce(held = [], i IN range(1, 100000) | held + [s + toString(i)]))
"""


@pytest.fixture(scope="module")
def study(admin):
    admin.train_both()
    return admin


def predict(study, **more):
    return study.post("/predictions", json={"pairs": study.pairs(0, 50), **more})


def metrics(study):
    families = text_string_to_metric_families(study.get("/metrics").text)
    return {
        (sample.name.removeprefix("flockgraph_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def is_running(db, cypher):
    query = "SHOW TRANSACTIONS YIELD currentQuery WHERE currentQuery ENDS WITH $text"
    return db.read(query, text=cypher)


def await_neo4j(study):
    eventually(lambda: study.get("/jobs").status_code == 200, 300)


@contextmanager
def no_room(parent):
    """A limit on the size of files fails their writes as a full disk does."""
    family = [parent, *parent.children()]
    for member in family:
        member.rlimit(psutil.RLIMIT_FSIZE, (2_000, psutil.RLIM_INFINITY))
    try:
        yield
    finally:
        for member in {*family, *parent.children()}:
            with suppress(psutil.NoSuchProcess):
                member.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)


@pytest.mark.slow
def test_metrics(cli, study):
    store = Store(str(cli.home / "store"))
    card = Registry(store).find(Registry(store).model_id("engagement"))
    live.record(store, card, {"outcomes": 40, "metrics": {"rce": 12.5, "mrr": None}})
    calls = ("requests_total", "GET", "/api/v1/models", "200")
    before = metrics(study).get(calls, 0)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: study.get("/models", headers={"Connection": "close"}), range(30)))
    found = metrics(study)
    assert found[calls] == before + 30
    assert found["request_seconds_count", "GET", "/api/v1/models"] >= 30
    assert (found["nodes", "User"], found["jobs", "failed"]) == (150, 0)
    assert (found["snapshot_lag_changes",], found["neo4j_up",]) == (0, 1)
    assert found["model_active", "graph-gbt", card["id"], "engagement"] == 1
    assert found["model_live_quality", "rce", card["id"], "engagement"] == 12.5
    (cli.home / "store" / "models" / card["id"] / "live.json").unlink()
    assert study.get("/metrics", headers={"Authorization": ""}).status_code == 401


@pytest.mark.parametrize("how", ["truncated", "flipped"])
@pytest.mark.slow
def test_a_snapshot_that_is_damaged_in_use_is_pulled_again(cli, study, process, how):
    expected, workers = predict(study).json(), process("web").children()
    folder = cli.home / "snapshot"
    name = (folder / "CURRENT").read_text()
    with (folder / name / "arrays.bin").open("r+b") as file:
        size = file.seek(0, 2)
        if how == "truncated":
            file.truncate(size // 10)
        else:
            file.seek(size // 4)
            file.write(b"\x7f" * (size // 2))
    assert [predict(study).json() for _ in range(3)] == [expected] * 3
    assert (folder / "CURRENT").read_text() != name
    assert process("web").children() == workers


@pytest.mark.parametrize("how", ["truncated", "flipped"])
def test_a_damaged_model_is_refused(cli, study, how):
    store = Store(str(cli.home / "store"))
    sound = Registry(store).find(Registry(store).model_id("engagement"))
    files = Registry(store).files(sound)
    kept = {key: value for key, value in sound.items() if key not in ("active", "checksum")}
    card = Registry(store).save(kept | {"id": how, "trained_at": "2020-01-01T00:00:00Z"}, files)
    name, data = max(files.items(), key=lambda file: len(file[1]))
    damaged = data[:-9] if how == "truncated" else data[:99] + bytes([data[99] ^ 1]) + data[100:]
    store.write(f"models/{card['id']}/{name}", damaged)
    for reply in (predict(study, model=how), study.post(f"/models/{how}/activate")):
        assert (reply.status_code, "is damaged" in reply.text) == (409, True)
    assert predict(study).json()["model"] == sound["id"]


@pytest.mark.skipif(not psutil.LINUX, reason="sets another process's limits")
@pytest.mark.slow
def test_a_full_disk_is_named_and_predictions_go_on(cli, study, process):
    import resource

    expected, file = predict(study).json(), study.new_follows(0, 500).write_csv()
    with no_room(process("web")), no_room(process("worker")):
        upload = study.post("/ingest?name=follows.csv", content=file)
        assert (upload.status_code, "disk is full" in upload.text) == (503, True)
        study.post("/labels", json={"user_id": "another", "label": "bot"}).raise_for_status()
        # An unknown account makes the server catch up at once.
        assert study.get("/users/nobody/bot-score").status_code == 404
        assert predict(study).json() == expected
        assert "disk is full" in cli.fails("train", "engagement", "--model", "prior")
        limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000, 2_000))}
        assert "disk is full" in cli.fails("refresh", **limited)
        assert metrics(study)["snapshot_lag_changes",] == 1
    assert study.get("/users/another/bot-score").status_code == 200


@pytest.mark.slow
def test_without_neo4j_predictions_go_on_and_a_job_waits(study, server, process, token):
    user, (_, innocent) = study.ids("users", 0, 1)[0], token()
    expected = predict(study).json(), study.get(f"/users/{user}/bot-score").json()
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(study.post, "/query", json={"cypher": SLOW}, headers=innocent)
        eventually(lambda: is_running(server, SLOW), 60)
        job = study.post("/jobs", json=study.training(1) | {"activate": False}).json()
        eventually(lambda: jobs.get(server, job["id"])["state"] != "queued", 60)
        process("supervisor").suspend()
        try:
            process("neo4j").kill()
            assert slow.result().status_code == 503
            assert (predict(study).json(), study.get(f"/users/{user}/bot-score").json()) == expected
            replies = [
                study.post("/query", json={"cypher": "RETURN 1"}),
                study.post("/labels", json={"user_id": user, "label": "bot"}),
                study.post("/ingest?name=users.csv", content="id\nuser_a\n"),
                study.post("/jobs", json=study.training(0)),
                study.get("/jobs"),
                predict(study, write_back=True),
            ]
            assert [reply.status_code for reply in replies] == [503] * len(replies)
            assert metrics(study)["neo4j_up",] == 0
        finally:
            process("supervisor").resume()
    await_neo4j(study)
    assert study.get("/models", headers=innocent).status_code == 200
    eventually(lambda: study.get(f"/jobs/{job['id']}").json().get("finished_at"), 300)
    assert jobs.get(server, job["id"])["state"] == "succeeded"


def test_a_neo4j_that_hangs_counts_as_down(study, server, process, monkeypatch):
    monkeypatch.setattr("graph.snapshot.live.SILENCE", 0.5)
    expected = LiveSnapshot(server).get().state
    process("neo4j").suspend()
    try:
        assert LiveSnapshot(server).get().state == expected
    finally:
        process("neo4j").resume()


@pytest.mark.slow
def test_the_token_whose_query_ends_neo4j_is_suspended_and_no_other(cli, study, token):
    (guilty_id, guilty), (_, innocent) = token(), token()

    def ask(header, cypher, **parameters):
        return study.post(
            "/query", json={"cypher": cypher, "parameters": parameters}, headers=header
        )

    with ThreadPoolExecutor(1) as pool:
        assert ask(innocent, "RETURN 1").status_code == 200
        greedy = pool.submit(ask, guilty, GREEDY, doublings=28)
        while not greedy.done():
            ask(innocent, "RETURN 1")
    eventually(lambda: study.get("/models", headers=guilty).status_code == 403, 120)
    assert f"--resume {guilty_id}" in study.get("/models", headers=guilty).text
    rows = json.loads(cli("token", "--list", "--json").stdout)
    assert [row["id"] for row in rows if row["suspended_at"]] == [guilty_id]
    cli("token", "--resume", guilty_id)
    assert study.get("/models", headers=guilty).status_code == 200
    await_neo4j(study)


@pytest.mark.slow
def test_no_token_is_suspended_for_a_query_over_bolt(cli, study, server, token):
    _, innocent = token()
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(study.post, "/query", json={"cypher": SLOW}, headers=innocent)
        eventually(lambda: is_running(server, SLOW), 60)
        with pytest.raises(Down):
            server.read(GREEDY, doublings=28)
        assert slow.result().status_code == 503
    assert study.get("/models", headers=innocent).status_code == 200
    await_neo4j(study)
    report = (cli.home / "run" / crashes.REPORT).read_text()
    assert "OutOfMemory" in report
    assert "Environment Variables" not in report


def test_a_lease_that_lapsed_in_an_outage_is_left_to_its_living_process(server):
    with jobs.here(server, "load", {}) as run:
        server.write("MATCH (j:Job {id: $id}) SET j.seen_at = datetime('2020')", id=run.id)
        jobs.recover(server, jobs.GRACE_SECONDS)
    assert jobs.get(server, run.id)["state"] == "succeeded"


@pytest.mark.slow
def test_schemathesis_finds_no_500(study):
    done = fuzz(study, "--phases", "fuzzing", "--max-examples", 5, "--seed", 1)
    assert done.returncode == 0, done.stdout + done.stderr
