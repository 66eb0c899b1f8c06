"""What several test files need: made-up runs, a fake clock, and peers that may be missing."""

import dataclasses
import os
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import perfmodels
from perfmodels.calibration.plan.options import Options
from perfmodels.calibration.plan.planning import make_plan
from perfmodels.calibration.plan.sources import GivenKernel
from perfmodels.calibration.sampling.runner import Runner
from perfmodels.measurements.entries import Entries, Entry
from perfmodels.measurements.history import Run
from perfmodels.measurements.series import Series
from perfmodels.store.folder import Store
from perfmodels.store.writer import RunWriter

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parent
STANDIN = TESTS / "standin"
SIZES = [2**k for k in range(4, 14)]


class Clock:
    def __init__(self):
        self.now = 0.0

    def __call__(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


def need(present, what):
    """Skip without a peer; in CI, which installs them all, fail."""
    if not present:
        (pytest.fail if os.environ.get("PERFMODELS_REQUIRE_PEERS") else pytest.skip)(f"{what} is not installed")


def mpirun(*args):
    """On this machine's shared memory, however few cores it has."""
    need(shutil.which("mpirun"), "mpirun")
    settings = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "btl", "self,vader"]
    settings += ["--mca", "odls_base_sigkill_timeout", "0"]
    return subprocess.run(["mpirun", *settings, *map(str, args)], capture_output=True, text=True, timeout=200)


def corpus(*parts):
    if not os.environ.get("PERFMODELS_CORPUS"):
        pytest.skip("PERFMODELS_CORPUS does not name the folder of outside data")
    return Path(os.environ["PERFMODELS_CORPUS"], *parts)


def jitter(times, noise, seed=0):
    return times * np.exp(np.random.default_rng(seed).normal(0, noise, np.shape(times)))


def sampled(times, **facts):
    return Entry.from_samples(np.array(times, dtype=float), np.zeros(len(times), int), np.arange(len(times)), **facts)


def series(arch="cpu", time=lambda n: 1e-9 * n**2 + 2e-6, sizes=SIZES, **fields):
    entries = [
        sampled(time(n) * np.array([0.99, 1, 1.01]), size=n, flops=2 * n**2, moved_bytes=8 * n**2) for n in sizes
    ]
    return Series(arch=arch, **{"entries": Entries.of(entries), "device": {"name": "Test device"}, **fields})


def save(*some, symbol="k", host="here", append=False, date="2026-01-02T03:04:05+00:00", store=None, **info):
    """Store a run as a calibration would, and give its path."""
    folder = Store(store, pytest.fail)
    draft = RunWriter.for_calibration(folder, host, append=append).draft(symbol)
    draft.put(*(some or [series()]))
    (run,) = draft.runs()
    return folder.save(Run(dataclasses.replace(run.info, **{"date": date, "commit": None, **info}), run.series))


def measure(kernels, clock, store=None, progress=None, **settings):
    """Calibrate in this process on a given clock, and give the runner."""
    options = Options(**{"archs": ["cpu"], "budget": 1, **settings})
    sources = [GivenKernel(kernel) for kernel in (kernels if isinstance(kernels, list) else [kernels])]
    runner = Runner(make_plan(sources, options), options, store, "here", clock=clock)
    # Real waits would be taken off that clock's times.
    with mock.patch("perfmodels.calibration.execution.trial.waited_for_a_core", return_value=0.0):
        runner.run(progress)
    return runner


def only_series(runner):
    (history,) = runner.histories()
    (found,) = history.series
    return found


def imported(text, name="k.csv", **options):
    """Import a text in which ` / ` separates lines."""
    Path(name).write_text(text.replace(" / ", "\n") + "\n", "utf-8")
    return contents(perfmodels.import_files(name, **options))


def contents(result):
    return {
        (history.symbol, series.variant_name, *series.entries.params): {
            entry.size: float(f"{entry.time:.6g}") for entry in series.entries
        }
        for history in result.histories
        for series in history.series
    }
