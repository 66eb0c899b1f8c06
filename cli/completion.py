"""What the shell offers for an argument."""

import contextlib
import os
import shlex
import warnings

import click
from click.shell_completion import CompletionItem

from perfmodels.cli.options import store_path
from perfmodels.errors import PerfModelError


def _offer(names: list[str], typed: str) -> list[CompletionItem]:
    if not (found := [name for name in names if name.startswith(typed) and name.isprintable()]):
        return [CompletionItem(typed, type="file")]
    # The other shells quote what they insert.
    in_bash = any(name.endswith("_COMPLETE") and value == "bash_complete" for name, value in os.environ.items())
    return [CompletionItem(shlex.quote(name) if in_bash else name) for name in found]


def symbols(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    from perfmodels.catalog.inventory import symbols_in

    given, names = context.params, []
    with contextlib.suppress(PerfModelError, click.UsageError), warnings.catch_warnings(action="ignore"):
        names = symbols_in(store_path(given.get("store"), bool(given.get("samples"))), given.get("host"))
    return _offer(names, typed)


def kernels(_context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    from perfmodels.calibration.kernels import catalogue

    return _offer([row["kernel"] for row in catalogue()], typed)
