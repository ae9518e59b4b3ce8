"""Check this machine, the servers and each kind of model, and name each fault's cure."""

from app.cli.common import AsJson, Study, print_json, print_table
from graph.core.errors import Problem
lazy from app.stack.checkup import examine
lazy from app.stack.home import Home


def command(study: Study = None, as_json: AsJson = False) -> None:
    findings = examine(Home.find())
    failed = [finding for finding in findings if finding.result == "failed"]
    if as_json:
        print_json({"ok": not failed, "checks": [finding._asdict() for finding in findings]})
    else:
        print_table(("check", "result", "detail"), findings)
    if failed:
        raise Problem(failed[0].detail)
