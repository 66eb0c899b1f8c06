"""perfmodel"""

import click

from perfmodels.cli.base import SETTINGS
from perfmodels.cli.bisect import bisect
from perfmodels.cli.calibrate import calibrate
from perfmodels.cli.compare import compare
from perfmodels.cli.display import display
from perfmodels.cli.explain import explain
from perfmodels.cli.export import export
from perfmodels.cli.help import write_examples
from perfmodels.cli.importing import import_
from perfmodels.cli.plot import plot
from perfmodels.cli.predict import predict
from perfmodels.cli.remove import remove
from perfmodels.cli.report import report
from perfmodels.cli.runs import runs
from perfmodels.cli.trend import trend
from perfmodels.common.version import __version__

_EXAMPLES = ["perfmodel calibrate gemm", "perfmodel predict gemm 4096", "perfmodel display --list"]


class _Group(click.Group):
    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples(formatter, _EXAMPLES)
        super().format_help_text(ctx, formatter)


@click.group(
    cls=_Group,
    commands=[
        bisect,
        calibrate,
        compare,
        display,
        explain,
        export,
        import_,
        plot,
        predict,
        remove,
        report,
        runs,
        trend,
    ],
    context_settings=SETTINGS,
)
@click.version_option(__version__, message="perfmodels %(version)s")
def main() -> None:
    """Time kernels, model them, and predict how long they take. Each command is also perfmodel-COMMAND."""
