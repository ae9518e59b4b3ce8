"""Run docker-compose.yml's commands, settings and health checks as plain processes on loopback.

Neo4j is reached over `neo4j+s://` under a private CA. Needs `docker compose` or `docker-compose`.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import httpx2
import psutil
import trustme

from app.stack import neo4j_server, tools
from app.stack.home import Home
from graph.ingest.simulate import simulate, write_tables

ROOT = Path(__file__).parents[1]
PATIENCE = 600


def services(home: Home, passwords: dict[str, str]) -> dict[str, Any]:
    """The services, with this machine's addresses and folders for the containers'."""
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    command = [*compose, "--env-file", os.devnull, "config", "--format", "json"]
    text = subprocess.check_output(command, cwd=ROOT, env=os.environ | passwords, text=True)
    neo4j, redis, web = (home.port(name) for name in ("neo4j", "redis", "web"))
    for old, new in {
        "$$": "$",
        "bolt://neo4j:7687": f"neo4j+s://127.0.0.1:{neo4j}",
        "@redis:6379": f"@127.0.0.1:{redis}",
        "redis-server -": f"redis-server - --bind 127.0.0.1 --port {redis}",
        "redis-cli": f"redis-cli -p {redis}",
        "0.0.0.0:8000": f"127.0.0.1:{web}",
        "127.0.0.1:8000": f"127.0.0.1:{web}",
        "/study": str(home.path / "study"),
    }.items():
        text = text.replace(old, new)
    return json.loads(text)["services"]


def neo4j_command(home: Home, variables: dict[str, str]) -> list[str]:
    """The image turns variables into settings, and Neo4j refuses any that it does not know."""
    keys, authority = home.path / "tls", trustme.CA()
    keys.mkdir()
    authority.cert_pem.write_to_path(home.path / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.private_key_pem.write_to_path(keys / "private.key")
    issued.cert_chain_pems[0].write_to_path(keys / "public.crt")
    settings = {
        name.removeprefix("NEO4J_").replace("_", ".").replace("..", "_"): value
        for name, value in variables.items()
        if name != "NEO4J_AUTH"
    } | {
        "server.bolt.tls_level": "REQUIRED",
        "dbms.ssl.policy.bolt.enabled": "true",
        "dbms.ssl.policy.bolt.base_directory": str(keys),
        "dbms.ssl.policy.bolt.client_auth": "NONE",
    }
    with patch.dict(os.environ), patch.object(neo4j_server, "FIXED", settings):
        return neo4j_server.prepare(home)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        home = Home(Path(folder), "containerless")
        home.create()
        tools.install(tools.needed(["neo4j", "redis"]))
        passwords = {
            "NEO4J_PASSWORD": home.password("neo4j"),
            "REDIS_PASSWORD": secrets.token_hex(),
        }
        found, study = services(home, passwords), home.path / "study"
        study.mkdir()
        found["neo4j"]["command"] = neo4j_command(home, found["neo4j"]["environment"])
        programs = [Path(sys.executable).parent, tools.folder("redis") / "bin", os.environ["PATH"]]
        image = {
            "PATH": os.pathsep.join(map(str, programs)),
            "FLOCKGRAPH_HOME": str(study),
            "SSL_CERT_FILE": str(home.path / "ca.pem"),
        }

        def start(name: str) -> subprocess.Popen:
            log = stack.enter_context(home.log(name).open("a"))
            env = image | found[name]["environment"]
            process = subprocess.Popen(
                found[name]["command"], env=env, cwd=study, stdout=log, stderr=log
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        def inside(name: str, *command: object, **more: str) -> subprocess.CompletedProcess:
            env = image | found[name]["environment"] | more
            words = list(map(str, command))
            return subprocess.run(words, env=env, cwd=study, capture_output=True, text=True)

        def run(*args: object) -> str:
            done = inside("web", "flockgraph", *args)
            assert done.returncode == 0, done.stderr
            return done.stdout

        def await_health(name: str) -> None:
            kind, *test = found[name]["healthcheck"]["test"]
            test = ["sh", "-c", *test] if kind == "CMD-SHELL" else test
            deadline = time.monotonic() + PATIENCE
            while inside(name, *test).returncode:
                assert time.monotonic() < deadline, home.log(name).read_text()
                time.sleep(2)
            print(f"{name} is healthy.", flush=True)

        running = [start("neo4j"), start("redis")]
        await_health("redis")
        # cypher-shell comes with the image, not with the jars.
        while "Started." not in home.log("neo4j").read_text():
            assert running[0].poll() is None, home.log("neo4j").read_text()
            time.sleep(1)
        # All at once, so that they race to migrate the empty database.
        running += [start(name) for name in ("web", "worker", "worker", "collector", "beat")]
        for name in ("web", "worker", "collector", "beat"):
            await_health(name)

        distrust = inside("web", "flockgraph", "jobs", SSL_CERT_FILE="")
        assert "name its CA in SSL_CERT_FILE" in distrust.stderr, distrust.stderr
        run("doctor")
        tables = simulate(200, seed=1)
        write_tables(tables, home.path / "tables")
        run("load", home.path / "tables")
        run("train", "engagement", "--model", "recent-popularity")
        token = run("token", "--role", "writer").strip()
        web = httpx2.Client(
            base_url=f"http://127.0.0.1:{home.port('web')}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=PATIENCE,
            trust_env=False,
        )
        pairs = {"pairs": tables["engagements"].select("user_id", "tweet_id").head(5).to_dicts()}
        before = web.post("/predictions", json=pairs).raise_for_status().json()
        # A cut result makes the query guard hang up, which a routing driver must survive.
        for cypher in ("UNWIND range(1, 100000) AS n RETURN n", "MATCH (u:User) RETURN count(u)"):
            rows = web.post("/query", json={"cypher": cypher}).raise_for_status().json()["rows"]
        assert rows == [[200]]
        run("export", "--table", "users", "--out", home.path / "users.csv")
        run("backup", home.path / "file")
        run("restore", home.path / "file", "--yes")
        assert web.post("/predictions", json=pairs).raise_for_status().json() == before
        print("Load, training, predictions, queries, export, backup and restore work over TLS.")

        assert [process.poll() for process in running] == [None] * len(running)
        shown = str([child.cmdline() for child in psutil.Process().children(recursive=True)])
        shown += "".join(log.read_text() for log in home.path.glob("logs/*"))
        assert not any(secret in shown for secret in (*passwords.values(), token))
        assert "Task tick" in home.log("collector").read_text()
        print("No process ended, and no log or command line holds a secret.")
