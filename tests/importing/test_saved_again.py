"""Each tool's sample, saved in other ways and damaged, gives its own values or a refusal."""

import random
import subprocess
import sys
from pathlib import Path

import pytest

import perfmodels
from support import TESTS

FIXTURES = TESTS / "fixtures/imports"
FORMATS = ["asv", "criterion", "go", "imb", "jmh", "nccl", "nvbench", "pairs", "pyperf", "pytorch", "time"]
SAMPLES = [path for format in FORMATS for path in sorted((FIXTURES / format).iterdir())]
WAYS = {
    "Windows' line ends": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "a byte-order mark": lambda text: text.encode("utf-8-sig"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "a title": lambda text: f"Results of Monday\n\n{text}".encode(),
    "empty rows": lambda text: text.replace("\n", "\n\n").encode(),
    "blanks at the ends": lambda text: text.replace("\n", "  \n").encode(),
    "CTest's prefix": lambda text: "".join(f"3: {line}\n" for line in text.splitlines()).encode(),
}
# The parsers get so many seconds of processor time and bytes of memory, for all trials of one sample.
CAPS = "import resource as r; r.setrlimit(r.RLIMIT_CPU, (60, 60)); r.setrlimit(r.RLIMIT_AS, (4 << 30, 4 << 30))"


def values(content, name):
    Path(name).write_bytes(content)
    histories = perfmodels.import_files(name, dry_run=True).histories
    series = [one for history in histories for one in (*history.series, *history.other_metrics)]
    return {(one.metric, entry.size, float(f"{entry.time:.6g}")) for one in series for entry in one.entries}


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_other_ways_of_saving_change_nothing(path):
    expected = values(path.read_bytes(), path.name)
    for way, saved in WAYS.items():
        assert values(saved(path.read_text("utf-8")), path.name) == expected, way


@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_other_separators_and_capitals(delimiter):
    text = (FIXTURES / "nvbench/states.csv").read_text()
    header, _, rows = text.replace(",", delimiter).partition("\n")
    assert values(f"{header.upper()}\n{rows}".encode(), "k.csv") == values(text.encode(), "k.csv")


def fuzz(path):
    """Lines are lost, repeated, or joined by very long ones. No time may come out that the sample lacks."""
    noise, lines = random.Random(path.name), path.read_text("utf-8").splitlines()
    right = {(metric, time) for metric, _, time in values(path.read_bytes(), path.name)}
    read = 0
    for _ in range(60):
        damaged, at = list(lines), noise.randrange(len(lines))
        junk = noise.choice([" ", "|", "=", "a=", "1 ", "[", '"', "Benchmark", "time: ", "%", "#"]) * 20_000
        damaged[at : at + 1] = noise.choice([[], [lines[at]] * 2, [junk, lines[at]], [lines[at], "warning: slow"]])
        try:
            found = values("\n".join(damaged).encode(), path.name)
        except perfmodels.DataError:
            continue
        assert {(metric, time) for metric, _, time in found} <= right, damaged
        read += 1
    assert read >= 3


@pytest.mark.long
@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_fuzzed_under_caps(path):
    code = f"{CAPS}; import runpy, sys, pathlib; sys.path += sys.argv[1:2]; "
    code += "runpy.run_path(sys.argv[2])['fuzz'](pathlib.Path(sys.argv[3]))"
    done = subprocess.run([sys.executable, "-c", code, TESTS, __file__, path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-600:]
