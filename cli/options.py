"""Options that mean the same in every command."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import click

from perfmodels.errors import DataError

if TYPE_CHECKING:
    from perfmodels.history import History


def parsed_by(parse: Callable[[str], Any]) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """A callback that reads an option's text, and reports what it cannot read as bad usage."""

    def callback(_context: click.Context, _parameter: click.Parameter, value: Any) -> Any:
        try:
            return tuple(map(parse, value)) if isinstance(value, tuple) else None if value is None else parse(value)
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
    "--terms", metavar="SUM", help="Fit these terms, as 'm*n*k + m*n', instead of choosing them."
)
MODELS = click.Choice(["best", "power", "offset_power", "stored"])


def store_path(store: str | None, samples: bool) -> str | None:
    if not samples:
        return store
    if store is not None:
        raise click.UsageError("--samples and --store each name a store. Give only one.")
    from perfmodels.sample_models import PATH

    return str(PATH)


@dataclass(frozen=True)
class Selection:
    """Which timings a command reads."""

    store: str | None
    host: str | None
    revision: str | None
    archs: tuple[str, ...]
    variants: tuple[str, ...]
    energy: bool
    salvage: bool

    def load(self, symbol: str, starpu_first: bool = False) -> "History":
        from perfmodels.loading import find_starpu, load

        # StarPU's -s means its own model, even where our store has one of that name.
        found = find_starpu(symbol, self.store, self.host, first=True) if starpu_first and not self.revision else None
        name = str(found.path.absolute()) if found and not found.is_bus else symbol
        history = load(
            name, store=self.store, host=self.host, revision=self.revision, energy=self.energy, salvage=self.salvage
        )
        return replace(history, symbol=found.symbol if found else history.symbol).select(self.archs, self.variants)


def selects(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options that choose timings, and pass them on as one `selection`."""

    @text_option(
        "-a", "--arch", multiple=True, metavar="A", help="Only this architecture: cpu, cpu:8, cuda0, cuda. Repeatable."
    )
    @text_option(
        "--variant", multiple=True, metavar="WORD", help="Only this variant: float32, cold, an implementation."
    )
    @text_option("--revision", metavar="ID|LABEL|previous", help="An older revision. [default: the newest]")
    @click.option("-e", "--energy", is_flag=True, help="The StarPU model holds joules, not microseconds.")
    @click.option("--salvage", is_flag=True, help="Read the complete entries of a truncated StarPU file.")
    @host_option
    @store_option
    @samples_option
    @functools.wraps(function)
    def with_selection(
        arch: tuple[str, ...],
        variant: tuple[str, ...],
        revision: str | None,
        host: str | None,
        store: str | None,
        samples: bool,
        energy: bool,
        salvage: bool,
        **rest: Any,
    ) -> None:
        archs = tuple(name for text in arch for name in text.split(","))
        function(
            selection=Selection(store_path(store, samples), host, revision, archs, variant, energy, salvage), **rest
        )

    return with_selection
