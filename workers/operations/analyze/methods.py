"""Write what a paper must state about the data and methods, as Markdown."""

from graph.snapshot.slice import Slice
from workers.operations.core import Context, Role, operation
lazy from workers.export.methods import Methods, facts


@operation("GET /methods", Role.reader)
def methods(context: Context, request: Slice) -> Methods:
    """State the sources, counts, coverage, parameters, seeds and versions that a paper needs."""
    context.report("Gathering the study's facts")
    return facts(context.db, context.store, request)
