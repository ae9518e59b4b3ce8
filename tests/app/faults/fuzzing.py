"""Let Schemathesis look for a 500, from the study's own OpenAPI document."""

import subprocess
import sys
from pathlib import Path

import psutil

from tests.app.faults.client import Client

# Most requests should get past "there is no such id", and none may follow an address elsewhere.
CONFIG = """\
headers = {{ Authorization = "{authorization}" }}
max-redirects = 0

[dictionaries.ids]
values = {ids}

[dictionaries.queries]
values = ["RETURN $a", "MATCH p = (:User)-->() RETURN p LIMIT 3", "RETURN 1 / 0", "RETURN 0.0 / 0"]

[parameters]
"body.cypher" = {{ dictionary = "queries", probability = 0.7 }}

[generation.dictionaries]
string = {{ dictionary = "ids", probability = 0.4 }}
"""
# The first would empty the study, and the collectors would call Bluesky and X.
LEFT_OUT = "/forget$|/collect/"
UNFINISHED = "MATCH (j:Job) WHERE j.finished_at IS NULL RETURN j.id"


def fuzz(api: Client, *options: object) -> subprocess.CompletedProcess:
    """Run Schemathesis with the worker paused, and cancel the jobs that it has queued."""
    ids = [*api.ids("users", 0, 8), *api.ids("tweets", 0, 8), "graph-gbt", api.end.isoformat()]
    config = CONFIG.format(authorization=api.headers["Authorization"], ids=ids)
    (api.cli.home.parent / "schemathesis.toml").write_text(config)
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{api.base_url}openapi.json"),
        *("--checks", "not_a_server_error", "--exclude-path-regex", LEFT_OUT),
        *("--generation-database", "none", "--suppress-health-check", "all"),
        *("--request-timeout", 120, *options),
    ]
    worker = psutil.Process(api.status()["pids"]["worker"])
    worker.suspend()
    try:
        return subprocess.run(
            list(map(str, command)), cwd=api.cli.home.parent, capture_output=True, text=True
        )
    finally:
        for (job_id,) in api.post("/query", json={"cypher": UNFINISHED}).json()["rows"]:
            api.post(f"/jobs/{job_id}/cancel")
        worker.resume()
