"""The released interface: nothing in `interface.txt` may go or change. New lines may come."""

import dataclasses
import inspect
import re
from html.parser import HTMLParser

import click
import pytest
from click.shell_completion import ShellComplete

import perfmodels
import perfmodels.calibration
from perfmodels.cli.main import main
from support import TESTS, save, series

# What the package's own modules need of these classes, and the manual does not promise.
INTERNAL = {
    "Entry": "from_samples packed",
    "History": "name_of",
    "Kernel": "access flops function memory moved_bytes mutates prepare setup timer traits",
    "Predictor": "held_out measured",
    "Ranking": "along contenders",
    "Series": "axes axis_key axis_name curve is_cost is_curve key outdated planned usable varying",
    "TermModel": "within",
}


def arguments(function):
    plain = [
        p.replace(annotation=p.empty, default=p.default if p.default is p.empty else ...)
        for p in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(plain)).replace("Ellipsis", "...")


def interface():
    for module in (perfmodels, perfmodels.calibration):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if not inspect.isclass(value):
                yield path + arguments(value)
            elif issubclass(value, BaseException):
                yield f"{path}({', '.join(base.__name__ for base in value.__bases__)})"
            else:
                fields = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
                for member in sorted({*fields, *vars(value)}):
                    if not member.startswith("_") and member not in INTERNAL.get(name, "").split():
                        function = vars(value).get(member)
                        yield f"{path}.{member}{arguments(function) if inspect.isfunction(function) else ''}"
    yield "perfmodels.calibration.Recorder" + arguments(perfmodels.calibration.Recorder)
    for name, command in main.commands.items():
        for option in command.params:
            if isinstance(option, click.Option):
                choices = "|".join(getattr(option.type, "choices", ())) or "VALUE" * (not option.is_flag)
                yield f"perfmodel {name} {' '.join(option.opts)} {choices}".strip()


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
