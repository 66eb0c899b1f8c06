"""perfmodel"""

import click

from perfmodels.cli.base import SETTINGS
from perfmodels.cli.bisect import bisect
from perfmodels.cli.calibrate import calibrate
from perfmodels.cli.compare import compare
from perfmodels.cli.display import display
from perfmodels.cli.export import export
from perfmodels.cli.importing import import_
from perfmodels.cli.plot import plot
from perfmodels.cli.predict import predict
from perfmodels.cli.remove import remove
from perfmodels.cli.report import report
from perfmodels.cli.runs import runs
from perfmodels.cli.trend import trend
from perfmodels.common.version import __version__


@click.group(
    commands=[bisect, calibrate, compare, display, export, import_, plot, predict, remove, report, runs, trend],
    context_settings=SETTINGS,
    epilog="\b\nExamples:\n  perfmodel calibrate gemm\n  perfmodel predict gemm 4096\n  perfmodel display --list",
)
@click.version_option(__version__, message="perfmodels %(version)s")
def main() -> None:
    """Time kernels, model them, and predict how long they take. Each command is also perfmodel-COMMAND."""
