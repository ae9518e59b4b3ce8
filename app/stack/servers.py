"""What commands call to reach a study's servers."""

from app.stack import environment
from app.stack.home import Home
lazy from app.stack import startup
lazy from app.stack.importer import Importer
lazy from graph.core.db import Database


def configure() -> Home:
    """Put the home's `FLOCKGRAPH_*` settings into `os.environ`. Starts nothing."""
    home = Home.find()
    home.create()
    environment.export(home)
    return home


def api_url() -> str:
    """Where the home's web server listens, without `/api/v1`."""
    return environment.api_url(configure())


def connect(*also: str) -> Database:
    """Return the migrated database, once it and the processes in `also` serve.

    A stopped home starts as a whole, but only those are waited for.
    """
    home = configure()
    db = Database()
    startup.ensure(home, db, ("neo4j", *also))
    return db


def importer() -> Importer | None:
    """The home's offline importer; None if its Neo4j runs elsewhere. Call `connect` first."""
    home = Home.find()
    return Importer(home) if environment.is_local(home, "neo4j") else None
