"""Kills, crowds, full disks, damage and hostile names."""

import csv
import errno
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import perfmodels
from perfmodels.calibration import kernel
from perfmodels.store import folder as store_folder
from perfmodels.store.folder import Store
from support import TESTS, Clock, measure, save, series

# Forking from a fresh interpreter is quick, and safe from the threads of the test runner.
FORKING = """
import os, random, signal, sys, time
from perfmodels.calibration import calibrate, kernel
from support import save, series

one = series()

def in_child(work):
    if not (pid := os.fork()):
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return pid
"""


def forking(code):
    environment = {**os.environ, "PYTHONPATH": str(TESTS), "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen([sys.executable, "-c", FORKING + code], env=environment, stdout=subprocess.PIPE, text=True)


def test_200_kills_while_saving_leave_every_earlier_run_readable(store):
    code = """
noise = random.Random(0)
for _ in range(200):
    started, signal_start = os.pipe()
    def keep_saving():
        os.write(signal_start, b".")
        while True:
            os.write(1, os.fsencode(save(one, symbol=f"k{_ % 20}")) + b"\\n")
    pid = in_child(keep_saving)
    os.read(started, 1)
    time.sleep(noise.uniform(0, 0.01))
    os.kill(pid, signal.SIGKILL)
    assert os.waitpid(pid, 0)[1] == signal.SIGKILL
    os.close(started), os.close(signal_start)
save(one)
"""
    with forking(code) as process:
        acknowledged = set(map(Path, process.stdout.read().split()))
    assert process.returncode == 0
    assert acknowledged <= set(store.rglob("*.json"))
    runs = [run for run_folder in Store(store, pytest.fail).run_folders() for run in run_folder.readable()]
    assert len(runs) == len(list(store.rglob("*.json")))
    assert all(run.series[0].entries == series().entries for run in runs)


def test_16_writers_of_one_symbol_lose_no_sample_and_a_reader_sees_no_half_file(store):
    code = """
go, signal_go = os.pipe()
def write():
    os.read(go, 1)
    calibrate(kernel(lambda n: 1.0, timer="self", symbol="k"), [1], arch="cpu", budget=0.01, append=True)
    for _ in range(3):
        save(series("cuda0"), append=True)
pids = [in_child(write) for _ in range(16)]
os.write(signal_go, bytes(16))
sys.exit(any(os.waitpid(pid, 0)[1] for pid in pids))
"""
    run_folder = Store(store, pytest.fail).run_folder("k", "here")
    with forking(code) as process:
        while process.poll() is None:
            list(run_folder.readable(run_folder.names()[:3]))
    assert process.returncode == 0
    written = [one for run in run_folder.readable() for one in run.series]
    history = perfmodels.load("k")
    assert (len(history["cpu"].runs), len(history["cuda0"].runs)) == (16, 48)
    assert sum(one.samples for one in history.series) == sum(one.samples for one in written)


def test_adding_to_an_old_revision_brings_back_none_of_its_other_series(cli):
    def imported(arch, seconds):
        Path("k.csv").write_text(f"n,time_s\n1,{seconds}\n")
        cli("import", "k.csv", "--arch", arch)

    imported("cpu", 5)
    for seconds in (6, 7, 8):
        save(series(time=lambda n, t=seconds: t, sizes=[1]))
    imported("cuda0", 9)
    assert [perfmodels.load("k", revision=r)["cpu"].times[0] for r in (None, "previous")] == [8, 7]


@pytest.mark.parametrize("fault", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_takes_nothing_fails_before_measuring(monkeypatch, fault):
    def refuse(*_):
        raise OSError(fault, os.strerror(fault))

    monkeypatch.setattr(store_folder, "write_atomically", refuse)
    with pytest.raises(perfmodels.PerfModelError, match=os.strerror(fault)):
        measure(kernel(lambda n: pytest.fail("it measured")), Clock(), Store(None, pytest.fail), sizes=[1])


def test_a_store_that_fails_meanwhile_is_replaced_by_another(cli, store, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    Path("k.py").write_text(
        "import os\ndef f(n):\n    if os.path.isdir('store'):\n        os.rmdir('store')\n        open('store', 'w')\n"
    )
    told = cli("calibrate", "k.py:f", "--sizes", "1,2", "--budget", "0.05", code=1).stderr
    (spare,) = tmp_path.glob("perfmodels-rescued-*")
    assert f"saved in {spare}" in told
    assert perfmodels.load("f", store=spare)["cpu"].sizes.tolist() == [1, 2]


def test_a_really_full_disk(tmp_path):
    if subprocess.run(["sh", "-c", "unshare --mount mount -t tmpfs none ."], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    script = (
        "mount -t tmpfs -o size=4k none disk && head -c 4096 /dev/zero > disk/x && perfmodel-calibrate dot --store disk"
    )
    Path("disk").mkdir()
    done = subprocess.run(["unshare", "--mount", "sh", "-c", script], capture_output=True, text=True)
    assert (done.returncode, "No space left on device" in done.stderr, "%|" in done.stderr) == (1, True, False)


@pytest.mark.parametrize("damage", [b"", b"\0" * 4096, b"{", b"[" * 100_000], ids=["empty", "zeros", "cut", "nested"])
def test_one_damaged_file_hides_no_other(cli, damage):
    paths = [save(series(sizes=[n, 10 * n]), append=True) for n in (1, 2, 3)]
    save(symbol="other")
    paths[1].write_bytes(damage)
    with pytest.warns(perfmodels.PerfModelWarning, match=paths[1].name):
        assert perfmodels.load("k")["cpu"].sizes.tolist() == [1, 3, 10, 30]
    assert {"k", "other"} <= set(cli("display", "--list").stdout.split())
    assert paths[1].name in cli("runs", "k").stderr
    exported = csv.DictReader(cli("export", "--to", "csv").stdout.splitlines())
    assert [row["size"] for row in exported if row["symbol"] == "k"] == ["1", "3", "10", "30"]
    assert paths[1].name in cli("report", "-o", "report.html").stderr
    assert "other" in Path("report.html").read_text()


NAMES = [
    "../x",
    "/abs",
    "CON",
    "con",
    "x" * 1000,
    "x" * 999 + "y",
    "Case",
    "case",
    "\x1b[2J\x07",
    ".",
    "a\nb",
    "\udcff",
]


def test_hostile_names_stay_inside_distinct_and_text(cli, store, tmp_path):
    Path("t.csv").write_text("n,time_ms\n1,1\n2,2\n")
    shown = ""
    for name in NAMES:
        shown += cli("import", "t.csv", "--as", name, "--host", name, "--label", name).output
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path.name != "t.csv"]
    assert [path for path in files if len(path.relative_to(store).parts) != 3] == []
    assert len({str(path.parent).casefold() for path in files}) == len(NAMES)
    listed = json.loads(cli("display", "--list", "--format", "json").stdout)
    assert sorted(one["symbol"] for one in listed) == sorted(one["host"] for one in listed) == sorted(NAMES)
    for name, format in itertools.product(NAMES, ("text", "markdown", "csv")):
        for command in (["display", "--revision", name], ["runs"], ["predict", "3"]):
            shown += cli(command[0], name, *command[1:], "--format", format).output
    shown += cli("display", "--list").output + cli("display", "\x1b[2J", code=1).output
    assert set(shown) & set("\x1b\x07") == set()
    assert "\\x1b[2J\\x07" in shown
    pictures = [Path(cli("plot", name).stdout.strip()) for name in ("../x", "CON")]
    assert [(path.parent, path.stem.split("-")[0], path.is_file()) for path in pictures] == [
        (Path(), "x", True),
        (Path(), "con", True),
    ]
    assert [path.stem for path in pictures if "-" not in path.stem] == []


def test_no_output_overwrites_an_input(cli):
    stored = save(series(), series("cuda0"))
    before = stored.read_bytes()
    for suffix, command in {".png": "plot", ".svg": "compare", ".html": "report", ".csv": "export --to csv"}.items():
        copy = Path(shutil.copy(stored, f"input{suffix}"))
        Path(f"link{suffix}").symlink_to(copy)
        assert "is also an input" in cli(*command.split(), copy, "-o", f"link{suffix}", code=2).stderr
        assert "holds stored timings" in cli(*command.split(), "k", "-o", copy, code=1).stderr
        assert copy.read_bytes() == before
    cli("export", "k", "--to", "csv", "-o", stored, code=1)
    assert stored.read_bytes() == before


@pytest.mark.parametrize(
    ("command", "code"),
    [("display k", 0), ("export k --to csv", 0), ("compare --baseline previous --fail-above 5%", 3)],
)
def test_a_closed_pipe_changes_nothing(command, code):
    save()
    save(series(time=lambda n: 1.0))
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(["perfmodel", *command.split()], stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert (done.returncode, done.stderr) == (code, "")


def test_an_ascii_terminal_without_colour():
    save(series(), series("cuda0", lambda n: 1e-4), symbol="日本")
    environment = {**os.environ, "PYTHONIOENCODING": "ascii", "NO_COLOR": "1", "TERM": "xterm-256color"}
    screen, terminal = os.openpty()
    done = subprocess.run(["perfmodel", "compare", "日本"], stdout=terminal, stderr=terminal, env=environment)
    os.close(terminal)
    shown = b""
    while b"overtakes" not in shown:
        shown += os.read(screen, 65536)
    os.close(screen)
    assert (done.returncode, shown.isascii(), b"\x1b" in shown, b" us " in shown) == (0, True, False, True)


def sparse(name, size):
    with Path(name).open("wb") as file:
        file.truncate(size)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("import huge", "limit of 512 MiB"),
        ("display huge", "limit of 512 MiB"),
        ("import /dev/zero", "limit of 512 MiB"),
        ("import lines", "limit of 10,000,000 lines"),
        ("import nested --from hyperfine", "nested too deep"),
        ("calibrate gemm --sizes 1..1e30", "limit of 2^53"),
        ("calibrate gemm --sizes 1..1e15:+1", "more than 10,000 sizes"),
    ],
)
def test_beyond_a_limit_is_refused_under_a_cap_on_memory_and_time(command, words):
    sparse("huge", 2**40)
    Path("lines").write_bytes(b"a\n" * 10_000_001 if "lines" in command else b"")
    Path("nested").write_text('{"results": ' + "[" * 10**6)
    capped = f"ulimit -v 1200000 -t 20; OPENBLAS_NUM_THREADS=1 exec perfmodel {command}"
    done = subprocess.run(["bash", "-c", capped], capture_output=True, text=True)
    assert (done.returncode in (1, 2), words in done.stderr, "Traceback" in done.stderr) == (True, True, False), (
        done.stderr
    )


def test_what_this_release_stored_still_opens(cli):
    old = TESTS / "fixtures" / "store-v1-programs"
    shutil.copytree(old, "kept")
    assert perfmodels.load("tiny", store="kept")["unknown"].entries[0].rounding > 0
    assert perfmodels.load("solve", store="kept")["cpu"].times.tolist() == [1, 2]
    for symbol, calls in (("tiny", 16), ("solve", 2)):
        assert (
            json.loads(cli("display", symbol, "--profile", "--store", "kept", "--format", "json").stdout)["calls"]
            == calls
        )
    again = (
        "import",
        TESTS / "fixtures/imports/kokkos/two-lines.txt",
        "--size",
        8,
        "--host",
        "fixture",
        "--store",
        "kept",
    )
    assert "Nothing was added" in cli(*again).stdout


def test_names_in_a_csv_keep_their_escapes():
    Path("t.csv").write_text("kernel,n,ms\nred,1,1\n\x1b[31mred,1,100\n")
    assert [history.symbol for history in perfmodels.import_files("t.csv").histories] == ["red", "\x1b[31mred"]


def test_an_export_spares_the_file_that_was_imported(cli):
    Path("t.csv").write_text(content := "n,ms\n1,1\n1,2\n")
    cli("import", "t.csv")
    assert "--force" in cli("export", "t", "-o", "t.csv", code=2).stderr
    assert Path("t.csv").read_text() == content
    cli("export", "t", "-o", "t.csv", "--force")


def test_another_tools_json_is_not_called_damaged(cli):
    Path("h.json").write_text('{"results": [{"command": "a", "mean": 1, "stddev": 0, "median": 1, "times": [1]}]}')
    assert "is hyperfine output" in cli("display", "h.json", code=1).stderr
