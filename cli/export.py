"""perfmodel-export"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from perfmodels.cli import completion, starpu_tools
from perfmodels.cli.base import command, show, tell
from perfmodels.cli.options import check_not_input, refuse, selects, text_option
from perfmodels.common.text import listed, printable, quoted
from perfmodels.errors import NotFoundError, PerfModelError, warn_user

if TYPE_CHECKING:
    from perfmodels.catalog.selection import Selection

_ENDINGS = {".csv": "csv", ".jsonl": "extrap"}

Guard = Callable[[str], contextlib.AbstractContextManager[None]]


@command(
    "perfmodel-export gemm --to starpu -o ~/.starpu/sampling",
    "perfmodel-export old/chol_model_11.mirage --to starpu -o sampling --force",
    "perfmodel-export --to csv -o timings.csv",
    "perfmodel-export gemm fft --to extrap -o timings.jsonl",
)
@click.argument("symbols", metavar="[SYMBOL]...", nargs=-1, shell_complete=completion.symbols)
@click.option(
    "--to",
    "target",
    type=click.Choice(["starpu", "csv", "extrap", "rec"]),
    help="The format to write. [default: csv or extrap, by -o's ending]",
)
@text_option("-o", "--output", metavar="PATH", help="For starpu, a sampling folder. Else a file. [default: stdout]")
@text_option("--as", "rename", metavar="SYMBOL", help="Export under this name.")
@click.option("--force", is_flag=True, help="Replace a StarPU model, keeping a backup, or a file that was imported.")
@click.option(
    "--starpu-release", type=click.Choice(["1.3", "1.4"]), default="1.3", help="That must read it. [default: 1.3]"
)
@selects
def export(
    symbols: tuple[str, ...],
    target: str | None,
    output: str | None,
    rename: str | None,
    force: bool,
    starpu_release: str,
    selection: "Selection",
) -> None:
    """Write each SYMBOL, or all of this host's, as StarPU models, CSV, Extra-P's JSON Lines or recdump's records.

    Exporting a StarPU file repairs it, or upgrades an old version.
    """
    target = target or _ENDINGS.get(Path(output or "").suffix.lower())
    if target is None:
        raise click.UsageError("Name the format with --to starpu, csv, extrap or rec.")
    if rename and len(symbols) != 1:
        raise click.UsageError("--as takes exactly one SYMBOL.")
    path = None if output in (None, "-") else Path(str(output)).expanduser()
    if target != "starpu":
        refuse(["starpu_release"], "goes with --to starpu")
    elif path is None:
        raise click.UsageError("Name the sampling folder with -o. 'perfmodel-display -d' shows where StarPU's is.")
    names = list(dict.fromkeys(symbols)) or _everything(selection, target)
    skipped: list[str] = []

    @contextlib.contextmanager
    def guard(name: str) -> Iterator[None]:
        """A symbol that was named must work. Among all of a host's, a bad one must not hold back the rest."""
        try:
            yield
        except PerfModelError as error:
            if symbols:
                raise
            skipped.append(name)
            tell(f"Error: {error}")

    if target == "starpu" and path:
        _to_starpu(names, guard, selection, path, rename, force, starpu_release)
    elif target == "rec":
        _to_records(names, guard, selection, path, rename)
    else:
        _to_table(names, guard, selection, path, rename, target, bool(symbols), str(output).endswith("/"), force)
    if skipped:
        raise PerfModelError(f"Not exported: {listed(skipped)}. The others were.")


def _everything(selection: "Selection", target: str) -> list[str]:
    """The symbols of the host asked for, else of this one, else of the only one. For rec, StarPU's if it has any."""
    from perfmodels.catalog.inventory import models_in
    from perfmodels.catalog.loading import starpu_roots
    from perfmodels.starpu.folders import model_files, starpu_host

    files = model_files(starpu_roots(selection.store)[:1]) if target == "rec" else []
    theirs = [(str(file.path.absolute()), file.host) for file in files]
    for models in (theirs, models_in(selection.store, selection.host)):
        hosts = {host for _, host in models}
        wanted = {selection.host} if selection.host else hosts if len(hosts) == 1 else {starpu_host()}
        if names := [name for name, host in models if host in wanted]:
            return list(dict.fromkeys(names))
    raise NotFoundError("This host has no models there. 'perfmodel-display --list' shows them all; choose with --host.")


def _to_records(names: list[str], guard: Guard, selection: "Selection", path: Path | None, rename: str | None) -> None:
    from perfmodels.catalog.loading import find_starpu
    from perfmodels.common.files import write_output
    from perfmodels.starpu import printing

    lines = ["%rec: timing", ""]
    for name in names:
        with guard(name):
            found = find_starpu(name, selection.store, selection.host)
            check_not_input(path, [name, found and found.path])
            model, symbol, _ = starpu_tools.model_of(name, selection, first=False)
            lines += printing.records(model, rename or symbol, starpu_tools.combinations_on(model, selection.archs))
    if path is None:
        show("\n".join(lines))
    else:
        write_output(path, "\n".join([*lines, ""]).encode())
        tell(f"Wrote {path}")


def _to_table(
    names: list[str],
    guard: Guard,
    selection: "Selection",
    path: Path | None,
    rename: str | None,
    target: str,
    asked: bool,
    folder: bool,
    force: bool,
) -> None:
    from perfmodels.common.files import write_output
    from perfmodels.exporting import interchange
    from perfmodels.store.names import slug

    histories = []
    for name in names:
        with guard(name):
            history = selection.load(name)
            check_not_input(path, [name, history.path])
            if (
                path
                and path.is_file()
                and not force
                and any(run.extra.get("file") == path.name for run in history.runs)
            ):
                raise click.UsageError(
                    f"{path.name} is what {quoted(name)} was imported from. Choose another -o, or add --force."
                )
            histories.append(dataclasses.replace(history, symbol=rename or history.symbol))
    if target == "extrap" and path and (folder or path.is_dir()):
        groups = [group for group in interchange.by_points(histories) if group[0].series[0].axes]
        for number, group in enumerate(groups, 1):
            write_output(file := path / f"{number}-{slug(group[0].symbol)}.jsonl", interchange.as_extrap(group))
            show(printable(str(file)))
        return
    if target == "extrap" and not asked:
        sized = [history for history in histories if all(list(series.axes) == ["size"] for series in history.series)]
        if sized and len(sized) < len(histories):
            others = listed(history.symbol for history in histories if all(history is not one for one in sized))
            warn_user(
                f"Extra-P takes one set of parameters in a file, so only sized symbols are in it, and not: {others}."
            )
            histories = sized
    if histories:
        content = (interchange.as_csv if target == "csv" else interchange.as_extrap)(histories)
        if target == "extrap" and len(interchange.by_points(histories)) > 1:
            warn_user(
                "These series differ in their sizes, and Extra-P refuses that in one file. -o FOLDER/ writes several."
            )
        if path:
            write_output(path, content)
            tell(f"Wrote {path}, with times in seconds.")
        else:
            show(content)


def _to_starpu(
    names: list[str], guard: Guard, selection: "Selection", output: Path, rename: str | None, force: bool, release: str
) -> None:
    from perfmodels.exporting import starpu_folder as exporting
    from perfmodels.starpu import folders

    root = folders.root_to_write(output)
    files: dict[Path, bytes] = {}
    # Everything is built and checked before anything is written.
    for name in names:
        own = {}
        with guard(name):
            own = exporting.files_for(selection.load(name), root, rename, release, warn_user)
        for path, content in own.items():
            if files.setdefault(path, content) != content:
                raise PerfModelError(f"Two of these would both be {path}. Export them one at a time, with --as.")
    for path, backup in exporting.install_all(root, files, force, tell):
        show(printable(str(path)))
        if backup:
            tell(f"The file that it replaces is kept as {backup}")
