"""Options that mean the same in every command."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from perfmodels.common.text import one_or_several, quoted
from perfmodels.common.units import parse_number, parse_percent, parse_size, parse_values, split_assignment
from perfmodels.errors import DataError


def parsed_by(
    parse: Callable[[Any], Any], together: bool = False
) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """A callback that reads an option's text, and reports what it cannot read as bad usage.

    Of a repeated option it reads each text, or all of them `together`.
    """

    def callback(_context: click.Context, _parameter: click.Parameter, value: Any) -> Any:
        try:
            if isinstance(value, tuple) and not together:
                return tuple(map(parse, value))
            return None if value is None else parse(value)
        except DataError as error:
            raise click.BadParameter(str(error)) from None

    return callback


def _not_empty(text: str) -> str:
    if not text:
        raise DataError("it is empty. If it came from a variable, that is not set.")
    return text


def text_option(*names: str, **settings: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(*names, callback=parsed_by(_not_empty), **settings)


store_option = text_option(
    "--store",
    metavar="FOLDER",
    help="A store or a StarPU sampling folder. [default: $PERFMODELS_STORE, or perfmodels/ in your data folder]",
)
host_option = text_option("--host", metavar="NAME", help="The machine. [default: $PERFMODELS_HOST, or this one]")
samples_option = click.option("--samples", is_flag=True, help="Read the bundled sample models instead of your store.")


def formats(*further: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    choice = click.Choice(["text", "json", "csv", "markdown", *further], case_sensitive=False)
    return click.option("--format", type=choice, default="text", help="JSON and CSV are in seconds. [default: text]")


format_option = formats()
terms_option = text_option(
    "--terms", metavar="SUM", help="Fit these terms, as 'm*n + n*log(n)', from now on. 'auto' chooses them again."
)
MODELS = click.Choice(["best", "power", "offset_power", "stored"])


baseline_option = text_option(
    "--baseline", metavar="LABEL|previous|PATH", help="Compare with a revision, or a store, run file or StarPU folder."
)
verbose_option = click.option(
    "-v", "--verbose", is_flag=True, help="Show everything, also the warnings that do not change the answer."
)
transfers_option = click.option(
    "--with-transfers", is_flag=True, help="Add the time to move the data to a GPU and back."
)
quiet_option = click.option("-q", "--quiet", is_flag=True, help="Show no progress.")


def picture_path(text: str) -> Path:
    if Path(text).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise DataError(f"{quoted(text)} must end in .png, .svg or .pdf.")
    return Path(text).expanduser()


def held_value(text: str) -> tuple[str, float]:
    name, value = split_assignment(text)
    return name, parse_number(value)


def held_values(text: str) -> tuple[str, list[float]]:
    name, values = split_assignment(text)
    return name, parse_values(values)


def typed(*names: str) -> list[str]:
    """The flags, of the options with these names, that are on the command line."""
    context = click.get_current_context()
    return [
        option.opts[-1]
        for option in context.command.params
        if option.name in names and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE
    ]


def refuse(names: Iterable[str], because: str) -> None:
    """An option that would have no effect is a mistake, and not something to pass over."""
    if flags := typed(*names):
        raise click.UsageError(f"{flags[0]} {because}.")


def parse_probability(text: str) -> float:
    try:
        return parse_percent(text)
    except DataError:
        raise DataError(f"{quoted(text)} is not a level between 0 and 1. Write 0.9 or 90%.") from None


level_option = click.option(
    "--level", metavar="P", default="0.9", callback=parsed_by(parse_probability), help="Of the interval. [default: 0.9]"
)


def store_path(store: str | None, samples: bool) -> str | None:
    if not samples:
        return store
    if store is not None:
        raise click.UsageError("--samples and --store each name a store. Give only one.")
    from perfmodels.sample_models import PATH

    return str(PATH)


def known_metric(name: str) -> str:
    from perfmodels.measurements.metrics import require_metric

    return require_metric(name)


metric_option = click.option(
    "--metric", metavar="time|memory|energy", callback=parsed_by(known_metric), help="What to show. [default: time]"
)


def selects(function: Callable[..., None], several_revisions: bool = False) -> Callable[..., None]:
    """Add the options that choose timings, and pass them on as one `selection`.

    With `several_revisions`, --revision may be repeated, and the command also gets them all as `revisions`.
    """

    @text_option(
        "-a", "--arch", multiple=True, metavar="A", help="Only this architecture: cpu, cpu:8, cuda0, cuda. Repeatable."
    )
    @text_option(
        "--variant", multiple=True, metavar="WORD", help="Only this variant: float32, cold, an implementation."
    )
    @text_option(
        "--revision", multiple=True, metavar="ID|LABEL|previous", help="An older revision. [default: the newest]"
    )
    @click.option("-e", "--energy", is_flag=True, help="The StarPU model holds joules, not microseconds.")
    @click.option("--salvage", is_flag=True, help="Read the complete entries of a truncated StarPU file.")
    @metric_option
    @host_option
    @store_option
    @samples_option
    @functools.wraps(function)
    def with_selection(
        arch: tuple[str, ...],
        variant: tuple[str, ...],
        revision: tuple[str, ...],
        host: str | None,
        store: str | None,
        samples: bool,
        energy: bool,
        salvage: bool,
        metric: str | None,
        **rest: Any,
    ) -> None:
        from perfmodels.catalog.selection import Selection

        archs = one_or_several(arch, commas=True)
        if several_revisions:
            rest["revisions"] = tuple(dict.fromkeys(revision))
        elif len(set(revision)) > 1:
            raise click.UsageError("--revision is given twice. To compare two, use --revision NEW --baseline OLD.")
        function(
            selection=Selection(
                store_path(store, samples), host, min(revision, default=None), archs, variant, energy, salvage, metric
            ),
            **rest,
        )

    return with_selection


launch_option = click.option(
    "--launch/--no-launch",
    default=None,
    help="Add the launch to a GPU's time, as its caller waits for it. [default: beside a CPU]",
)
weak_option = click.option("--weak", is_flag=True, help="For speed-up and efficiency: the work grew with the workers.")


to_option = click.option("--to", metavar="SIZE", callback=parsed_by(parse_size), help="Go on to this size, as 20M.")
