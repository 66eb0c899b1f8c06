"""perfmodel-export"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from perfmodels.cli import completion
from perfmodels.cli.base import command, show, tell
from perfmodels.cli.options import launch_option, level_option, refuse, selects, text_option
from perfmodels.common.files import write_output
from perfmodels.common.text import listed, printable
from perfmodels.errors import PerfModelError

if TYPE_CHECKING:
    from perfmodels.catalog.selection import Selection
    from perfmodels.exporting.api import Export

_ENDINGS = {".csv": "csv", ".jsonl": "extrap", ".py": "python", ".h": "c", ".json": "json"}
_PREDICTORS = ("python", "c", "json")


@command(
    "perfmodel-export gemm --to python -o gemm_model.py",
    "perfmodel-export gemm --to starpu -o ~/.starpu/sampling",
    "perfmodel-export --to csv -o timings.csv",
    groups={
        "What to write": "--to --output --as --force",
        "For python, c and json": "--level --launch",
    },
)
@click.argument("symbols", metavar="[SYMBOL]...", nargs=-1, shell_complete=completion.symbols)
@click.option(
    "--to",
    "target",
    type=click.Choice(["starpu", "csv", "extrap", "rec", *_PREDICTORS]),
    help="The format to write. [default: by -o's ending]",
)
@text_option("-o", "--output", metavar="PATH", help="For starpu, a sampling folder. Else a file. [default: stdout]")
@text_option("--as", "rename", metavar="SYMBOL", help="Export under this name.")
@click.option("--force", is_flag=True, help="Replace a StarPU model, keeping a backup, or a file that was imported.")
@click.option(
    "--starpu-release", type=click.Choice(["1.3", "1.4"]), default="1.3", help="That must read it. [default: 1.3]"
)
@level_option
@launch_option
@selects
def export(
    symbols: tuple[str, ...],
    target: str | None,
    output: str | None,
    rename: str | None,
    force: bool,
    starpu_release: str,
    level: float,
    launch: bool | None,
    selection: "Selection",
) -> None:
    """Write each SYMBOL, or all of this host's, as StarPU models, CSV, Extra-P's JSON Lines or recdump's records.

    With --to python, c or json it writes the predictor of one SYMBOL, for use without perfmodels.
    Exporting a StarPU file repairs it, or upgrades an old version.
    """
    from perfmodels.exporting.api import Export

    target = _checked(target or _ENDINGS.get(Path(output or "").suffix.lower()))
    exporting = Export(symbols, selection, rename=rename, force=force, on_skip=lambda why: tell(f"Error: {why}"))
    path = Path(output).expanduser() if output and output != "-" else None
    if target in _PREDICTORS:
        _text(exporting.as_predictor(target, path, level, launch).removesuffix("\n"), path)
    elif target == "starpu":
        _to_starpu(exporting, path, starpu_release)
    elif target == "rec":
        _text(exporting.as_records(path), path)
    elif target == "csv":
        _table(exporting.as_csv(path), path, selection)
    elif path and (str(output).endswith("/") or path.is_dir()):
        for file in exporting.to_extrap_folder(path):
            show(printable(str(file)))
    else:
        _table(exporting.as_extrap(path), path, selection)
    if exporting.skipped:
        raise PerfModelError(f"Not exported: {listed(exporting.skipped)}. The others were.")


def _checked(target: str | None) -> str:
    if target is None:
        raise click.UsageError("Name the format with --to starpu, csv, extrap, rec, python, c or json.")
    if target != "starpu":
        refuse(["starpu_release"], "goes with --to starpu")
    if target not in _PREDICTORS:
        refuse(["level", "launch"], "goes with --to python, c or json")
    return target


def _to_starpu(exporting: "Export", folder: Path | None, release: str) -> None:
    if folder is None:
        raise click.UsageError("Name the sampling folder with -o. 'perfmodel-display -d' shows where StarPU's is.")
    for path, backup in exporting.to_starpu(folder, release, on_wait=tell):
        show(printable(str(path)))
        if backup:
            tell(f"The file that it replaces is kept as {backup}")


def _text(text: str, path: Path | None) -> None:
    if path is None:
        show(text)
    else:
        write_output(path, f"{text}\n".encode())
        tell(f"Wrote {path}")


def _table(content: bytes, path: Path | None, selection: "Selection") -> None:
    from perfmodels.measurements.metrics import metric_named

    if path is None:
        show(content)
    elif content:
        write_output(path, content)
        metric = metric_named(selection.metric or "time")
        tell(f"Wrote {path}, with the {metric.name} in {metric.unit_name}.")
