from typing import Annotated

import typer

from app.cli import results
from app.cli.common import AsJson, Study, assignments
from app.cli.results import Format
from app.startup_time import skip_array_libraries
lazy from app.stack import servers
lazy from graph.query.guard import typed_parameters
lazy from graph.query.saved import SavedQuery, is_name


def command(
    cypher: Annotated[
        str, typer.Argument(help="The query, a saved query's name, or - to read it from stdin.")
    ],
    param: results.Params = None,
    format: results.AsFormat = Format.table,
    limit: results.MostRows = None,
    timeout: results.Timeout = None,
    as_json: AsJson = False,
    study: Study = None,
) -> None:
    """Run a read-only Cypher query, or a saved one by its name."""
    skip_array_libraries()
    typed = assignments(param, "--param")
    query: SavedQuery | str
    if is_name(cypher):
        db = servers.connect()
        query, parameters = results.saved_statement(db, cypher, typed)
    else:
        query = results.cypher_from(cypher)
        parameters = typed_parameters(query, typed)
        db = servers.connect()
    format = Format.json if as_json else format
    results.print_rows(db, query, parameters, format, limit, timeout)
