"""The answer comes first, and a warning only where it changes it."""

import shlex
from pathlib import Path

import pytest

from perfmodels.common.notes import Note
from repositories import stating
from support import SIZES, save, series

FLOOR = Note("near-floor", "It is near the floor.", "Use larger sizes.", points=[{"size": SIZES[0]}])


def noisy(spread):
    return Note("noisy", f"It scatters by {spread}.", "Raise --budget.", points=[{"size": SIZES[-1]}], spread=spread)


def test_a_calibration_ends_in_twenty_lines_with_a_command_that_works(cli):
    Path("k.py").write_text(stating("1e-9 * n**2"))
    result = cli("calibrate", "k.py", "--sizes", "10..5000", "--budget", "1", "--store", "a b", "-q")
    lines = result.output.splitlines()
    assert len(lines) <= 20
    assert "grows like n^2." in lines[3]
    assert "alpha" not in result.output
    (command,) = [line.removeprefix("Next: perfmodel-") for line in lines if line.startswith("Next")]
    assert "100 ms" in cli(*shlex.split(command)).stdout


@pytest.mark.parametrize(("size", "shown"), [(SIZES[0], True), (1, True), (SIZES[-2], False)])
def test_a_warning_is_named_where_it_changes_the_answer(size, shown, cli):
    save(series(warnings=(FLOOR,)), series("cpu:2", warnings=(FLOOR,)))
    assert cli("predict", "k", size).stderr == (f"Warning: cpu, cpu:2: {FLOOR}\n" if shown else "")
    assert cli("predict", "k", size, "--verbose").stderr.count(FLOOR) == 1
    assert FLOOR in cli("predict", "k", size, "--format", "json").stdout


@pytest.mark.parametrize(("spread", "shown"), [(0.2, False), (0.8, True)])
def test_slight_noise_waits_behind_the_flag(spread, shown, cli):
    save(series(warnings=(noisy(spread),)))
    text = cli("display", "k").stdout
    assert ("It scatters" in text, "1 minor warning" in text) == (shown, not shown)
    assert "It scatters" in cli("display", "k", "-v").stdout


def test_advice_is_given_once(cli):
    save(series(warnings=(noisy(0.8),)), series("cpu:2", warnings=(noisy(0.9),)))
    for text in (cli("display", "k").stdout, cli("predict", "k", SIZES[-1]).stderr):
        assert (text.count("It scatters"), text.count("Raise --budget")) == (2, 1)


def test_only_the_formula_that_fits_badly_is_said_to(cli):
    save(series(time=lambda n: 1e-9 * n**2 + 1e-4))
    linear, non_linear = cli("display", "k").stdout.split("Non-Linear")
    assert ("fits badly" in linear, "fits badly" in non_linear) == (True, False)


def test_the_list_has_a_line_for_each_symbol(cli):
    for host in "abcde":
        save(series("cuda0" if host == "e" else "cpu"), host=host)
    assert cli("display", "--list").stdout.splitlines()[2:] == ["k         5 hosts  cpu, cuda0"]
    assert len(cli("display", "--list", "--format", "csv").stdout.splitlines()) == 6


@pytest.mark.parametrize(("options", "title"), [([], "t from t.csv"), (["--host", "there"], "t on host there")])
def test_an_import_is_titled_by_its_source(options, title, cli):
    Path("t.csv").write_text("n,time_s\n1,2\n2,4\n")
    cli("import", "t.csv", *options)
    cli("plot", "t", "-o", "t.svg")
    assert title in Path("t.svg").read_text()
    assert title in cli("predict", "t", 3).stdout


def test_of_two_limits_the_stricter_holds(cli):
    save()
    assert "within 1.00 ms" in cli("predict", "k", "--within", "1ms", "--within", "1s").stdout
