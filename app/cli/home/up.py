"""Start the study's servers and print their addresses, with a link into the workbench."""

from typing import Annotated, Literal

import typer

from app.cli.common import AsJson, Study, note, print_json
from graph.core.errors import Problem
lazy from app import tokens
lazy from app.stack import clients, environment, processes, servers
lazy from graph.state.store import Store


def command(
    only: Annotated[
        Literal["web", "beat"] | None,
        typer.Option(help="Run just this process, in the foreground, as a container does."),
    ] = None,
    bind: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Where `--only web` listens.")
    ] = None,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    if bind and only != "web":
        raise Problem("--bind goes with --only web; a study's own ports are in its ports.json.")
    if only:
        clients.become(only, bind=bind)
    db = servers.connect(*processes.NAMES)
    home = servers.configure()
    for name in environment.unapplied(home) if processes.is_running(home) else ():
        note(f"The study was already running; {name} takes effect after `flockgraph down`.")
    api_url, bolt_url = servers.api_url(), db.settings.neo4j_uri
    login_url = tokens.login_link(Store(), api_url)
    if as_json:
        addresses = {"api_url": api_url, "bolt_url": bolt_url, "login_url": login_url}
        print_json({"study": home.name, "home": str(home.path), **addresses})
        return
    print(f"The study {home.name} is running in {home.path}")
    print(f"  Pages  {login_url}  (works once, within an hour)")
    print(f"  REST   {api_url}/api/v1  (token: flockgraph token)")
    print(f"  Neo4j  {bolt_url}  (login: flockgraph credentials)")
