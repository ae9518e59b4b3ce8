"""The cache's bookkeeping. The real downloads run when the first test starts a home."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.stack import tools
from graph.core.errors import Problem


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FLOCKGRAPH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_an_interrupted_install_is_done_again_from_scratch(monkeypatch):
    def interrupted(tool, target, downloads):
        (target / "half").mkdir(parents=True)
        raise KeyboardInterrupt

    monkeypatch.setattr(tools, "_fetch", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tools.install(["redis"])
    assert not tools.is_installed("redis")

    monkeypatch.setattr(tools, "_fetch", lambda tool, target, downloads: target.mkdir())
    tools.install(["redis"])
    assert [file.name for file in tools.folder("redis").iterdir()] == [tools.DONE]


def test_callers_at_the_same_time_install_once(monkeypatch):
    built, together = [], threading.Barrier(4)

    def build(tool, target, downloads):
        built.append(target)
        threading.Event().wait(0.2)
        target.mkdir()

    def install(_):
        together.wait()
        tools.install(["redis"])
        return tools.is_installed("redis")

    monkeypatch.setattr(tools, "_fetch", build)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(install, range(4))) == [True] * 4
    assert built == [tools.folder("redis")]


def test_a_cache_that_is_no_folder_is_named(cache):
    cache.touch()
    with pytest.raises(Problem, match="set FLOCKGRAPH_CACHE"):
        tools.install(["redis"])


def test_rattler_stays_out_of_the_commands_own_process(cache, closed_port):
    """Its threads can abort an interpreter that is shutting down."""
    script = (
        "import sys; from app.stack import tools\n"
        "try: tools.install(['redis'])\n"
        "except Exception as error: print('rattler' in sys.modules, error)"
    )
    proxy = f"http://127.0.0.1:{closed_port}"
    env = os.environ | {"HTTPS_PROXY": proxy, "https_proxy": proxy, "NO_PROXY": "", "no_proxy": ""}
    printed = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert printed.startswith("False Could not install redis-8.8 from conda-forge (Connection")
