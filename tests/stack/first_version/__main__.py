import json
import os
import tempfile
from pathlib import Path

from app.stack import servers
from graph.simulate import simulate, write_tables
from ml.store import Store
from tests.stack.first_version import BACKUP, EXPECTED, answers
from tests.support import Cli

with tempfile.TemporaryDirectory() as folder:
    run = Cli(Path(folder, "simulated"))
    os.environ |= run.env | {"FLOCKGRAPH_TEXT_ENCODER": "none", "FLOCKGRAPH_TEXT_BERT": "none"}
    os.environ["FLOCKGRAPH_SECRET_KEY"] = "no secret, since this backup is public"
    write_tables(simulate(120, 120, 2400, 600, seed=1), Path(folder, "tables"))
    try:
        run("load", Path(folder, "tables"))
        for task in ("engagement", "bots"):
            run("train", task, "--model", "graph-gbt", "--set", "rounds=8", "--set", "leaves=4")
        run("backup", BACKUP)
        EXPECTED.write_text(json.dumps(answers(servers.connect(), Store())) + "\n")
    finally:
        run("down")
