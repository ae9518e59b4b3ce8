"""The manual's examples run as they are written, on a simulated study."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

DOCS = ROOT / "docs"
SECTIONS = {
    "engagement": ["Predicting"],
    "rest": ["Predictions"],
    "queries": ["Parameters"],
    "analyses": ["The summary", "Methods for a paper"],
    "bots": ["Anomalies"],
}


def script_of(page, headings):
    """The shell blocks below these headings, and the commands of their console blocks."""
    sections = re.split(r"^## ", (DOCS / f"{page}.md").read_text(), flags=re.MULTILINE)
    by_heading = dict(section.split("\n", 1) for section in sections)
    text = "".join(by_heading[heading] for heading in headings)
    found = re.findall(r"```sh\n(.*?)```|\n\$ ([^\n]*\n)", text, re.DOTALL)
    return "".join(block or command for block, command in found)


@pytest.mark.parametrize("page", SECTIONS)
@pytest.mark.slow
def test_the_examples_of_a_page_succeed(cli, api, card, tmp_path, page):
    (tmp_path / "pairs.csv").write_text("user_id,tweet_id\n42,1000000001\n")
    (tmp_path / "report.cypher").write_text("MATCH (u:User) RETURN count(u)")
    (tmp_path / ".curlrc").write_text("fail\nnoproxy = *\n")
    variables = {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "CURL_HOME": str(tmp_path),
        "API_URL": f"http://{api['reader'].base_url.netloc.decode()}",
        "TOKEN": api["reader"].headers["Authorization"].removeprefix("Bearer "),
    }
    done = subprocess.run(
        ["bash", "-ec", script_of(page, SECTIONS[page])],
        cwd=tmp_path,
        env=os.environ | cli.env | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout
