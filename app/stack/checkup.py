"""The checks of `doctor`. They start nothing and change nothing."""

from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Literal, NamedTuple

from app.stack import environment, ports, probes, processes, tools
from app.stack.home import Home
from app.stack.settings import GIB, StackSettings, machine_memory, readable
from graph.core import health
from graph.core.db import Database
from graph.core.errors import Problem, cause_of
from graph.core.migrate import require_not_restoring
from ml.core import trial_fits
lazy from graph.state.store import Store
lazy from ml.core.registry import Registry

LEAST_ACCURACY = 0.9


class Finding(NamedTuple):
    check: str
    result: Literal["ok", "skipped", "failed"]
    detail: str  # Of a failure, its cause and cure.


class Skipped(Exception):
    """There is nothing to check yet, which is no fault."""


def examine(home: Home) -> list[Finding]:
    """Run every check that applies to the home, in the order in which `doctor` prints them."""
    findings = [
        _run("platform", probes.require_platform),
        _run("disk", lambda: f"{readable(probes.require_disk(home.path, GIB))} free"),
        _run("memory", _memory),
        settings := _run("settings", partial(_settings, home)),
    ]
    if settings.result == "failed":  # It is unclear which servers are meant.
        return findings
    local = environment.local_processes(home)
    checks: dict[str, Callable[[], str]] = {
        **{f"{tool} tools": partial(_tool, tool) for tool in tools.needed(local)},
        **{f"{name} port": partial(_port, home, name) for name in ports.LISTENERS if name in local},
        "supervisor": partial(_supervisor, home),
        **{f"{name} process": partial(_process, home, name) for name in local},
        "neo4j login": partial(_neo4j, home),
        "neo4j LOAD CSV": partial(_load_csv, home),
        "redis login": partial(_redis, home),
        "store": _store,
        "api": partial(_api, home),
    }
    # In a process of their own, as in a worker: a library may crash, and a command hides pandas.
    with ProcessPoolExecutor(1) as pool:
        checks |= {kind: partial(_fit, pool, kind) for kind in trial_fits.FITS}
        return findings + [_run(name, check) for name, check in checks.items()]


def _run(name: str, check: Callable[[], str]) -> Finding:
    """A check returns its detail, or raises `Skipped` or a `Problem`."""
    try:
        return Finding(name, "ok", check())
    except Skipped as reason:
        return Finding(name, "skipped", str(reason))
    except Problem as error:
        return Finding(name, "failed", str(error))


def _memory() -> str:
    settings, total = StackSettings(), machine_memory()
    neo4j = settings.neo4j_heap + settings.neo4j_page_cache
    if total < neo4j + GIB:
        raise Problem(
            f"Neo4j may take {readable(neo4j)} of {readable(total)}, leaving the rest under 1 GiB; "
            "lower FLOCKGRAPH_NEO4J_HEAP and FLOCKGRAPH_NEO4J_PAGE_CACHE or use a larger machine."
        )
    return (
        f"{readable(total)}; for Neo4j, {readable(settings.neo4j_heap)} of heap "
        f"and {readable(settings.neo4j_page_cache)} of page cache"
    )


def _settings(home: Home) -> str:
    environment.export(home)
    return f"the study {home.name} in {home.path}"


def _tool(tool: str) -> str:
    if not tools.is_installed(tool):
        probes.require_disk(tools.folder(tool), GIB)
        raise Skipped("not installed yet; `flockgraph up` does that")
    return str(tools.folder(tool))


def _port(home: Home, name: str) -> str:
    if not home.exists:
        raise Skipped("not chosen yet")
    probes.require_port(home, name)
    return str(home.port(name))


def _supervisor(home: Home) -> str:
    if supervisor := processes.find(home, processes.SUPERVISOR):
        return f"pid {supervisor.pid}"
    if processes.scan(home, *processes.NAMES):
        raise Problem(
            "The supervisor has ended, so nothing restarts the servers; run `flockgraph up`."
        )
    if not environment.local_processes(home):
        raise Skipped("the study runs elsewhere")
    raise Skipped("the study is stopped; `flockgraph up` starts it")


def _process(home: Home, name: str) -> str:
    if process := processes.find(home, name):
        return f"pid {process.pid}"
    if not processes.is_running(home):
        raise Skipped("stopped")
    raise Problem(
        f"{probes.TITLES[name]} is not running; read {home.log(name)}, "
        "or run `flockgraph up`, which waits for it and says what is wrong."
    )


def _neo4j(home: Home) -> str:
    _require_process(home, "neo4j")
    version = probes.require_neo4j(home, db := Database())
    require_not_restoring(db)
    return f"version {version}"


def _load_csv(home: Home) -> str:
    try:
        _neo4j(home)
    except Problem as error:
        raise Skipped("needs the login") from error
    if missing := health.missing_guards(Database()):
        raise Problem(
            "Only flockgraph's query guard keeps LOAD CSV from this server's files or network; "
            f"add {' and '.join(missing)} to its neo4j.conf and restart it."
        )
    return "refuses files and URLs"


def _redis(home: Home) -> str:
    if environment.is_local(home, "redis"):
        _require_service(home, "redis")
    else:
        probes.require_redis()
    return "answers"


def _store() -> str:
    return f"{len(Registry(Store()).cards())} models"


def _api(home: Home) -> str:
    if not environment.is_local(home, "web"):
        raise Skipped("runs elsewhere")
    _require_service(home, "web")
    return environment.api_url(home)


def _fit(pool: ProcessPoolExecutor, kind: str) -> str:
    try:
        if (accuracy := pool.submit(trial_fits.accuracy, kind).result()) < LEAST_ACCURACY:
            raise ArithmeticError(f"its accuracy is {accuracy:.0%}")
    except Exception as error:
        raise Problem(
            f"A tiny fit of the kind {kind!r} failed ({cause_of(error)}), so training would leave "
            "such models out; install flockgraph again in a new environment."
        ) from error
    return "fits"


def _require_process(home: Home, name: str) -> None:
    if environment.is_local(home, name) and not processes.find(home, name):
        raise Skipped("needs the process")


def _require_service(home: Home, name: str) -> None:
    _require_process(home, name)
    if not probes.serves(home, name):
        raise probes.not_answering(home, name)
