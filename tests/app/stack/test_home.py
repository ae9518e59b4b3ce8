"""Homes, ports and settings, with no server running."""

import json
import os
import re
import stat
from unittest.mock import patch

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from app.stack import environment, ports, probes, servers
from app.stack.home import Home
from app.stack.settings import GIB, MIB, StackSettings
from graph.core.errors import Problem
from tests.support import ROOT


@pytest.fixture(autouse=True)
def own_environment(studies):
    with patch.dict(os.environ):
        for name in [name for name in os.environ if name.startswith("FLOCKGRAPH_")]:
            del os.environ[name]
        yield


def study(name):
    os.environ["FLOCKGRAPH_STUDY"] = name
    return Home.find()


def test_a_folder_wins_over_a_study_which_wins_over_the_default(studies, tmp_path, monkeypatch):
    assert Home.find() == Home(studies / "default", "default")
    assert study("élections-2024") == Home(studies / "élections-2024", "élections-2024")
    monkeypatch.chdir(tmp_path)
    os.environ["FLOCKGRAPH_HOME"] = "here/../there"
    assert Home.find() == Home(tmp_path / "there", "there")


@given(name=st.text(st.characters(exclude_characters="\0", codec="utf-8"), max_size=70))
@example(name="..")
@example(name="a/b")
@example(name="a\n")
@example(name="")
def test_a_study_name_is_refused_or_stays_among_the_studies(studies, name):
    try:
        home = study(name)
    except Problem as error:
        assert "cannot name a study" in str(error)
    else:
        assert (home.path.parent, home.path.name) == (studies, name)
        assert name.isprintable() and len(name.encode()) < 256


def test_a_home_is_private_and_keeps_its_secrets_and_ports():
    home = study("a")
    home.create()
    files = {file: file.read_text() for file in home.path.glob("*.json")}
    home.create()
    assert {file: file.read_text() for file in files} == files
    assert stat.S_IMODE(home.path.stat().st_mode) == 0o700
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600] * 3
    assert home.password("neo4j") != home.password("redis")


def test_stopped_studies_never_share_a_port(monkeypatch):
    few = [port for port in ports.RANGE[:40] if ports.is_free(port)][:9]
    monkeypatch.setattr(ports, "RANGE", few)
    for name in "abc":
        study(name).create()
    kept = [home.port(listener) for home in Home.studies() for listener in ports.LISTENERS]
    assert sorted(kept) == few


def test_ports_avoid_a_widened_ephemeral_range(monkeypatch):
    monkeypatch.setattr(ports, "_ephemeral", lambda: range(20_100, 65_536))
    assert max(ports.choose(()).values()) < 20_100


@pytest.mark.parametrize("text", ["", "[]", '{"web": 1}', '{"neo4j": "x"}', '{"neo4j": 70000}'])
def test_a_damaged_ports_file_is_named_and_blocks_no_other_study(text):
    home = study("a")
    home.create()
    (home.path / "ports.json").write_text(text)
    with pytest.raises(Problem, match=r"ports\.json"):
        servers.configure()
    study("b").create()
    assert [home.name for home in Home.studies()] == ["a", "b"]


def test_a_folder_that_is_shared_or_holds_code_is_left_alone(tmp_path):
    shared, code, file = tmp_path / "shared", tmp_path / "code", tmp_path / "file"
    shared.mkdir()
    shared.chmod(0o1777)
    code.mkdir()
    (code / "app.py").touch()
    file.touch()
    for path, reason in ((shared, "shared"), (code, "Python code"), (file, "cannot be a home")):
        before = path.stat().st_mode, list(path.glob("*"))
        with pytest.raises(Problem, match=reason):
            Home(path, path.name).create()
        assert (path.stat().st_mode, list(path.glob("*"))) == before


def test_configuring_twice_still_means_the_local_servers():
    home = servers.configure()
    first = dict(os.environ)
    assert servers.configure() == home
    assert dict(os.environ) == first
    assert environment.is_local(home, "neo4j") and environment.is_local(home, "redis")
    port = json.loads((home.path / "ports.json").read_text())["web"]
    assert servers.api_url() == f"http://127.0.0.1:{port}"


def test_a_relative_store_means_the_same_folder_to_the_servers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.environ.update(FLOCKGRAPH_STORE="models", FLOCKGRAPH_SNAPSHOT_DIR="arrays")
    servers.configure()
    assert os.environ["FLOCKGRAPH_STORE"] == str(tmp_path / "models")
    assert os.environ["FLOCKGRAPH_SNAPSHOT_DIR"] == str(tmp_path / "arrays")
    os.environ["FLOCKGRAPH_STORE"] = "memory://models"
    servers.configure()
    assert os.environ["FLOCKGRAPH_STORE"] == "memory://models"


@pytest.mark.parametrize(
    ("memory", "heap", "page_cache"),
    [
        (2 * GIB, 512 * MIB, 256 * MIB),
        (24 * GIB, 4 * GIB, 3 * GIB),
        (512 * GIB, 16 * GIB, 32 * GIB),
    ],
)
def test_neo4j_takes_a_share_of_the_memory(monkeypatch, memory, heap, page_cache):
    monkeypatch.setattr("app.stack.settings.machine_memory", lambda: memory)
    assert (StackSettings().neo4j_heap, StackSettings().neo4j_page_cache) == (heap, page_cache)
    os.environ["FLOCKGRAPH_NEO4J_HEAP"] = "2GiB"
    assert StackSettings().neo4j_heap == 2 * GIB


def test_a_full_disk_is_named(tmp_path):
    with pytest.raises(Problem, match=r"is full \(\d+ MiB left\)"):
        probes.require_disk(tmp_path / "not" / "made", least=2**60)


def test_every_setting_is_documented():
    sources = "".join(file.read_text() for file in (ROOT / "app" / "stack").glob("*.py"))
    names = set(re.findall(r"\bFLOCKGRAPH_[A-Z][A-Z0-9_]+", sources))
    names |= {f"FLOCKGRAPH_{field.upper()}" for field in StackSettings.model_fields}
    manual = (ROOT / "docs" / "reference.md").read_text()
    assert {name for name in names if f"| `{name}`" not in manual} == set()
