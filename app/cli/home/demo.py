"""Load a small simulated network, train on it and write predictions back."""

import json
import os
import shlex
import sys
import tempfile
from pathlib import Path
from shutil import which

from app.cli.common import Study, progress
from app.cli.reports import print_card
from graph.core.errors import Problem
lazy from app import tokens
lazy from app.cli.calls import Call, TerminalContext
lazy from app.stack import servers
lazy from graph.core.lookups import social_counts, source_names
lazy from graph.ingest.load import load
lazy from graph.ingest.simulate import simulate
lazy from graph.state.store import Store
lazy from workers.operations.predict import predictions
lazy from workers.operations.train import TRAININGS

PREFIX = "simulated-"
USERS, READERS, TWEETS = 400, 50, 40
QUERY = (
    "MATCH (u:User)-[p:PREDICTED]->(t:Tweet) "
    "RETURN u.screen_name, t.text, p.like ORDER BY p.like DESC LIMIT 5"
)


def command(study: Study = None) -> None:
    if not (os.environ.get("FLOCKGRAPH_HOME") or os.environ.get("FLOCKGRAPH_STUDY")):
        os.environ["FLOCKGRAPH_STUDY"] = "demo"
    db = servers.connect("redis", "worker", "web")
    names = source_names(db)
    if any(social_counts(db).values()) and not (names and all(n.startswith(PREFIX) for n in names)):
        raise Problem(
            "This study holds data of your own, which must not mix with simulated data; "
            "run `flockgraph demo --study NAME` with a new name."
        )
    tables = simulate(USERS)
    with tempfile.TemporaryDirectory() as folder, progress("Loading simulated data") as report:
        for name, table in tables.items():
            table.write_parquet(Path(folder, f"{PREFIX}{name}.parquet"))
        load(db, [folder], store=Store(), report=report)

    context = TerminalContext()
    card = Call(TRAININGS["engagement"], {}, context).run()
    readers = tables["users"].select(user_id="id").head(READERS)
    newest = tables["tweets"].sort("created_at").select(tweet_id="id").tail(TWEETS)
    pairs = readers.join(newest, how="cross").to_dicts()
    done = Call(predictions, {"pairs": pairs, "write_back": True}, context).run()
    detector = Call(TRAININGS["bots"], {}, context).run()

    print_card(card)
    print_card(detector)
    print("The network is simulated, so these figures say nothing about real data.")
    print(f"\nWrote {done['written']:,} predictions and the bot scores onto the graph. Try:\n")
    print(f"  {tokens.login_link(Store(), servers.api_url())}\n")
    print(f"  {_invocation()} query {shlex.quote(QUERY)}\n")
    body = json.dumps({"pairs": pairs[:1]})
    print(f"  curl {servers.api_url()}/api/v1/predictions \\")
    print(f"    -H 'Authorization: Bearer {tokens.issue(Store(), tokens.Role.reader)}' \\")
    print(f"    -H 'Content-Type: application/json' -d {shlex.quote(body)}\n")
    print(f"`{_invocation()} down` stops the servers.")


def _invocation() -> str:
    """This program and study, as the user's shell can call them."""
    program = str(Path(sys.argv[0]).absolute())
    words = shlex.quote("flockgraph" if which("flockgraph") == program else program)
    if home := os.environ.get("FLOCKGRAPH_HOME"):
        return f"FLOCKGRAPH_HOME={shlex.quote(str(Path(home).absolute()))} {words}"
    return f"{words} --study {shlex.quote(os.environ['FLOCKGRAPH_STUDY'])}"
