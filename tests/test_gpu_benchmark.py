"""benchmarks/gpu.py has to work the first time that someone has a card, so every part of it runs here without one.

CuPy and NVML are stand-ins. PyTorch and JAX run on the CPU, and Triton and Numba in their own interpreters.
"""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, STANDIN, need

pytestmark = pytest.mark.long

SCRIPT = ROOT / "benchmarks" / "gpu.py"
PARTS = re.findall(r'^    "(\w+)": "\w+",$', SCRIPT.read_text(), re.MULTILINE)
SWITCHES = ("GPU_REHEARSAL", "STANDIN_REAL_CLOCK", "TRITON_INTERPRET", "NUMBA_ENABLE_CUDASIM")


def test_the_parts_are_found():
    assert len(PARTS) > 15


@pytest.mark.parametrize("part", PARTS)
def test_a_part_runs_to_its_end(part):
    for library in ("torch", "triton", "jax", "numba"):
        need(importlib.util.find_spec(library), library)
    environment = os.environ | dict.fromkeys(SWITCHES, "1") | {"PYTHONPATH": str(STANDIN)}
    subprocess.run([sys.executable, SCRIPT, part], env=environment, capture_output=True)
    report = Path("gpu-report.txt").read_text()
    assert "Traceback" not in report, report
    assert re.search(r"(\d×|met|MISSED).*\(ended after \d+ s\)", report, re.DOTALL), report
