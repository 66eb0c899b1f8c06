"""Every view shows an amount in its own metric's unit."""

import dataclasses
import re
from pathlib import Path

import pytest

import perfmodels
from support import save, series

SIZES = [1024 * 2**k for k in range(8)]
SECONDS = re.compile(r"\d ?[nµm]?s\b")


def memory(arch="cpu", factor=1024):
    return dataclasses.replace(series(arch, sizes=SIZES, time=lambda size: factor * size), metric="memory")


@pytest.fixture(autouse=True)
def stored(store):
    save(memory(), label="before")
    save(memory(), memory("cuda0", 2048))
    save(memory(), host="there")


@pytest.mark.parametrize(
    "command",
    ["display k", "predict k 4096", "compare k", "compare k --baseline before", "compare k --hosts"],
)
@pytest.mark.parametrize("format", ["text", "markdown"])
def test_memory_is_shown_in_bytes(cli, command, format):
    shown = cli(*command.split(), "--format", format).stdout
    assert "MiB" in shown
    assert not SECONDS.search(shown)


@pytest.mark.parametrize("command", ["plot k -o k.svg", "compare k -o k.svg", "report k -o k.html"])
def test_memory_is_drawn_in_bytes(cli, command):
    cli(*command.split())
    labels = re.findall(r">([^<>]+)</text>", Path(command.split()[-1]).read_text())
    assert any("MiB" in label for label in labels)
    assert not any(map(SECONDS.search, labels))


@pytest.mark.parametrize("target", ["csv", "extrap"])
def test_memory_comes_back_from_an_export_as_memory(cli, target):
    cli("export", "k", "--arch", "cpu", "--to", target, "-o", "exported")
    (history,) = perfmodels.import_files("exported", dry_run=True).histories
    assert (history["cpu"].metric, history["cpu"].times[0]) == ("memory", 2**20)


def test_starpu_is_not_given_bytes_for_microseconds(cli):
    assert "only time or energy" in cli("export", "k", "--to", "starpu", "-o", "sampling", code=1).stderr
