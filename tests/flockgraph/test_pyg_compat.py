"""PyTorch Geometric on Python 3.15, each time in an interpreter of its own."""

import subprocess
import sys

import pytest

from tests.support import Cli

LAYER = "from torch_geometric.nn import SAGEConv; SAGEConv(1, 1)"


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_pyg_still_needs_the_bridge():
    assert "'type_params'" in python(LAYER).stderr, "Delete the bridge in flockgraph/pyg_compat.py"


@pytest.mark.slow
def test_a_users_layer_works_quietly_after_a_light_import_of_flockgraph():
    done = python(f"import flockgraph, sys; assert 'torch' not in sys.modules; {LAYER}")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.slow
def test_doctor_names_the_kind_of_model_that_cannot_be_fitted(tmp_path):
    (tmp_path / "torch_geometric.py").write_text("raise TypeError('an argument is missing')")
    message = Cli(tmp_path / "home", PYTHONPATH=str(tmp_path)).fails("doctor")
    assert "'graph network' failed (TypeError: an argument is missing)" in message
