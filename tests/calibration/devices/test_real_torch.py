"""Real PyTorch functions as kernels, on the CPU. Each runs in a worker, so that this process never loads PyTorch."""

import importlib.util
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from perfmodels import load
from support import ROOT, need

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

def product(matrix, x):
    return matrix @ x

def with_vector(make):
    return lambda n: (make(torch.eye(n)), torch.ones(n, 2))

csr = kernel(product, symbol="csr", setup=with_vector(torch.Tensor.to_sparse_csr))
coo = kernel(product, symbol="coo", setup=with_vector(torch.Tensor.to_sparse), mutates=False)

@kernel(setup=lambda n: torch.ones(n, n))
def sparse_result(x):
    return x.to_sparse()

@kernel(setup=lambda n: torch.eye(n).to_sparse())
def sparse_in_place(x):
    assert x.sum() == len(x)
    x *= 2

@kernel(setup=lambda n: torch.nested.nested_tensor([torch.ones(n), torch.ones(2)], layout=torch.jagged))
def nested(x):
    return x * 2

@kernel(setup=lambda n: (torch.nn.Sequential(torch.nn.LazyLinear(2)), torch.ones(n)))
def lazy(model, x):
    model(x)
    assert x[0] == 1 and model[0].bias.abs().max() < 12
    with torch.no_grad():
        x *= 2
        model[0].bias += 10

def training(n):
    model = torch.nn.LazyLinear(2)
    return model, torch.optim.Adam(model.parameters()), torch.ones(n, 4)

@kernel(setup=training)
def step(model, optimizer, x):
    optimizer.zero_grad()
    model(x).sum().backward()
    optimizer.step()
    with open("steps", "a") as file:
        print(int(optimizer.state[model.weight]["step"]), file=file)

def counting(graph, inputs):
    def run(*args):
        compiled_calls.append(None)
        return graph(*args)
    return run

compiled_calls = []

@kernel(setup=lambda n: (torch.compile(torch.nn.Linear(n, 2), backend=counting, dynamic=False), torch.ones(n)))
def compiled(model, x):
    compiled_calls.clear()
    model(x)
    assert compiled_calls
"""

# A CPU's tensors then behave as a GPU's do, whose interface raises if they need gradients.
AS_IF_ON_A_GPU = """
import torch
torch.Tensor.is_cuda = property(lambda self: True)
torch.cuda.is_initialized = lambda: True
torch.cuda.synchronize = lambda: None
model = torch.nn.Linear(64, 2)

def forward(n):
    return model(torch.ones(n, 64))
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


def in_a_process(expression, before=""):
    code = f"import json\nfrom perfmodels.calibration import calibrate\n{before}\nprint(json.dumps({expression}))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", ["csr", "coo", "sparse_result", "sparse_in_place", "nested", "lazy"])
def test_sparse_tensors_and_lazy_modules_are_timed(name):
    assert in_a_process(f"calibrate('tensors.py:{name}', [8], budget=60, precision=0.5)['cpu'].samples") > 1


def test_a_training_step_is_not_the_optimizers_first_again_and_again():
    in_a_process("calibrate('tensors.py:step', [8], budget=60, precision=0.5, metric='time').symbol")
    steps = Path("steps").read_text().split()
    assert (len(steps) > 9, steps) == (True, [str(number + 1) for number in range(len(steps))])


def test_every_size_is_compiled():
    assert in_a_process("len(calibrate('tensors.py:compiled', range(2, 14), budget=0.1)['cpu'].sizes)") == 12


def test_a_model_on_a_gpu_is_timed_under_the_default_architecture(cli):
    Path("model.py").write_text(AS_IF_ON_A_GPU)
    cli("calibrate", "model.py:forward", "--sizes", "8,64", "--budget", "0.1")
    history = load("forward")
    assert (history["cpu"].sizes.tolist(), history.other_metrics) == ([8, 64], ())
    assert {"uses-gpu", "memory-not-measured"} <= {note.kind for note in history["cpu"].warnings}


def test_running_out_of_memory_is_called_that(cli):
    result = cli("calibrate", "tensors.py:fill", "--sizes", f"8,{2**50}", "--budget", "0.1", code=1)
    assert ("out of memory" in result.stderr, load("fill")["cpu"].sizes.tolist()) == (True, [8])


def test_tf32_is_recorded_for_what_the_kernel_calls_and_not_for_what_is_loaded():
    before = """
import sys, torch
from perfmodels.calibration.devices.tf32 import allowed_for
sys.modules.setdefault("triton", sys)
a, convolution = torch.ones(1, 4, 4), torch.nn.Conv2d(1, 1, 3)
found = [allowed_for(lambda: a @ a, (a,)), allowed_for(lambda: convolution(a), (a,))]
torch.backends.cudnn.allow_tf32 = False
torch.set_float32_matmul_precision("high")
found.append(allowed_for(lambda: convolution(a) @ a[:, :2], (a,)))
"""
    assert in_a_process("found", before) == [[], ["cuDNN"], ["PyTorch"]]


def test_what_we_use_of_its_cuda_interface_exists():
    sources = "".join(path.read_text() for path in (ROOT / "calibration").rglob("*.py"))
    names = sorted(set(re.findall(r"torch\.cuda\.(\w+)", sources)))
    before = """
import torch
from perfmodels.calibration.definition import dtype_name
from perfmodels.calibration.devices.libraries import is_out_of_memory
is_memory = is_out_of_memory(torch.cuda.OutOfMemoryError("CUDA out of memory."))
"""
    exist = f"[hasattr(torch.cuda, name) for name in {names}]"
    found = in_a_process(f"[{exist}, is_memory, dtype_name(torch.bfloat16)]", before)
    assert (len(names) > 10, found) == (True, [[True] * len(names), True, "bfloat16"])
