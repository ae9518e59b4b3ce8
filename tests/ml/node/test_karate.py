import os
import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.slow
def test_the_tutorial_separates_the_clubs(db, cli, tmp_path):
    said = subprocess.check_output(
        [sys.executable, ROOT / "examples" / "karate.py", tmp_path / "karate.svg"],
        env=os.environ | cli.env,
        text=True,
    )
    assert int(said.split()[0]) >= 30
    assert (tmp_path / "karate.svg").read_text().count("<circle") == 3 * 34
