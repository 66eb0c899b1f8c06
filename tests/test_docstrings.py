"""`help()` is enough to use a public function, and the examples in all docstrings are true."""

import doctest
import importlib
import inspect

import pytest

import perfmodels
import perfmodels.calibration
from support import ROOT

PUBLIC = [getattr(package, name) for package in (perfmodels, perfmodels.calibration) for name in package.__all__]
FUNCTIONS = [public for public in PUBLIC if inspect.isfunction(public)]


def modules_with_examples():
    for folder, package in [("perfmodels", []), ("calibration", ["perfmodels"]), ("cli", ["perfmodels"])]:
        for path in sorted((ROOT / folder).rglob("*.py")):
            if ">>> " in path.read_text(encoding="utf-8"):
                parts = [*package, *path.relative_to(ROOT).with_suffix("").parts]
                yield ".".join(parts).removesuffix(".__init__")


@pytest.mark.parametrize("name", dict.fromkeys(modules_with_examples()))
def test_the_examples_give_what_they_show(name):
    assert doctest.testmod(importlib.import_module(name), optionflags=doctest.ELLIPSIS).failed == 0


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_a_public_function_describes_each_argument_and_its_result_and_has_an_example(function):
    text = inspect.getdoc(function)
    parameters = inspect.signature(function).parameters.values()
    named = [parameter.name for parameter in parameters if parameter.kind is not parameter.VAR_KEYWORD]
    described = {name.strip(" *") for line in text.splitlines() for name in line.partition(":")[0].split(",")}
    assert [name for name in [*named, "Returns", "Example"] if name not in described] == []
