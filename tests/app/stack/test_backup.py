"""`backup` and `restore`, as a user runs them."""

import io
import json
import os
import pty
import stat
import zipfile

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app import tokens
from app.backup import archive, encryption, restoring, saving
from app.stack import processes
from app.stack.home import Home
from graph.core.errors import Problem
from graph.dump import writing
from graph.forgetting import Ids
from graph.state import changelog, jobs, saved_slices
from graph.state.store import Store
from graph.state.x import ledger
from tests.app.stack.first_version import BACKUP, EXPECTED, answers
from tests.graph.ingest.sources.support import add, kept_text, unload
from tests.graphs import dump, put, values
from tests.support import Cli
from workers import forget
from workers.collect.x.vault import Credential, Vault
from workers.learning.batch import fetch, stash


def home_of(cli):
    return Home(cli.home.resolve(), cli.home.name)


def store_of(cli):
    return Store(str(cli.home / "store"))


def rewritten(folder, **changes):
    """The first version's backup, with other entries in its manifest."""
    with zipfile.ZipFile(BACKUP) as old, zipfile.ZipFile(folder / "changed", "w") as new:
        for name in old.namelist():
            data = old.read(name)
            new.writestr(
                name, json.dumps(json.loads(data) | changes) if name == archive.MANIFEST else data
            )
    return folder / "changed"


def contents(path, passphrase=None):
    with archive.opened(path, lambda: passphrase) as backup:
        files = {name: b"".join(backup.chunks(name)) for name in backup.files}
        return backup.manifest, list(backup.parts()), files


def test_a_study_moves_to_another_home(db, cli, visitor, tmp_path):
    put(db, follows=[("a", "b", 5)], engagements=[("a", "t", "like", 7)], deletes=[("user", "c")])
    db.write("MATCH (u:User {id: 'a'}) SET u.bot_score = 0.25 CREATE (:Cursor {id: 'stream'})")
    saved_slices.save(db, "spring", {"langs": ["en"]})
    paid = jobs.create(db, "collect-x", {}, queued=False)
    token, file = tokens.issue(store_of(cli), tokens.Role.writer), tmp_path / "study.backup"
    store_of(cli).write("keys/test", b"key")
    before, epoch = dump(db), changelog.position(db).epoch
    source = Cli(cli.home, FLOCKGRAPH_QUERY_ROWS="7", FLOCKGRAPH_NEO4J_HEAP="1GiB")
    assert json.loads(source("backup", file, "--json").stdout)["edges"] == 2
    store_of(cli).remove("keys/test")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert [path.name for path in tmp_path.iterdir()] == [file.name]
    written = repr(contents(file))
    assert not any(home_of(cli).password(server) in written for server in ("neo4j", "redis", "key"))
    assert str(cli.home) not in written

    put(db, follows=[("later", "a")])
    stale = tokens.issue(store_of(visitor), tokens.Role.admin)
    home_of(visitor).create()
    own = {"FLOCKGRAPH_NEO4J_PASSWORD": visitor.env.pop("FLOCKGRAPH_NEO4J_PASSWORD")}
    home_of(visitor).keep(home_of(visitor).settings() | own | {"FLOCKGRAPH_KEEP_MODELS": "3"})
    key = home_of(visitor).password("key")
    store_of(visitor).write("notes/theirs.txt", b"not ours")
    assert "holds 3 users, 1 tweet and" in visitor.fails("restore", file, input="y\n")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\ny\n")
    assert "Nothing was changed" in visitor("restore", file, stdin=terminal, check=False).stderr
    assert len(dump(db)) > len(before)
    visitor("restore", file, stdin=terminal)
    os.close(keyboard), os.close(terminal)

    assert dump(db) == before
    assert saved_slices.listed(db) == {"spring": {"langs": ["en"]}}
    assert changelog.position(db).epoch != epoch
    assert {job["id"]: job["state"] for job in jobs.latest(db, 9)}[paid] == "cancelled"
    store = store_of(visitor)
    assert (tokens.role_of(store, token), tokens.role_of(store, stale)) == ("writer", None)
    assert (store.read("keys/test"), store.read("notes/theirs.txt")) == (b"key", b"not ours")
    assert home_of(visitor).settings() == own | {
        "FLOCKGRAPH_JETSTREAM_URL": "ws://127.0.0.1:9",
        "FLOCKGRAPH_QUERY_ROWS": "7",
        "FLOCKGRAPH_SECRET_KEY": key,
        "FLOCKGRAPH_TEXT_BERT": "none",
        "FLOCKGRAPH_TEXT_ENCODER": "none",
    }
    rows = visitor("query", "UNWIND range(1, 9) AS n RETURN n", "--format", "json").stdout
    assert len(json.loads(rows)) == 7


@pytest.fixture
def study(visitor, monkeypatch):
    """The visitor's home, with its settings in this process too."""
    home = home_of(visitor)
    home.create()
    monkeypatch.setattr(os, "environ", os.environ | visitor.env | home.settings())
    os.environ["FLOCKGRAPH_STORE"] = str(visitor.home / "store")
    return home


def x_token(id, secret="x-secret"):
    Vault().put(Credential(id=id, kind="app", api_url="http://127.0.0.1", access_token=secret))


def back_up(db, home, file, passphrase=None):
    with jobs.here(db, "backup", {}) as job:
        saving.save(db, home, file, job.id, job.report, passphrase)


def restore(db, home, file, *, stop_at=None):
    def report(step):
        if step == stop_at:
            raise KeyboardInterrupt

    with (
        archive.opened(file, lambda: "sesame") as backup,
        jobs.here(db, "restore", {"backed_up_at": backup.manifest.created_at}) as job,
    ):
        return restoring.restore(db, home, backup, job.id, report)


def test_what_was_ended_stays_ended_through_an_interrupted_restore(db, study, visitor, tmp_path):
    store, file, gone = Store(), tmp_path / "file", "918273645501"
    put(
        db,
        tweets=[("post", gone), ("stays", "b"), ("hidden", "protected"), ("back", "returned")],
        engagements=[{"user_id": "b", "tweet_id": "stays", "action": "retweet", "record": "rt"}],
        deletes=[("user", "earlier")],
    )
    batch = stash(store, pl.DataFrame({"user_id": [gone, "b"]}))
    revoked, suspended, sound = (tokens.issue(store, tokens.Role.reader) for _ in range(3))
    x_token("withdrawn"), x_token("refreshed")
    ledger.pay(db, "old", "", cap=100, cost=10)
    back_up(db, study, file, "sesame")

    forget.erase(db, Ids([gone], ["rt"]), Ids(["protected", "returned"], []))
    put(db, tweets=[("back", "returned")])
    tokens.revoke(store, tokens.id_of(revoked))
    tokens.suspend(store, tokens.id_of(suspended))
    Vault().remove("withdrawn"), x_token("refreshed", "newer")
    ledger.pay(db, "old", "", cap=100, cost=20), ledger.pay(db, "new", "", cap=100, cost=5)
    ended = [row for row in dump(db) if "XCollection" not in row]
    try:
        with pytest.raises(KeyboardInterrupt):
            restore(db, study, file, stop_at="Looking for what was forgotten since")
        visitor.env["FLOCKGRAPH_BACKUP_PASSPHRASE"] = "sesame"
        done = visitor("restore", file, "--json", input="")
    finally:
        db.write("MATCH (r:Restoring) DELETE r")

    assert json.loads(done.stdout)["left_out"] == {"users": 2, "tweets": 2, "tokens": 2}
    assert "not the study's own" in done.stderr
    assert [row for row in dump(db) if "XCollection" not in row] == ended
    assert fetch(store, batch).rows() == [("b",)]
    assert tokens.holder_of(store, revoked) is None
    assert tokens.holder_of(store, suspended).suspended_at
    assert tokens.role_of(store, sound) == "reader"
    assert [(token.id, token.access_token) for token in Vault().all()] == [("refreshed", "newer")]
    assert {c["id"]: c["spent"] for c in ledger.collections(db)} == {"old": 30, "new": 5}


@pytest.mark.slow
def test_sources_are_restored_without_what_was_forgotten_since(db, study, tmp_path, monkeypatch):
    monkeypatch.setattr(restoring.rebuild, "request", lambda home: None)
    tweets = [(id, "a", None, None, f"{id} words") for id in ("secret", "other")]
    add(db, Store(), "posts", tweets=tweets)
    back_up(db, study, tmp_path / "backup")
    add(db, Store(), "later", follows=[("later", "a")])
    put(db, deletes=[("record", "secret")])
    restore(db, study, tmp_path / "backup")
    kept = kept_text(Store())
    assert "other words" in kept and "secret" not in kept and "later" not in kept
    assert unload(db, Store(), "posts")["tweets"] == 1


def test_tokens_that_the_first_version_deleted_stay_ended(db, study, tmp_path, monkeypatch):
    store, file = Store(), tmp_path / "file"
    revoked, sound = (tokens.issue(store, tokens.Role.reader) for _ in range(2))
    monkeypatch.setattr(archive, "FORMAT", 1)
    back_up(db, study, file, "sesame")
    (name,) = (name for name in store.names("tokens") if tokens.id_of(revoked) in name)
    store.remove(name)
    assert restore(db, study, file)["tokens"] == 1
    assert (tokens.role_of(store, revoked), tokens.role_of(store, sound)) == (None, "reader")

    # A store that was lost has revoked nothing.
    back_up(db, study, file, "sesame")
    store.fs.rm(store.root, recursive=True)
    assert restore(db, study, file)["tokens"] == 0
    assert tokens.role_of(store, sound) == "reader"


def test_x_tokens_travel_only_under_a_passphrase(db, study, visitor, tmp_path):
    plain, sealed, key = tmp_path / "plain", tmp_path / "sealed", study.password("key")
    os.environ["FLOCKGRAPH_X_CLIENT_SECRET"] = "app-secret"
    x_token("abc")
    back_up(db, study, plain)
    assert not any(secret in repr(contents(plain)) for secret in (key, "app-secret", "x-tokens/"))
    restore(db, study, plain)
    assert Vault().get("abc").access_token == "x-secret"

    assert "set FLOCKGRAPH_BACKUP_PASSPHRASE" in visitor.fails("backup", sealed, "--encrypt")
    Cli(visitor.home, **visitor.env, FLOCKGRAPH_BACKUP_PASSPHRASE="sesame")("backup", sealed)
    assert b"manifest" not in sealed.read_bytes() and archive.is_replaceable(sealed)
    assert "sesame" not in repr(contents(sealed, "sesame"))
    with pytest.raises(Problem, match="passphrase is not that"):
        contents(sealed, "barley")

    other = Home(tmp_path / "other", "other")
    other.create()
    os.environ |= other.settings() | {"FLOCKGRAPH_STORE": str(other.path / "store")}
    restore(db, other, sealed)
    assert other.settings()["FLOCKGRAPH_X_CLIENT_SECRET"] == "app-secret"
    assert (other.password("key"), Vault().get("abc").access_token) == (key, "x-secret")


@settings(max_examples=6)
@given(data=st.data(), cut=st.booleans())
def test_damage_to_an_encrypted_backup_is_refused(tmp_path, data, cut):
    with encryption.EncryptingWriter(file := io.BytesIO(), "sesame") as writer:
        writer.write(BACKUP.read_bytes())
    whole = bytearray(file.getvalue())
    at = data.draw(st.integers(0, 100) | st.integers(0, len(whole) - 1))
    whole[at] ^= 1
    (tmp_path / "file").write_bytes(whole[:at] if cut else whole)
    with pytest.raises(Problem, match="damaged"):
        contents(tmp_path / "file", "sesame")


@pytest.mark.slow
def test_a_running_home_serves_again_with_the_backup_s_settings(db, cli, api, tmp_path):
    put(db, follows=[("a", "b")])
    Cli(cli.home, FLOCKGRAPH_KEEP_MODELS="11")("backup", tmp_path / "file")
    put(db, follows=[("b", "c")])
    cli("restore", tmp_path / "file", "--yes")
    reply = api["reader"].post("/query", json={"cypher": "MATCH (u:User) RETURN count(u)"})
    assert reply.json()["rows"] == [[2]]
    assert processes.find(home_of(cli), "collector").environ()["FLOCKGRAPH_KEEP_MODELS"] == "11"


def test_the_first_version_s_backup_and_models_still_open_after_an_interruption(db, visitor):
    writing.begin(db, "")
    try:
        db.write("CREATE (:User {id: 'half'})")
        assert "run `flockgraph restore FILE` again" in visitor.fails("jobs")
        visitor("restore", BACKUP, input="")
    finally:
        db.write("MATCH (r:Restoring) DELETE r")
    assert values(db, "MATCH (u:User {id: 'half'}) RETURN u") == []
    expected, found = json.loads(EXPECTED.read_text()), answers(db, store_of(visitor))
    assert found == {name: pytest.approx(scores, abs=1e-6) for name, scores in expected.items()}


def test_tokens_that_could_not_be_read_stop_a_restore(db, visitor, tmp_path):
    file = rewritten(tmp_path, files=len(contents(BACKUP)[2]) + 1)
    with zipfile.ZipFile(file, "a") as backup:
        backup.writestr("store/x-tokens/abc", "sealed")
    visitor.env["FLOCKGRAPH_SECRET_KEY"] = "k" * 32
    assert "need another FLOCKGRAPH_SECRET_KEY" in visitor.fails("restore", file)
    assert dump(db) == []


def test_a_failed_backup_leaves_the_older_one(db, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("FLOCKGRAPH_STORE", str(cli.home / "store"))
    (file := tmp_path / "file").write_bytes(b"older")

    def report(step):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        saving.save(db, home_of(cli), file, "job", report)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"older"]


def test_mistaken_names_cost_nothing(tmp_path):
    run, data = Cli(tmp_path / "home"), tmp_path / "tweets.csv"
    data.write_text("id\n1\n")
    assert "is no backup" in run.fails("backup", data)
    assert "no study" in run.fails("backup", tmp_path / "file")
    assert "not from `flockgraph backup`" in run.fails("restore", data)
    assert list(tmp_path.iterdir()) == [data]


@given(data=st.data(), cut=st.booleans(), from_end=st.booleans())
def test_damage_anywhere_is_refused_or_harmless(tmp_path, data, cut, from_end):
    whole = bytearray(BACKUP.read_bytes())
    at = data.draw(st.integers(len(whole) - 2000 if from_end else 0, len(whole) - 1))
    whole[at] ^= data.draw(st.integers(1, 255))
    (tmp_path / "file").write_bytes(whole[:at] if cut else whole)
    try:
        assert contents(tmp_path / "file") == contents(BACKUP)
    except Problem as error:
        assert "is damaged" in str(error)


@pytest.mark.parametrize("change", [{"format": 3, "nodes": "other"}, {"migrations": [1, 999]}])
def test_a_newer_backup_is_refused(tmp_path, change):
    with pytest.raises(Problem, match="newer flockgraph"):
        contents(rewritten(tmp_path, **change))


def test_no_file_lands_outside_the_store(tmp_path):
    file = rewritten(tmp_path, files=len(contents(BACKUP)[2]) + 1)
    with zipfile.ZipFile(file, "a") as backup:
        backup.writestr("store/../ports.json", "{}")
    with pytest.raises(Problem, match="is damaged"):
        contents(file)


def test_a_newer_home_is_refused(tmp_path):
    run = Cli(tmp_path / "home")
    home_of(run).create()
    (run.home / "settings.json").write_text('{"format": 99}')
    assert "newer flockgraph" in run.fails("up")
