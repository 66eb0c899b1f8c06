"""What release 983cb32 offered still works, and what it stored opens whole."""

import importlib
import json
import re

import pytest

import perfmodels
from public_interface import interface
from support import TESTS

STORE = TESTS / "fixtures/store-release"
RUN_FILES = sorted(STORE.glob("*/*/*.json"))


def released(kind):
    return (TESTS / f"fixtures/release-{kind}.txt").read_text().splitlines()


def signature(line):
    """The name and the arguments of a line of the interface, and the choices of an option."""
    if match := re.fullmatch(r"([\w.]+)\((.*)\)", line):
        return match[1], match[2].split(", ")
    if match := re.fullmatch(r"(perfmodel .* )(\S+\|\S+)", line):
        return match[1], match[2].split("|")
    return line, []


def test_every_released_name_argument_flag_and_key_is_still_offered():
    offered = dict(map(signature, interface()))
    for name, then in map(signature, released("interface")):
        assert name in offered
        assert [argument for argument in offered[name] if argument in then] == then, name
        positional = then[: then.index("*")] if "*" in then else then
        if not name.startswith("perfmodel ") and "*" not in "".join(positional) and positional != [""]:
            assert offered[name][: len(positional)] == positional, name


@pytest.mark.parametrize("path", released("imports"))
def test_a_released_import_path_gives_the_public_object(path):
    module, name = path.split(":")
    found = getattr(importlib.import_module(module), name)
    for public in (perfmodels, importlib.import_module("perfmodels.calibration")):
        if name in public.__all__ and not module.startswith("perfmodels.cli"):
            assert found is getattr(public, name)


@pytest.mark.parametrize("path", RUN_FILES, ids=lambda path: path.name[-13:-5] + path.parts[-3][:8])
def test_a_released_run_opens_with_all_that_it_holds(path):
    stored, history = json.loads(path.read_text()), perfmodels.load(path)
    (run,) = history.runs
    for field in ("symbol", "host", "id", "revision", "date", "label", "versions", "machine", "counters", "settings"):
        assert getattr(run, field) == stored[field]
    for series, written in zip(history.series, stored["series"], strict=True):
        columns = written["entries"]
        assert (series.arch, series.device, list(series.warnings)) == (
            written["arch"],
            written["device"],
            written["warnings"],
        )
        for name in columns.keys() - {"params", "extra", "raw"}:
            assert [getattr(entry, name) for entry in series.entries] == columns[name]
        for name, values in columns["params"].items():
            assert [entry.params[name] for entry in series.entries] == values
        if columns["raw"]:
            assert [len(entry.raw) for entry in series.entries] == columns["samples"]


def test_the_released_store_keeps_its_revisions():
    sizes = [1000, 2000, 4000, 8000, 16000]
    assert len(RUN_FILES) == 8
    assert perfmodels.load("sort", store=STORE)["cpu"].sizes.tolist() == [*sizes, 32000]
    assert perfmodels.load("sort", store=STORE, revision="before")["cpu"].sizes.tolist() == sizes
