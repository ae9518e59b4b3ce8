"""Homes that share only Neo4j, Redis and a store."""

import csv
import io
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from app import tokens
from graph.core.errors import NotFound, NotReady, Problem, Unavailable
from graph.ingest.simulate import simulate, write_tables
from graph.state.store import Store
from ml.core.registry import Registry, new_card
from tests.app.stack import s3
from tests.support import Cli
from workers.forget import cleaning
from workers.forget.masking import Masker
from workers.runtime import pruning


@pytest.fixture(scope="module")
def bucket():
    with s3.bucket() as settings, pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            if not name.startswith("FLOCKGRAPH_"):
                patch.setenv(name, value)
        yield settings["FLOCKGRAPH_STORE"]


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    folder = request.param == "folder"
    return Store(
        str(tmp_path) if folder else f"{request.getfixturevalue('bucket')}-{tmp_path.name}"
    )


def saved(store):
    return Registry(store).save(new_card("engagement", "prior", 0), {"a/b.txt": b"weights"})


def test_a_store_sees_what_another_host_does(store):
    assert (Registry(store).cards(), store.names(), store.read("a")) == ([], [], None)
    saved(store)
    assert len(Registry(store).cards()) == 1 and len(store.names()) == 2
    other = Store(store.fs.unstrip_protocol(store.root))
    other.fs = type(store.fs)(skip_instance_cache=True)
    card = Registry(other).activate(saved(other))
    assert len(store.names()) == 5
    assert Registry(store).files(Registry(store).find(card["id"])) == {"a/b.txt": b"weights"}
    assert Registry(store).active_models() == {"engagement": card["id"]}


def test_files_are_whole_or_as_they_were(store):
    def failing():
        yield b"half"
        raise OSError(28, "No space left on device")

    store.create("keys/k", b"first")
    store.create("keys/k", b"second")
    with pytest.raises(Unavailable, match="No space left"):
        store.write_chunks("keys/k", failing())
    assert (store.names(), list(store.chunks("keys/k"))) == (["keys/k"], [b"first"])
    store.write_chunks("keys/k", [b"a", b"b"])
    assert store.read("keys/k") == b"ab"
    store.remove("keys/k"), store.remove("keys/k")
    assert (store.names(), list(store.chunks("keys/k"))) == ([], [])


def test_a_login_link_works_once_and_pruning_removes_a_model(store, server):
    code = tokens.login_link(store, "").partition("=")[2]
    assert tokens.session_for_link(store, code) and not tokens.session_for_link(store, code)
    kept, gone = (Registry(store).save(saved(store) | {"request": {}}, {}) for _ in range(2))
    pruning.remove_model(server, store, gone)
    pruning.prune(server, store, 1, 0)
    assert {name.split("/")[1] for name in store.names("models")} == {kept["id"]}


def test_forgetting_reaches_the_store_s_files(store):
    store.write("files/a", b'["user_a", "user_b"]')
    masker = Masker(lambda kind, ids: {"user_a"} & set(ids), [])
    assert cleaning.clean_store(store, masker) == 1
    assert json.loads(store.read("files/a")) == ["[forgotten]", "user_b"]


@pytest.mark.parametrize("text", [b"", b"{", b"[]", b'{"trained_at": "2024-01-01"}', b"\xff"])
def test_a_damaged_card_hides_no_other_model(tmp_path, text):
    store = Store(str(tmp_path))
    good, bad = saved(store), saved(store)
    store.write(f"models/{bad['id']}/card.json", text)
    assert Registry(store).cards() == [good]
    with pytest.raises(NotReady, match="damaged"):
        Registry(store).find(bad["id"])
    with pytest.raises(NotFound):
        Registry(store).find(good["id"], "bots")


def test_a_changed_card_or_pointer_is_noticed(tmp_path):
    store = Store(str(tmp_path))
    card = Registry(store).save(new_card("bots", "prior", 1.5) | {"keys": {2: float("nan")}}, {})
    assert len(Registry(store).cards()) == 1
    name = f"models/{card['id']}/card.json"
    store.write(name, store.read(name).replace(b'"seconds": 1.5', b'"seconds": 1.6'))
    store.write("models/bots.active", b"\xff/")
    for asked in (card["id"], None):
        with pytest.raises(NotReady, match="damaged"):
            Registry(store).model_id("bots", asked)


def test_a_folder_s_files_are_private(tmp_path):
    store = Store(str(tmp_path))
    tokens.issue(store, tokens.Role.admin)
    store.create("keys/k", b"key")
    assert [stat.S_IMODE((tmp_path / name).stat().st_mode) for name in store.names()] == [0o600] * 2


def test_a_store_that_cannot_be_used_is_named(bucket):
    with pytest.raises(Problem, match="FLOCKGRAPH_STORE cannot be opened"):
        Store("nonesuch://store")
    with pytest.raises(Unavailable, match="FLOCKGRAPH_STORE"):
        Store("s3://absent/store").write("a", b"")


def test_a_worker_is_told_what_to_share(tmp_path, borrowed):
    assert "set FLOCKGRAPH_STORE as" in Cli(tmp_path / "home", **borrowed).fails("worker")


@pytest.mark.slow
def test_a_worker_elsewhere_trains_what_this_home_serves(db, borrowed, visitor, bucket, tmp_path):
    visitor.env["FLOCKGRAPH_STORE"] = bucket
    far = borrowed | {"FLOCKGRAPH_HOME": str(tmp_path / "far"), "FLOCKGRAPH_STORE": bucket}
    command = [Path(sys.executable).with_name("flockgraph"), "worker", "--jobs", "1"]
    tables = simulate(100, seed=3)
    write_tables(tables, tmp_path / "tables")
    tables["engagements"].select("user_id", "tweet_id").head(5).write_csv(tmp_path / "pairs.csv")
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, env=os.environ | far, stdout=log, stderr=log) as worker,
    ):
        try:
            visitor("load", tmp_path / "tables")
            card = json.loads(
                visitor("train", "engagement", "--model", "prior", "--json", timeout=400).stdout
            )
            rows = list(
                csv.DictReader(io.StringIO(visitor("predict", tmp_path / "pairs.csv").stdout))
            )
            assert "--concurrency 1 " in " ".join(psutil.Process(worker.pid).cmdline())
        finally:
            worker.terminate()
    assert worker.returncode == 0
    assert len(rows) == 5 and all(0 < float(row["like"]) < 1 for row in rows)
    assert Registry(Store(bucket)).active_models() == {"engagement": card["id"]}
    assert (tmp_path / "far" / "snapshot" / "CURRENT").exists()
    assert not [*tmp_path.glob("*/store"), *tmp_path.glob("*/run/*.pid")]
    said = (tmp_path / "log").read_text()
    assert "run_job" in said
    secrets = json.loads((Path(db.settings.snapshot_dir).parent / "secrets.json").read_text())
    assert not any(secret in said for secret in secrets.values())
