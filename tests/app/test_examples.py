"""The manual's examples run as they are written, on a simulated study."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

DOCS = ROOT / "docs"


@pytest.mark.parametrize("page", ["predicting", "rest", "queries", "analysis", "anomalies"])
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
    script = "".join(re.findall(r"```sh\n(.*?)```", (DOCS / f"{page}.md").read_text(), re.DOTALL))
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=tmp_path,
        env=os.environ | cli.env | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout
