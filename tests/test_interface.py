"""The released interface: nothing in `interface.txt` may go or change. New lines may come."""

import re
from html.parser import HTMLParser

import click
import pytest
from click.shell_completion import ShellComplete

import perfmodels
import perfmodels.calibration
from perfmodels.cli.main import main
from public_interface import interface
from support import TESTS, save, series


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
def test_help_is_ascii_and_opens_with_examples(cli, name):
    text = cli(*filter(None, [name]), "--help").stdout
    examples = text.split("\n\n")[1].removeprefix("Examples:\n").splitlines()
    assert text.isascii()
    assert len(examples) in (2, 3)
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
