"""perfmodel-export"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from perfmodels.cli import completion
from perfmodels.cli.base import command, show, tell
from perfmodels.cli.options import refuse, selects, text_option
from perfmodels.common.files import write_output
from perfmodels.common.text import listed, printable
from perfmodels.errors import PerfModelError

if TYPE_CHECKING:
    from perfmodels.catalog.selection import Selection
    from perfmodels.exporting.api import Export

_ENDINGS = {".csv": "csv", ".jsonl": "extrap"}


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
    from perfmodels.exporting.api import Export

    target = target or _ENDINGS.get(Path(output or "").suffix.lower())
    if target is None:
        raise click.UsageError("Name the format with --to starpu, csv, extrap or rec.")
    exporting = Export(symbols, selection, rename=rename, force=force, on_skip=lambda why: tell(f"Error: {why}"))
    path = Path(output).expanduser() if output and output != "-" else None
    if target != "starpu":
        refuse(["starpu_release"], "goes with --to starpu")

    if target == "starpu":
        _to_starpu(exporting, path, starpu_release)
    elif target == "rec":
        _records(exporting.as_records(path), path)
    elif target == "csv":
        _table(exporting.as_csv(path), path)
    elif path and (str(output).endswith("/") or path.is_dir()):
        for file in exporting.to_extrap_folder(path):
            show(printable(str(file)))
    else:
        _table(exporting.as_extrap(path), path)
    if exporting.skipped:
        raise PerfModelError(f"Not exported: {listed(exporting.skipped)}. The others were.")


def _to_starpu(exporting: "Export", folder: Path | None, release: str) -> None:
    if folder is None:
        raise click.UsageError("Name the sampling folder with -o. 'perfmodel-display -d' shows where StarPU's is.")
    for path, backup in exporting.to_starpu(folder, release, on_wait=tell):
        show(printable(str(path)))
        if backup:
            tell(f"The file that it replaces is kept as {backup}")


def _records(text: str, path: Path | None) -> None:
    if path is None:
        show(text)
    else:
        write_output(path, f"{text}\n".encode())
        tell(f"Wrote {path}")


def _table(content: bytes, path: Path | None) -> None:
    if path is None:
        show(content)
    elif content:
        write_output(path, content)
        tell(f"Wrote {path}, with times in seconds.")
