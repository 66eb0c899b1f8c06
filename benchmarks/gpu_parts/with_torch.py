"""The parts with PyTorch. Each time is set beside a plain loop's, and each memory beside PyTorch's own peak."""

import functools
import gc
import statistics
import subprocess
import time
from collections.abc import Callable

import cupy
import torch
from torch import nn

import perfmodels
from gpu_parts import NETWORKS, REHEARSAL, in_a_loop, kinds, measure, ratio, sized
from perfmodels.calibration import Recorder, kernel
from perfmodels.calibration.plan.sources import import_file
from report import Report, command

DEVICE = sized("cuda", "cpu")
wait = sized(torch.cuda.synchronize, lambda: None)


def own_peak(call: Callable[[], object]) -> float:
    call()
    if REHEARSAL:
        return 1.0
    gc.collect()
    torch.cuda.reset_peak_memory_stats()
    call()
    return torch.cuda.max_memory_allocated()


def memory_of(history: perfmodels.History) -> float:
    """At the largest size. It is NaN if there is none."""
    found = [series for series in history.other_metrics if series.metric == "memory"]
    return found[0].times[-1] if found else float("nan")


def beside_peers(report: Report, what: str, ours: float, call: Callable[[], object]) -> None:
    from cupyx.profiler import benchmark
    from triton.testing import do_bench

    within = 0.03 if ours >= 1e-3 else None
    print(f"{what}: {1e3 * ours:.4g} ms")
    time.sleep(sized(0.5, 0))  # each starts from an idle card, since a busy one lowers its clock
    of_cupy = statistics.median(benchmark(call, n_warmup=2, n_repeat=20, max_duration=0.1).gpu_times[0])
    ratio(report, "    / cupyx.profiler.benchmark", ours, of_cupy, within)
    time.sleep(sized(0.5, 0))
    of_triton = in_a_loop(call, wait) if REHEARSAL else do_bench(call, return_mode="median") / 1e3
    ratio(report, "    / triton.testing.do_bench", ours, of_triton, within)


def peers(report: Report) -> None:
    for size in sized((1024, 4096, 8192), [8]):
        a, b, c = (cupy.random.random((size, size)) for _ in range(3))
        (ours,) = measure("gemm", [size], metric="time")["cuda0"].times
        beside_peers(report, f"gemm at {size}", ours, functools.partial(a.dot, b, out=c))
    x = torch.rand(sized(2**29, 8), device=DEVICE)
    a = torch.rand(sized((4096, 4096), (8, 8)), device=DEVICE)
    for what, call in {"PyTorch's sine of 2 GiB": x.sin, "its float32 product at 4096": lambda: a @ a}.items():
        (ours,) = measure(lambda n, call=call: call(), [1], metric="time")["cuda0"].times
        beside_peers(report, what, ours, call)


def plain_model(report: Report) -> None:
    """Through the command, with no decorator. The runs with --arch are those that the manual shows."""
    store = ["--host", "example", "--quiet", *sized([], ["--sizes", "1..8", "--budget", "0.1"])]
    runs = {"train": [], "encode": ["--arch", "cuda0"]}
    for name, flags in runs.items():
        start = time.perf_counter()
        subprocess.run(command("calibrate", f"{NETWORKS}:{name}", *flags, *store), check=True)
        report.figure(f"calibrating {name} {' '.join(flags)}", time.perf_counter() - start, " s")
    networks = import_file(NETWORKS)
    for name in runs:
        history = perfmodels.load(name, host="example")
        (series,) = history.series
        size = int(series.sizes[-1])
        call = functools.partial(getattr(networks, name), size)
        ratio(report, f"{name} on {series.arch} at {size:,} / a loop", series.times[-1], in_a_loop(call, wait), 0.05)
        if series.arch == "cpu":
            report.check("    it is said to use a GPU", "uses-gpu" in kinds(series))
            report.check("    it has no figure for memory", not history.other_metrics)


def training(batch: int) -> tuple:
    model = nn.Sequential(nn.LazyLinear(sized(4096, 8)), nn.ReLU(), nn.LazyLinear(10)).to(DEVICE)
    return model, torch.optim.Adam(model.parameters()), torch.rand(batch, sized(4096, 8), device=DEVICE)


def step(model: nn.Module, optimizer: torch.optim.Optimizer, x: torch.Tensor) -> None:
    optimizer.zero_grad()
    model(x).square().mean().backward()
    optimizer.step()


def sparse(n: int) -> tuple:
    rows = torch.arange(n, device=DEVICE).repeat_interleave(16)
    indices = torch.stack([rows, torch.randint(n, rows.shape, device=DEVICE)])
    matrix = torch.sparse_coo_tensor(indices, torch.ones(len(rows), device=DEVICE), (n, n)).coalesce()
    return matrix.to_sparse_csr(), torch.rand(n, 64, device=DEVICE)


def square(n: int) -> tuple:
    return (torch.rand(n, n, device=DEVICE),)


def steady_state(report: Report) -> None:
    side = None if REHEARSAL else torch.cuda.Stream()

    def on_another_stream(a: torch.Tensor) -> None:
        with torch.cuda.stream(side):
            a @ a

    cases = {
        "a training step of lazy modules": (step, training, 4096),
        "a sparse product": (lambda a, b: a @ b, sparse, 10**6),
        "a product on another stream": (on_another_stream, square, 4096),
    }
    for what, (function, setup, size) in cases.items():
        history = measure(kernel(function, setup=setup), [sized(size, 8)])
        call = functools.partial(function, *setup(sized(size, 8)))
        ratio(report, f"{what} / a loop", history["cuda0"].times[0], in_a_loop(call, wait), 0.05)
        ratio(report, "    its memory / PyTorch's peak", memory_of(history), own_peak(call), 0.05)
        del call

    convolution = nn.Conv2d(64, 64, 3).to(DEVICE)
    image = kernel(convolution, setup=lambda n: torch.rand(1, 64, n, n, device=DEVICE), symbol="convolution")
    for what, found, expected in (
        ("product", kernel(lambda a: a @ a, setup=square), []),
        ("convolution", image, ["cuDNN"]),
    ):
        allowed = measure(found, [64], budget=0.05)["cuda0"].extra["tf32"]
        report.check(f"a float32 {what} may use TF32 in {expected}", allowed == expected)

    (a,) = square(sized(4096, 8))
    with Recorder() as recorder, torch.cuda.stream(side):
        for _ in range(10):
            with recorder.timed("recorded", size=1, arch="cuda"):
                a @ a
    recorded = perfmodels.load("recorded")["cuda0"].times[0]
    ratio(report, "a Recorder on PyTorch's stream / a loop", recorded, in_a_loop(lambda: a @ a, wait), 0.05)


def ten_times(report: Report) -> None:
    """Default calibrations. Their largest calls take a good part of the card, so the budget is halved."""
    networks = import_file(NETWORKS)
    for function in (networks.encode, networks.train):
        history = measure(function, sized(None, [1, 2, 4]), budget=sized(2, 0.1))
        size = 10 * int(history["cuda0"].sizes[-1])
        call = functools.partial(function, size)
        what = f"{function.__name__} at {size:,}, ten times the largest"
        ratio(report, f"{what}: the time / a loop", history["cuda0"].fit().predict(size), in_a_loop(call, wait), 0.15)
        memory = [series.fit().predict(size) for series in history.other_metrics]
        ratio(report, "    the memory / PyTorch's peak", sum(memory), own_peak(call), 0.05)


def compiled(report: Report) -> None:
    @torch.compile(backend=sized("inductor", "eager"))
    def gated(x: torch.Tensor) -> torch.Tensor:
        return (x.sin() * x.sigmoid() + x.square()).tanh()

    work = kernel(gated, setup=lambda n: torch.rand(n, device=DEVICE), symbol="gated")
    series = measure(work, sized(None, [4, 8]))["cuda0"]
    report.figure("torch.compile: sizes", len(series.sizes), least=8)
    x = torch.rand(int(series.sizes[-1]), device=DEVICE)
    ratio(report, f"    at {len(x):,} / a loop", series.times[-1], in_a_loop(lambda: gated(x), wait), 0.05)
