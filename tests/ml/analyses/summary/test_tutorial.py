"""The tutorial's commands run as they are written, and print what it says."""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from zipfile import ZipFile

import polars as pl
import pytest

from tests.graphs import values
from tests.support import ROOT

PAGE = (ROOT / "docs" / "analyses.md").read_text()
TUTORIAL = PAGE.partition("## A worked example")[2]


def lines(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


@pytest.mark.slow
def test_the_tutorial_leads_to_its_three_findings(cli, db, tmp_path):
    # The shared home takes precedence over the tutorial's study.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | cli.env | {"PATH": path}
    blocks = re.findall(r"```sh\n(.*?)```(?:\s*```text\n(.*?)```)?", TUTORIAL, re.DOTALL)
    assert sum(bool(shown) for _, shown in blocks) == TUTORIAL.count("```text")
    for script, shown in blocks:
        done = subprocess.run(
            ["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert [line for line in lines(shown) if line not in lines(done.stdout)] == [], done.stdout

    with ZipFile(tmp_path / "simulated.zip") as archive:
        tweets, engagements, labels = (
            pl.read_csv(archive.read(f"simulated-{name}.csv"), infer_schema=False)
            for name in ("tweets", "engagements", "labels")
        )
    author = dict(tweets.select("id", "author_id").iter_rows())
    got = Counter(author[id] for id in engagements.filter(pl.col("action") != "shown")["tweet_id"])
    ((top, count),) = got.most_common(1)
    assert f"`user_{top}` wrote" in TUTORIAL
    assert f"got {count:,} of the {got.total():,} engagements" in TUTORIAL
    assert f"One account draws {count / got.total():.0%}" in TUTORIAL

    rings = labels.filter(label="bot").group_by("group").agg("user_id")["user_id"]
    groups = values(db, "MATCH (u)-[:MEMBER_OF]->(g) RETURN g.number, collect(u.id)")
    assert sorted(sorted(members) for _, members in groups) == sorted(map(sorted, rings))
    assert [len(members) for _, members in groups] == 10 * [8]
    assert "| analyze-coordination | succeeded |" in (tmp_path / "methods.md").read_text()
