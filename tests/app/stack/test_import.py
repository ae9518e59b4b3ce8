"""A first load through the offline importer: the writer's graph, or the old one untouched."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.backup import archive, restoring, saving
from app.stack import exchange, processes, servers
from app.stack.home import Home
from app.stack.importer import Importer
from graph.core import migrate
from graph.core.errors import Unavailable
from graph.core.lookups import social_counts
from graph.dump import importing
from graph.forgetting import Ids
from graph.ingest.load import Options, backlog, load, sink
from graph.ingest.offline import bookkeeping
from graph.ingest.simulate import simulate, write_tables
from graph.ingest.writer import write
from graph.state import jobs
from graph.state.store import Store
from tests.app.stack.test_dump import VALUES
from tests.graph.ingest.formats.support import lines, v1_post
from tests.graph.ingest.sources.support import graph, unload
from tests.graphs import any_row, batch, dump, put, put_rows, scraped_row, values
from tests.support import empty, eventually
from workers import forget

TEXTS = [
    "",
    " padded ",
    'say "hi", ok',
    "a\nb\r\nc\r",
    "back\\",
    '\\"',
    "nul\0",
    "\x1f",
    "🎉 é",
    "\ufeff",
]
IDS = ("id", "author_id", "reply_to_id", "quote_of_id", "tweet_id", "user_id", "record")
NAMES = (*IDS, "follower_id", "followed_id", "screen_name", "handle")


@pytest.fixture
def importer(cli, db, monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | cli.env)
    monkeypatch.setattr(backlog, "IMPORT_ROWS", 1)
    servers.configure()
    return servers.importer()


def neo4j_pid(cli):
    return processes.recorded_pid(Home(cli.home, "shared"), "neo4j")


def colliding_rows():
    """Many small worlds whose rows collide in every way, each with names of its own."""
    worlds = []

    @settings(max_examples=60)
    @given(st.lists(any_row, min_size=12, max_size=24))
    def gather(rows):
        mark = f"/{len(worlds)}"
        worlds.append(
            [(t, {k: v + mark if k in NAMES and v else v for k, v in r.items()}) for t, r in rows]
        )

    gather()
    return [row for world in worlds for row in world]


def scraped_rows():
    """As `colliding_rows`, with handles, reposts, ties and own columns."""
    worlds = []

    def marked(column, value):
        number = f"{len(worlds):03}"
        if value and column == "text":
            return number + value.replace("@bob", f"@bob{number}")
        return value + number if value and column in (*NAMES, "source_id", "target_id") else value

    @settings(max_examples=25)
    @given(st.lists(scraped_row, min_size=16, max_size=24))
    def gather(rows):
        worlds.append([(t, {k: marked(k, v) for k, v in r.items()}) for t, r in rows])

    gather()
    return [row for world in worlds for row in world]


def awkward_rows():
    for n, text in enumerate(TEXTS):
        yield "tweets", {"id": f"t{n}{text}", "author_id": f"{text}u", "text": text}
        yield "tweets", {"id": f"k{n}", "tokens": list(range(n + 1)), "created_at": n / 8 - 2e9}
        yield "users", {"id": f"{text}u", "name": text, "feature_a b": [1e-300, -1e999, 2.0][n % 3]}
        yield "labels", {"user_id": f"l{n % 3}", "label": ["bot", "human", None][n % 4 % 3]}
        coded = {"task": "side", "label": ["x", "y", ""][n % 4 % 3], "coder": [None, "kim"][n % 2]}
        yield "labels", coded | {["user_id", "tweet_id"][n % 5 % 2]: f"l{n % 3}", "labelled_at": n}
        yield "follows", {"follower_id": "a", "followed_id": "b", "record": f'r;{n % 2},"\n'}


def write_all(db, importer, batches):
    with jobs.here(db, "load", {}) as job, backlog.open_backlog(db, importer, job.id) as waiting:
        for part in batches:
            waiting.add(part, len(part))
        for part in waiting.unwritten(job.report):
            write(db, part)
    assert jobs.get(db, job.id)["state"] == "succeeded"


@pytest.mark.slow
def test_both_ways_give_one_graph(cli, db, importer, tmp_path):
    rows = [*colliding_rows(), *scraped_rows(), *awkward_rows()]
    thirds = [rows[first::3] for first in range(3)]
    batches = [batch(**{n: [r for t, r in part if t == n] for n, _ in part}) for part in thirds]
    write_tables(simulate(users=60), tmp_path)
    for part in batches:
        write(db, part)
    load(db, [tmp_path])
    expected, before = dump(db), neo4j_pid(cli)
    empty(db)
    write_all(db, importer, batches)
    assert neo4j_pid(cli) != before
    assert migrate.applied(db) == migrate.scripts().keys()
    load(db, [tmp_path], server=importer)
    assert dump(db) == expected
    assert values(db, "MATCH (t:Tweet {id: 'k1'}) RETURN toString(t.created_at)") == [
        ("1960-08-15T20:26:40.125Z",)
    ]
    assert values(db, "MATCH (c:Counter {id: 'log'}) RETURN count(c)") == [(1,)]


@pytest.mark.slow
def test_the_importer_counts_as_the_writer_does(cli, db, importer, tmp_path, monkeypatch):
    monkeypatch.setattr(sink, "BATCH_ROWS", 1)
    notice = {"delete": {"status": {"id_str": "3", "user_id_str": "7"}}}
    (tmp_path / "a").write_text(lines(v1_post(1, 7), v1_post(1, 7), v1_post(2, 8), notice))
    (tmp_path / "b").write_text(lines(v1_post(1, 7), v1_post(3, 7), v1_post(4, 7)))
    (tmp_path / "0").write_text(lines({"id": "8", "action": "delete", "reason": "suspended"}))
    before = neo4j_pid(cli)
    for server in (None, importer):
        empty(db)
        summary = load(db, [tmp_path], options=Options(compliance="users"), server=server)
        counts = [tuple(summary.outcomes(file).values()) for file in summary.files]
        assert counts == [(1, 0, 0), (3, 1, 0), (1, 1, 1)]
        assert values(db, "MATCH (n:User|Tweet) RETURN n.id ORDER BY n.id") == [
            ("1",),
            ("4",),
            ("7",),
        ]
    assert neo4j_pid(cli) != before


@pytest.mark.parametrize(
    "tables",
    [
        {"tweets": [("t", "a"), ("t", "b")]},
        {"tweets": [{"id": "t", "tokens": []}]},
        {"follows": [("a", "b", 1, "with\x1fseparator")]},
        {"users": [{"id": "a", "feature_{odd}:name": 1.0}]},
    ],
)
def test_what_the_importer_would_get_wrong_is_left_to_the_writer(cli, db, importer, tables):
    put(db, **tables)
    expected, before = dump(db), neo4j_pid(cli)
    empty(db)
    write_all(db, importer, [batch(**tables)])
    assert (dump(db), neo4j_pid(cli)) == (expected, before)


@pytest.mark.slow
def test_imported_files_are_sources(cli, db, importer, tmp_path):
    write_tables(simulate(users=20), folder := tmp_path / "tables")
    store, before = Store(str(tmp_path / "store")), neo4j_pid(cli)
    load(db, [folder], store=store, server=importer)
    assert neo4j_pid(cli) != before
    [follows] = folder.glob("follows.*")
    unload(db, store, follows.name)
    unloaded = graph(db)
    empty(db)
    follows.unlink()
    load(db, [folder])
    assert unloaded == graph(db)


@pytest.mark.slow
def test_a_large_restore_is_imported_with_every_value(cli, db, importer, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "IMPORT_ROWS", 1)
    put_rows(db, list(awkward_rows()))
    put(db, follows=[("gone", "a", 1.5)])
    for number, value in enumerate([*VALUES, "-1.0 / 0.0"]):
        kinds = f"CREATE (a:A{number} {{v: v}})-[:B{number} {{v: v}}]->(:C{number} {{v: [v, v]}})"
        db.write(f"WITH {value} AS v {kinds}, (a)-[:D{number} {{v: v}}]->(a)")
    db.write("UNWIND [1, 2.0] AS v CREATE (:Mixed {v: v})-[:TO]->(:Two:Labels), (:Bare)")
    home, file = Home.find(), tmp_path / "backup"
    with jobs.here(db, "backup", {}) as job:
        saving.save(db, home, file, job.id, job.report)
    forget.erase(db, Ids(["gone"], []), Ids([], []))
    expected, before = dump(db), neo4j_pid(cli)
    monkeypatch.setattr(restoring.rebuild, "request", lambda home: None)
    try:
        with (
            patch.object(Importer, "_run", side_effect=Unavailable("No room.")),
            pytest.raises(Unavailable, match="No room"),
            archive.opened(file, str) as backup,
            jobs.here(db, "restore", {}) as job,
        ):
            restoring.restore(db, home, backup, job.id, job.report)
        with archive.opened(file, str) as backup, jobs.here(db, "restore", {}) as job:
            assert restoring.restore(db, home, backup, job.id, job.report)["users"] == 1
    finally:
        db.write("MATCH (r:Restoring) DELETE r")
    assert neo4j_pid(cli) != before
    assert dump(db) == expected
    assert jobs.get(db, job.id)["state"] == "succeeded"
    assert migrate.applied(db) == migrate.scripts().keys()
    cli("up")


def test_a_write_that_comes_first_is_kept(cli, db, importer):
    before = neo4j_pid(cli)
    with jobs.here(db, "load", {}) as job, backlog.open_backlog(db, importer, job.id) as waiting:
        waiting.add(batch(follows=[("a", "b")]), 1)
        put(db, deletes=[("user", "a")])
        for part in waiting.unwritten(job.report):
            write(db, part)
    assert (values(db, "MATCH (u:User) RETURN u.id"), neo4j_pid(cli)) == ([("b",)], before)


def test_an_index_of_the_owners_is_kept(db, importer):
    db.write("CREATE INDEX by_language FOR (t:Tweet) ON (t.lang)")
    try:
        write_all(db, importer, [batch(follows=[("a", "b")])])
        assert db.read("SHOW INDEXES YIELD name WHERE name = 'by_language'")
    finally:
        db.write("DROP INDEX by_language IF EXISTS")


def test_another_job_at_work_keeps_its_server(db, importer):
    with jobs.here(db, "export", {}), backlog.open_backlog(db, importer, "ours") as waiting:
        assert waiting is None


def test_no_write_is_acknowledged_while_the_bookkeeping_is_read(db):
    with bookkeeping.frozen(db), db.session(write=True) as session:
        assert bookkeeping.read(db, "") == []
        with pytest.raises(Exception, match=r"LockClientStopped|TimedOut"):
            session.begin_transaction(timeout=0.5).run("CREATE (:SavedQuery {name: 'x'})").consume()
    assert len(db.read("SHOW CONSTRAINTS")) > 10


def many_follows():
    rows = pl.int_range(backlog.IMPORT_ROWS, eager=True)
    return pl.DataFrame({"follower_id": rows // 1000, "followed_id": 1000 + rows % 1000})


@pytest.mark.slow
def test_a_large_first_upload_is_imported(cli, db, api):
    rows, before = many_follows(), neo4j_pid(cli)
    reply = api["writer"].post("/ingest?name=follows.csv", content=rows.write_csv(), timeout=600)
    assert reply.json()["new"] == social_counts(db)["FOLLOWS"] == len(rows)
    assert neo4j_pid(cli) != before
    assert [job["state"] for job in api["reader"].get("/jobs").json()["jobs"]] == ["succeeded"]


@pytest.mark.slow
def test_a_killed_import_loses_nothing_and_runs_again(cli, db, api, tmp_path):
    def counts():
        try:
            return social_counts(db)
        except Unavailable:
            return None

    rows, file = many_follows(), tmp_path / "follows.csv"
    rows.write_csv(file)
    cli("saved", "save", "mine", "MATCH (u:User) RETURN count(u) AS users")
    command = [Path(sys.executable).with_name("flockgraph"), "load", file]
    with subprocess.Popen(command, env=os.environ | cli.env, stderr=subprocess.PIPE) as first:
        assert b"Importing\n" in first.stderr
        first.kill()
    assert not any(eventually(counts, 120).values())
    assert json.loads(cli("query", "mine", "--json").stdout) == [{"users": 0}]

    api["reader"].get("/jobs")
    assert "Importing" in cli("load", file).stderr
    assert api["reader"].get("/jobs").status_code == 200
    assert counts()["FOLLOWS"] == len(rows)
    assert json.loads(cli("query", "mine", "--json").stdout) == [{"users": 1600}]
    assert values(db, "MATCH (s:Source) RETURN s.follows") == [(len(rows),)]
    assert len(jobs.latest(db, 9, "load")) == 2
    assert not list((cli.home / "neo4j").glob("import*"))


@pytest.mark.parametrize("moved", [0, 1, 2])
def test_an_exchange_that_was_cut_off_is_completed(tmp_path, moved):
    home, parts = Home(tmp_path, "home"), ("transactions", "databases")
    home.run.mkdir()
    for place, part in enumerate(parts):
        (live := tmp_path / "neo4j" / "data" / part / "neo4j").mkdir(parents=True)
        (live / ("new" if place < moved else "old")).touch()
        (made := tmp_path / "made" / part).mkdir(parents=True)
        if place >= moved:
            (made / "neo4j").mkdir()
            (made / "neo4j" / "new").touch()
    exchange.commit(home, tmp_path / "made")
    exchange.complete(home)
    left = [path.name for path in (tmp_path / "neo4j").rglob("*") if path.is_file()]
    assert left == ["new", "new"]


def test_a_first_load_that_was_left_to_the_writer_resumes(db, importer, tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "IMPORT_ROWS", 1000)
    monkeypatch.setattr(sink, "BATCH_ROWS", 1)
    monkeypatch.setattr("graph.ingest.formats.rows.PART_ROWS", 4)
    file = tmp_path / "posts.jsonl"
    file.write_text(lines(*(v1_post(n, n) for n in range(1, 11))))
    written = []

    def write_two(db, batch, progress, may_delete):
        if len(written) == 2:
            raise KeyboardInterrupt
        written.append(batch.tables["tweets"].height)
        return write(db, batch, progress)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sink, "write", write_two)
        load(db, [file], server=importer)
    assert 0 < load(db, [file], server=importer).files[0].resumed == sum(written) < 10
    assert social_counts(db)["POSTED"] == 10
