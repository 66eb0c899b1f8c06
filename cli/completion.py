"""What the shell offers for an argument."""

import contextlib
import os
import shlex

import click
from click.shell_completion import CompletionItem

from perfmodels.cli.options import store_path
from perfmodels.common.notes import ignore
from perfmodels.errors import PerfModelError


def _offer(names: list[str], typed: str) -> list[CompletionItem]:
    """The names that begin as typed, or if there are none, the shell's own choice of files."""
    found = [name for name in names if name.startswith(typed) and name.isprintable()]
    if not found:
        return [CompletionItem(typed, type="file")]
    # The other shells quote what they insert.
    in_bash = any(name.endswith("_COMPLETE") and value == "bash_complete" for name, value in os.environ.items())
    return [CompletionItem(shlex.quote(name) if in_bash else name) for name in found]


def symbols(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    """The symbols of the store and host that the command line names so far."""
    from perfmodels.catalog.catalog import Catalog

    given = context.params
    names = []
    with contextlib.suppress(PerfModelError, click.UsageError):  # an error would spoil the prompt
        store = store_path(given.get("store"), bool(given.get("samples")))
        names = Catalog(store, warn=ignore).symbols(given.get("host"))
    return _offer(names, typed)


def kernels(_context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    from perfmodels.calibration.kernels import catalogue

    return _offer([row["kernel"] for row in catalogue()], typed)
