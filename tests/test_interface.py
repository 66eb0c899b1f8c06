"""The released interface: nothing in `interface.txt` may go or change. New lines may come."""

import dataclasses
import inspect
import json
import re
import tempfile
from html.parser import HTMLParser
from pathlib import Path

import click
import pytest
from click.shell_completion import ShellComplete
from click.testing import CliRunner

import perfmodels
import perfmodels.calibration
from perfmodels.calibration.definition import KernelOptions
from perfmodels.cli.main import main
from perfmodels.comparison import change, fleet, gate, ranking
from perfmodels.fitting.explain import Growth, Kinds, Regime
from perfmodels.fitting.sized import BetterSize
from perfmodels.fitting.terms import Term
from perfmodels.history import RunInfo
from perfmodels.importing.api import LeftOut
from support import TESTS, save, series

# What the package's own modules need of these classes, and the manual does not promise.
INTERNAL = {
    "Entry": "extra from_samples packed packed_conditions",
    "Estimate": "sign",
    "History": "name_of",
    "Kernel": "access flops function memory moved_bytes mutates prepare setup timer traits",
    "Predictor": "held_out measured other_kind",
    "Ranking": "along contenders",
    "RunInfo": "extra sequence",
    "Series": "axes axis_key axis_name curve extra host_states is_cost is_curve key outdated planned speed "
    "usable varying",
    "TermModel": "swinging within",
}
# What results are made of. Their fields are also the JSON's keys.
PARTS = [
    *(ranking.Row, ranking.Timing, ranking.Span, ranking.Crossover, fleet.Group, fleet.Member, gate.Skipped),
    *(change.Change, change.Estimate, change.BandChange, change.PointChange, change.Shift),
    *(Growth, Regime, Kinds, BetterSize, Term, RunInfo, LeftOut),
]


def arguments(function):
    plain = [
        p.replace(annotation=p.empty, default=p.default if p.default is p.empty else ...)
        for p in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(plain)).replace("Ellipsis", "...")


def members(path, kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    if kind is perfmodels.TermModel:
        fields = vars(perfmodels.fit_terms({"m": [1, 2, 4, 8]}, [1, 2, 4, 8], "m"))
    yield path
    for member in sorted({*fields, *vars(kind)}):
        if not member.startswith("_") and member not in INTERNAL.get(kind.__name__, "").split():
            function = vars(kind).get(member)
            yield f"{path}.{member}{arguments(function) if inspect.isfunction(function) else ''}"


def json_keys():
    """Every key of every command's JSON, but for those of mappings that hold the user's or the machine's own names."""

    def keys(path, value):
        for item in value if isinstance(value, list) else ():
            yield from keys(f"{path}[]", item)
        for key, item in value.items() if isinstance(value, dict) else ():
            yield f"{path}.{key}"
            if isinstance(item, list) or key not in (
                "device",
                "machine",
                "versions",
                "settings",
                "counters",
                "params",
                "files",
                "workers",
                "held",
            ):
                yield from keys(f"{path}.{key}", item)

    with tempfile.TemporaryDirectory() as folder:
        for host in ("other", "here", "here"):
            save(series(), series("cuda0", lambda n: 1e-4), host=host, store=folder)
        Path(table := f"{folder}/.t.csv").write_text("n,ms\n1,1\n2,oom\n4,3\n")
        profile = TESTS / "fixtures/imports/kokkos/two-lines.txt"
        for words in (
            *("display k", "display --list", "predict k 100", "predict k --within 1ms", "runs k", "calibrate --list"),
            *("compare k", "compare k --baseline previous", "compare k --hosts", "import {0}", "display {1} --profile"),
        ):
            given = [word.format(table, profile) for word in words.split()]
            done = CliRunner().invoke(
                main, [*given, "--store", folder, "--format", "json"], env={"PERFMODELS_HOST": "here"}
            )
            yield from dict.fromkeys(keys(re.sub(r" \{\d\}", "", words) + ": ", json.loads(done.stdout)))


def interface():
    for module in (perfmodels, perfmodels.calibration):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if not inspect.isclass(value):
                yield path + arguments(value)
            elif issubclass(value, BaseException):
                yield f"{path}({', '.join(base.__name__ for base in value.__bases__)})"
            else:
                yield from members(path, value)
    for part in PARTS:
        yield from members(part.__name__, part)
    yield "perfmodels.calibration.Recorder" + arguments(perfmodels.calibration.Recorder)
    yield from (f"@kernel({name}=...)" for name in KernelOptions.__annotations__)
    for name, command in main.commands.items():
        for option in command.params:
            if isinstance(option, click.Option):
                choices = "|".join(getattr(option.type, "choices", ())) or "VALUE" * (not option.is_flag)
                yield f"perfmodel {name} {' '.join(option.opts)} {choices}".strip()
    yield from json_keys()


def test_the_interface_is_the_pinned_one():
    assert list(interface()) == (TESTS / "interface.txt").read_text().splitlines()


def test_an_option_has_one_form_in_every_command():
    forms, long_names = {}, {}
    for name, command in main.commands.items():
        for option in (option for option in command.params if isinstance(option, click.Option)):
            forms.setdefault(option.opts[-1], {})[name] = option.is_flag, frozenset(option.opts)
            if "StarPU's" not in (option.help or ""):
                long_names.setdefault(option.opts[0], set()).add(option.opts[-1])
    assert [flag for flag, found in forms.items() if len(set(found.values())) > 1 and flag.startswith("--")] == []
    assert [flag for flag, names in long_names.items() if len(names) > 1] == []


@pytest.mark.parametrize("name", [None, *main.commands])
def test_help_is_ascii_and_ends_with_examples(cli, name):
    text = cli(*filter(None, [name]), "--help").stdout
    examples = text.rpartition("Examples:\n")[2].splitlines()
    assert text.isascii()
    assert len(examples) >= 2
    assert all(re.search(rf"perfmodel[- ]{name or ''}", line) for line in examples)


def completions(*words):
    return [item.value for item in ShellComplete(main, {}, "perfmodel", "_X").get_completions([*words[:-1]], words[-1])]


@pytest.mark.parametrize("command", ["display", "predict", "plot", "compare", "export", "report", "runs", "remove"])
def test_completion_offers_symbols(command):
    for symbol in ("solve", "sort", "other"):
        save(symbol=symbol)
    assert completions(command, "so") == ["solve", "sort"]


def test_completion_follows_the_options():
    assert completions("display", "--samples", "gemm") == completions("calibrate", "gemm") == ["gemm", "gemm_mnk"]


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_results_show_as_tables_and_plots_in_a_notebook():
    name = "<script>$x$"
    for host in ("other", "here", "here"):
        save(series(), series("cuda0", lambda n: 1e-4), symbol=name, host=host)
    history = perfmodels.load(name)
    compared = [perfmodels.compare(name, **options) for options in ({}, {"baseline": "previous"}, {"hosts": True})]
    for result in (history, history["cpu"], *compared):
        shown = Tags(result._repr_html_())
        assert ({"img", "table"} <= shown.tags, "script" in shown.tags, name in shown.text) == (True, False, True)
    assert "size^2" in Tags(history["cpu"].fit()._repr_html_()).text
    imported = perfmodels.import_files(TESTS / "fixtures/imports/kokkos/two-lines.txt")
    assert "relax<a, b> [1.5]" in Tags(imported._repr_html_()).text
