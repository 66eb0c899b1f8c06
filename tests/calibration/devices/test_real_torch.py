"""Real PyTorch functions as kernels, on the CPU. Each runs in a worker, so that this process never loads PyTorch."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import pytest

from perfmodels import load
from support import need

pytestmark = pytest.mark.long

KERNELS = """
import numpy as np
import torch
from perfmodels.calibration import kernel

def matrices(n, dtype):
    return tuple(torch.rand(n, n).to(getattr(torch, np.dtype(dtype).name)) for _ in range(2))

@kernel(symbol="product", setup=matrices, flops=lambda n: 2 * n**3)
def by_matmul(a, b):
    assert torch.get_num_threads() == 1
    return a @ b

@kernel(symbol="product", setup=matrices)
def by_einsum(a, b):
    return torch.einsum("ik,kj->ij", a, b)

@kernel(setup=lambda n: (torch.nn.Linear(n, 2), torch.ones(n, requires_grad=True)))
def in_place(layer, x):
    assert x[0] == 1 and layer.bias.abs().max() < 2
    with torch.no_grad():
        x *= 2
        layer.bias += 10

@kernel(setup=lambda n: torch.ones(n, dtype=torch.uint8), mutates=False)
def fill(x):
    x.fill_(2)
"""


@pytest.fixture(autouse=True)
def kernels_file(store):
    need(importlib.util.find_spec("torch"), "PyTorch")
    Path("tensors.py").write_text(KERNELS)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_implementations_are_checked_and_timed_in_each_dtype(cli, dtype):
    result = cli("calibrate", "tensors.py:product", "--sizes", "8,32", "--dtype", dtype, "--check", "--budget", "0.1")
    found = load("product")["cpu", "by_matmul"]
    assert ("The results agree" in result.stderr, "torch" in found.runs[0].versions) == (True, True)
    assert found.entries[0].data_bytes == 2 * 64 * (4 if dtype == "float32" else 2)


def test_tensors_and_a_modules_parameters_are_put_back(cli):
    # It ends on reaching the precision, which takes several rounds however slow the machine is.
    cli("calibrate", "tensors.py:in_place", "--sizes", "8", "--budget", "60", "--precision", "50%")
    assert load("in_place")["cpu"].samples > 1


def test_running_out_of_memory_is_called_that(cli):
    result = cli("calibrate", "tensors.py:fill", "--sizes", f"8,{2**50}", "--budget", "0.1", code=1)
    assert ("out of memory" in result.stderr, load("fill")["cpu"].sizes.tolist()) == (True, [8])


def test_what_we_use_of_its_cuda_interface_exists():
    code = """
import json, torch
from perfmodels.calibration.definition import dtype_name
from perfmodels.calibration.devices import libraries
for name in ("is_initialized is_available synchronize device empty_cache memory_reserved memory_allocated stream "
             "ExternalStream is_current_stream_capturing").split():
    getattr(torch.cuda, name)
by_default = libraries.allowing_tf32()
torch.set_float32_matmul_precision("high")
is_memory = libraries.is_out_of_memory(torch.cuda.OutOfMemoryError("CUDA out of memory."))
print(json.dumps([by_default, libraries.allowing_tf32(), is_memory, dtype_name(torch.bfloat16)]))
"""
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert json.loads(output) == [[], ["PyTorch"], True, "bfloat16"]
