"""Machines that are not this one, as their documentation describes them."""

import os
import platform
import subprocess
import time

import numpy as np
import pytest

from perfmodels import CalibrationError
from perfmodels.calibration.devices import machine
from perfmodels.calibration.devices.cpu import Cpu, cpu_target, cpu_target_named
from perfmodels.measurements.arch import Arch

APPLE = {"machdep.cpu.brand_string": "Apple M2", "hw.perflevel0.l2cachesize": "16777216", "hw.l2cachesize": "4194304"}


@pytest.fixture
def mac(monkeypatch, tmp_path):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(machine, "read_system_file", lambda path: "")
    monkeypatch.delattr(os, "sched_setaffinity")
    monkeypatch.setattr(
        subprocess, "run", lambda words, **_: subprocess.CompletedProcess(words, 0, APPLE.get(words[-1], "") + "\n")
    )
    machine._sysctl.cache_clear()
    yield
    machine._sysctl.cache_clear()


def test_a_mac_names_its_processor_and_cache(mac):
    assert (machine.processor_name(), machine.largest_cache()) == ("Apple M2", 16 << 20)
    with pytest.raises(CalibrationError, match="Only on Linux"):
        cpu_target_named(Arch("cpu@0"))


@pytest.mark.parametrize(("limit", "kinds"), [("", ["threads-unlimited"]), ("1", [])])
def test_accelerate_is_limited_only_from_its_start(limit, kinds, monkeypatch):
    monkeypatch.setattr(np, "show_config", lambda mode: {"Build Dependencies": {"blas": {"name": "accelerate"}}})
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", limit)
    device = Cpu(cpu_target(), time.perf_counter)
    device.prepare_libraries()
    device.close()
    assert [note.kind for note in device.notes] == kinds


def test_two_threads_of_a_core_count_once(monkeypatch, tmp_path):
    allowed = [0, 1, 2, 3, 32, 33, 34, 35]
    for core in allowed:
        (tmp_path / f"cpu{core}/topology").mkdir(parents=True)
        (tmp_path / f"cpu{core}/topology/thread_siblings_list").write_text(f"{core % 32},{core % 32 + 32}\n")
    monkeypatch.setattr(machine, "CPUS", tmp_path)
    monkeypatch.setattr(machine, "allowed_cores", lambda: allowed)
    monkeypatch.setattr(machine, "control_groups", lambda _: [])
    assert machine.default_threads() == 4
