"""perfmodel-calibrate with real workers and real kernels. No test here asserts a duration."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from perfmodels import DataError, load
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.calibration.plan.program import CommandSource
from support import ROOT, need

QUICK = ("--budget", "0.3")


@pytest.fixture(autouse=True)
def _no_gpu(no_gpu):
    pass


def write(name, *lines):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("\n".join(lines) + "\n")


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_main_job(cli, store):
    result = cli("calibrate", "gemm", "--sizes", "8..64", "--arch", "cpu", "--label", "a", "--plot", *QUICK)
    (path,) = store.glob("*/*/*.json")
    assert all(words in result.stdout for words in ("the time goes like n^", "VALID", "Next: perfmodel-predict gemm"))
    assert all(words in cli("display", "gemm").stdout for words in ("Linear: y = alpha size ^ beta", "GFLOP/s"))
    assert all(words in result.stderr for words in ("100%|", str(path), "gemm.png"))
    first = load("gemm")["cpu"]
    assert (first.sizes.tolist(), first.entries[0].flops, first.runs[0].label) == ([8, 16, 32, 64], 1024, "a")
    assert "numpy" in first.runs[0].versions
    counters = cli("display", "gemm", "--counters").stdout
    assert all(name in counters for name in ("load average", "CPU user", "peak memory", "#samples", "DRAM energy"))
    assert cli("calibrate", "gemm", "--sizes", "8,128", "--arch", "cpu", "--append", "-q", *QUICK).stderr == ""
    both = load("gemm")["cpu"]
    assert (both.sizes[-1], both.entries[0].samples > first.entries[0].samples) == (128, True)


def test_the_default_kernels_and_one_line_about_the_gpu(cli):
    result = cli("calibrate", "--sizes", "8", "--budget", "0.05", "--format", "json")
    assert [document["symbol"] for document in json.loads(result.stdout)] == ["axpy", "gemm", "fft"]
    assert result.stderr.count("No GPU is measured: CuPy is not installed") == 1


def test_groups_measure_what_they_can(cli):
    result = cli("calibrate", "transfers", "--sizes", "1Ki,1Mi", *QUICK)
    assert ("Skipping h2d, d2h, d2d." in result.stderr, "Latency" in result.stdout) == (True, True)
    assert "Performance model of blas_init" in cli("calibrate", "startup", *QUICK).stdout
    assert {"gemm", "h2d", "startup"} <= {
        row["kernel"] for row in json.loads(cli("calibrate", "--list", "--format", "json").stdout)
    }


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["gemmm"], 1, "Did you mean: gemm"),
        (["gemm", "--arch", "cuda0"], 1, "CuPy is not installed"),
        (["gemm", "--arch", "cpu:9999"], 1, "may use"),
        (["gemm", "--arch", "gpu"], 2, "not an architecture"),
        (["gemm", "--sizes", "1,000"], 2, "not thousands"),
        (["gemm", "--sizes", "1e7", "--arch", "cpu"], 1, "of memory"),
        (["gemm", "--dtype", "int8"], 2, "float64, float32"),
        (["gemm", "--budget", "0"], 2, "not a duration"),
        (["gemm", "--label", ""], 2, "empty"),
        (["gemm_mnk", "--sizes", "8"], 2, "--param m="),
        (["h2d"], 1, "needs a CUDA device"),
        (["absent.py:f"], 1, "no file"),
        (["absent:f"], 1, "no module"),
        (["empty.py"], 1, "has no @kernel"),
        (["plain.py:g"], 1, "It has: f."),
        (["broken.py:f"], 1, 'broken.py", line 1'),
        (["--command", "absent {size}"], 1, "not found"),
        (["--command", "true {size} | cat"], 2, "--shell"),
        (["--command", "true", "--sizes", "8"], 2, "takes no size"),
        (["--command", "false {size}", "--sizes", "8"], 1, "exit code 1"),
    ],
)
def test_mistakes_name_the_cure_and_store_nothing(cli, store, args, code, words):
    write("empty.py", "")
    write("plain.py", "def f(n): pass")
    write("broken.py", "import absent_module")
    assert words in cli("calibrate", *args, code=code).stderr
    assert not list(store.glob("*/*/*"))


def test_a_kernel_sees_its_siblings_and_the_environment_in_several_fresh_processes(cli, monkeypatch):
    monkeypatch.setenv("LOG", "calls.log")
    write("my code/helper.py", "import os", "def note(n): print(os.getpid(), n, file=open(os.environ['LOG'], 'a'))")
    write(
        "my code/calibration.py",
        "from perfmodels.calibration import kernel",
        "import helper",
        "@kernel(setup=helper.note)",
        "def f(x): print('chatter')",
    )
    result = cli(
        "calibrate",
        "my code/calibration.py:f",
        "--sizes",
        "1,2",
        "--format",
        "json",
        "--metric",
        "time",
        "--budget",
        "1",
    )
    setups = Path("calls.log").read_text().splitlines()
    pids = {int(line.split()[0]) for line in setups}
    assert len(setups) == len(set(setups))
    assert (len(pids) > 1, os.getpid() in pids, any(map(running, pids))) == (True, False, False)
    assert json.loads(result.stdout)["symbol"] == "f"
    assert len(set(load("f")["cpu"].entries[0].raw["process"])) > 1


def test_modules_and_packages(cli):
    write("pack/__init__.py")
    write("pack/base.py", "def g(n): pass")
    write("pack/work.py", "from .base import g", "def f(n): g(n)")
    cli("calibrate", "pack.base:g", "pack/work.py:f", "--as", "both", "--sizes", "1", "--budget", "0.05")
    assert [found.variant_name for found in load("both").series] == ["f", "g"]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("ctypes.string_at(0)", "SIGSEGV"),
        ("time.sleep(999)", "no answer"),
        ("re.match('(a+)+$', 'a' * 99 + 'b')", "no answer"),
        ("{}['missing']", "KeyError"),
        ("bytearray(2**60)", "out of memory"),
        ("sys.exit(0)", "SystemExit"),
    ],
)
def test_a_fault_at_one_size_shows_the_users_line_and_keeps_the_rest(cli, fault, reason):
    write("bad.py", "import ctypes, re, sys, time", "def f(n):", "    if n == 2:", f"        {fault}")
    timeout = ["--timeout", "2"] * (reason == "no answer")
    errors = cli("calibrate", "bad.py:f", "--sizes", "1,2,3", *timeout, *QUICK, code=1).stderr
    assert all(words in errors for words in ("failed at size 2", reason, 'bad.py", line 4'))
    assert "bench.py" not in errors
    found = load("f")["cpu"]
    assert (found.sizes.tolist(), reason in found.warnings[0]) == ([1, 3], True)


def test_a_worker_that_the_system_kills(cli):
    write("bad.py", "import os", "def f(n):", "    if n == 2: os.kill(os.getpid(), 9)")
    assert "running out of memory" in cli("calibrate", "bad.py:f", "--sizes", "1,2", *QUICK, code=1).stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_the_command_and_samples_are_kept(ending):
    write(
        "slow.py",
        "import os, re, subprocess, time",
        "calls = []",
        "def f(n):",
        "    calls.append(time.sleep(0.005))",
        "    if len(calls) == 7:",
        "        child = subprocess.Popen(['sleep', '999'])",
        "        open('pids.tmp', 'w').write(f'{os.getpid()} {child.pid}')",
        "        os.rename('pids.tmp', 'pids')",
        "        re.match('(a+)+$', 'a' * 99 + 'b')",
    )
    command = subprocess.Popen(
        ["perfmodel-calibrate", "slow.py:f", "--sizes", "1", "--budget", "99"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
    )
    eventually(Path("pids").exists)
    command.send_signal(ending)
    errors = command.communicate(timeout=60)[1]
    eventually(lambda: not any(running(int(pid)) for pid in Path("pids").read_text().split()))
    if ending != signal.SIGKILL:
        assert (command.returncode, "Traceback" in errors, load("f")["cpu"].finished) == (130, False, False)


def test_a_program_runs_without_a_shell_unless_asked(cli):
    cli("calibrate", "--command", "touch 'a;b{size}' $HOME {x}", "--sizes", "7", *QUICK)
    assert all(Path(name).exists() for name in ("a;b7", "$HOME", "{x}"))
    command = "echo took $(({size} * {k})) ms | cat"
    cli(
        "calibrate",
        "--command",
        command,
        "--shell",
        "--time-from",
        r"took (\d+)",
        "--sizes",
        "2,3",
        "--param",
        "k=10",
        *QUICK,
    )
    assert load("echo")["cpu"].times == pytest.approx([0.02, 0.03])


@pytest.mark.parametrize(
    ("pattern", "unit", "output", "expected"),
    [
        (r"took (\S+) ms", None, "x\ntook 12.5 ms\n", 0.0125),
        (r"took (\S+)", None, "took 3µs", 3e-6),
        (r"time: ([\d.e-]+)", "s", "time: 1e-3\nms", 1e-3),
        (r"n=(\d+) (?P<unit>\w+)=(?P<time>\S+)", None, "n=9 us=4", 4e-6),
        (r"took \S+ seconds", None, "took 2 seconds", 2),
        (r"took (\S+)", None, "took 2", "no unit"),
        (r"took (\S+)", "s", "took 2 ms", "another unit"),
        (r"took (\S+)", None, "took 1,234 ms", "not a plain number"),
        (r"took (\S+)", None, "took nan ms", "not a plain number"),
        (r"took (\S+)", None, "took -2 ms", "not a plain number"),
        (r"took (\d+)", "s", "took 1.5", "captured only"),
        (r"took ([\d.]+)", "s", "took 1.5e-3", "captured only"),
        (r"took (\S+)", None, "took 1 s\ntook 2 s", "2 different times"),
        (r"([0-9.]+) s", None, "took 1.5e-05 s", "captured only"),
        (r"([0-9.]+) ms", None, "took 1,231 ms", "captured only"),
        (r"took (\S+)", "s", "took 1m2.5s", "captured only"),
        (r"([0-9.]+)s", None, "real 1m2.5s", "captured only"),
        (r"took (\S+)", "s", "took 1:30.5", "captured only"),
        (r"took (\d+)", None, "took 1 min 30 s", "captured only"),
        (r"n=\d+ took \d+ ms", "ms", "n=2 took 5 ms", "captured only"),
        (r"time:(\S+)", None, "run 3 time:2 ms 4 threads", 0.002),
        (r"took (\S+)", None, "done", "does not match"),
    ],
)
def test_a_time_in_a_programs_output_is_read_or_refused(pattern, unit, output, expected):
    program = CommandSource("true", time_from=pattern, unit=unit)
    if isinstance(expected, str):
        with pytest.raises(VisitFailed, match=expected):
            program.read_time(output)
    else:
        assert program.read_time(output) == pytest.approx(expected)


def test_a_bad_pattern_is_refused_at_once():
    with pytest.raises(DataError, match="not a regular expression"):
        CommandSource("true", time_from="(")


@pytest.fixture
def examples():
    return Path(shutil.copytree(ROOT / "examples", "examples"))


def test_the_python_examples(cli, examples):
    assert (
        "results agree" in cli("calibrate", examples / "python_kernels.py", "--sizes", "1k", "--check", *QUICK).stderr
    )
    assert [found.variant_name for found in load("order").series] == ["quick", "stable"]
    assert load("squared_norm")["cpu"].entries[0].flops == 2000
    cli("calibrate", f"{examples}/python_kernels.py:build", *QUICK)
    assert load("build")["cpu"].sizes.max() > 1
    assert b"A million take" in subprocess.check_output([sys.executable, examples / "from_a_script.py"])
    command = f"python {examples}/solver.py -n {{size}}"
    cli("calibrate", "--command", command, "--time-from", r"solved in (\S+)", "--sizes", "1k,2k", *QUICK)
    assert load("solver")["cpu"].sizes.tolist() == [1000, 2000]


@pytest.mark.parametrize(("compiler", "source"), [("cc", "triad.c"), ("gfortran", "triad.f90")])
def test_the_shared_library_example(cli, examples, compiler, source):
    need(shutil.which(compiler), compiler)
    subprocess.run([compiler, "-O2", "-shared", "-fPIC", source, "-o", "libtriad.so"], cwd=examples, check=True)
    cli("calibrate", examples / "shared_library.py", "--sizes", "1k,2k", *QUICK)
    entry = load("triad")["cpu"].entries[0]
    assert (entry.data_bytes, entry.bytes_in, entry.bytes_out) == (24_000, 16_000, 8000)


def test_the_cpu_clock_leaves_out_sleep_and_is_a_series_of_its_own(cli):
    write("nap.py", "import time", "def nap(n):", "    time.sleep(n / 100)")
    for clock in ("wall", "cpu"):
        cli("calibrate", "nap.py:nap", "--sizes", "2,3", "--clock", clock, *QUICK)
    wall, cpu = (load("nap").select(variant=word).series[0] for word in ("wall", "cpu-time"))
    assert all(cpu.times < wall.times / 2)
    assert "CPU time" in cli("predict", "nap", 2, "--variant", "cpu-time").stdout
    assert wall.entries[0].conditions["probes"].shape == (wall.entries[0].samples, 4)


def test_an_aim_is_run_and_answered(cli):
    write("total.py", "def total(n):", "    return sum(range(n))")
    assert "the aim, which was run" in cli("calibrate", "total.py:total", "--aim", "23", "--budget", "1").stdout
    assert 23 in load("total")["cpu"].sizes


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("axpy", "--aim", "9", "--sizes", "9"), "either --aim or --sizes"),
        (("axpy", "--aim", "0"), "--aim"),
        (("gemm_mnk", "--aim", "9"), "--param"),
        (("--command", "true", "--aim", "9"), "{size}"),
        (("--command", "true", "--time-from", "(.*)", "--clock", "cpu"), "its own time"),
    ],
)
def test_an_aim_or_a_clock_that_cannot_apply_is_bad_usage(cli, words, said):
    assert said in cli("calibrate", *words, code=2).stderr
