"""Write a slice's findings with their methods as one HTML file, for a colleague."""

from pydantic import Field

from graph.snapshot.slice import Slice
from workers.operations.core import Context, Role, operation
lazy from graph.query.export.privacy import Privacy
lazy from workers.export.findings import Findings, gather
lazy from workers.export.pseudonyms import study_key


class FindingsRequest(Slice):
    ids_only: bool = Field(False, description="Only ids and counts: no names, words or times.")
    pseudonymize: bool = Field(False, description="As that, and with the ids hashed.")


# An export's role: whoever had the file with and without pseudonyms could match them.
@operation("GET /findings", Role.admin)
def findings(context: Context, request: FindingsRequest) -> Findings:
    """Gather a slice's summary, and its newest topics, communities and coordination."""
    key = study_key() if request.pseudonymize else b""
    with context.recorded("export", {"kind": "findings", **request.model_dump()}):
        context.report("Gathering the findings")
        return gather(context, request, Privacy(request.ids_only, request.pseudonymize, key))
