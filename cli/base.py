"""What all commands share: errors without tracebacks, warnings on stderr, and exit codes."""

import atexit
import contextlib
import gc
import io
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TextIO

import click

from perfmodels.cli.help import Groups, write_examples, write_options
from perfmodels.common.notes import note_of, warn_user
from perfmodels.common.text import printable
from perfmodels.common.version import __version__
from perfmodels.errors import ArgumentError, DataError, PerfModelError, PerfModelWarning

INTERRUPTED = 130
SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 110}

# The symbols that our own output has. Any other character that a terminal lacks is written as its escape.
_IN_ASCII = {"µ": "u", "±": "+/-", "×": "x", "·": "*", "…": "...", "–": "-"}
_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # more than the imports make
_RANK_0_HEAD_START = 3  # seconds


def show(text: str | bytes) -> None:
    """Write a result. Unlike click.echo, it believes a terminal that says it takes only ASCII."""
    _write(sys.stdout, text)


def show_result(result: object, format: str) -> None:
    """Write a result on stdout, and on stderr what its format has no room for."""
    from perfmodels.views.emit import asides, emit

    text = emit(result, format)
    warnings_aside, conclusion = asides(result, format)
    show(text)
    for note in warnings_aside:
        warn_user(note)
    if conclusion:
        tell(conclusion)


def tell(message: str) -> None:
    """Write a message on stderr, with any control characters in it spelled out."""
    _write(sys.stderr, "\n".join(map(printable, message.split("\n"))))


def _write(stream: TextIO, text: str | bytes) -> None:
    try:
        if isinstance(text, bytes):
            stream.buffer.write(text)
        else:
            stream.write(_spelled_for(stream, text) + "\n")
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # A reader that has seen enough, as `head` does, changes neither what is stored nor a gate's exit code.
        if not isinstance(error, BrokenPipeError) and stream is sys.stdout:
            raise PerfModelError(f"The output cannot be written: {error.strerror}.") from None


def _spelled_for(stream: TextIO, text: str) -> str:
    for symbol, spelling in _IN_ASCII.items():
        if not symbol.encode(stream.encoding or "utf-8", "ignore"):
            text = text.replace(symbol, spelling)
    return text


@contextlib.contextmanager
def bad_usage() -> Iterator[None]:
    """For checks of the options alone, so that what they find exits with 2."""
    try:
        yield
    except DataError as error:
        raise click.UsageError(str(error)) from None


@contextlib.contextmanager
def _ending_cleanly(ctx: click.Context) -> Iterator[None]:
    try:
        yield
    except click.UsageError:
        _leave_usage_to_rank_0(ctx)
        raise
    except ArgumentError as error:
        _leave_usage_to_rank_0(ctx)
        raise click.UsageError(str(error), ctx) from None
    except PerfModelError as error:
        _let_rank_0_speak()
        tell(f"Error: {error}")
        ctx.exit(1)
    except MemoryError:
        tell("Error: There is not enough memory for this. Split the input, or select less of it.")
        ctx.exit(1)
    except KeyboardInterrupt:
        tell("Interrupted.")
        ctx.exit(INTERRUPTED)


def _let_rank_0_speak() -> None:
    """A mistake that every rank finds is then told once, as mpirun ends the others when rank 0 exits."""
    if any(os.environ.get(name, "0") != "0" for name in ("OMPI_COMM_WORLD_RANK", "PMI_RANK")):
        time.sleep(_RANK_0_HEAD_START)


def _leave_usage_to_rank_0(ctx: click.Context) -> None:
    """All ranks of a calibration have one command line, and most launchers would show the error of each."""
    _let_rank_0_speak()
    if ctx.command.name == "calibrate":
        from perfmodels.calibration.cluster.launch import own_rank

        if own_rank() > 0:
            ctx.exit(click.UsageError.exit_code)


def _start_quickly() -> None:
    """For a command whose fits are small, and which runs no kernel."""
    if "numpy" not in sys.modules:  # else the process is someone else's program
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting a pool takes longer than it could save
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)  # the last collection would walk every module for nothing


class Command(click.Command):
    """Prints each warning once, and ends with a message and an exit code where the library raises."""

    def __init__(self, *args: Any, examples: Sequence[str], groups: Groups, quick: bool, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.examples, self.groups, self.quick = examples, groups, quick

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_examples(formatter, self.examples)
        super().format_help_text(ctx, formatter)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        write_options(formatter, ctx, self.groups)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if self.quick:
            _start_quickly()
        ctx.meta["arguments"] = list(args)  # for a command that starts itself again under a launcher
        with _ending_cleanly(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                # Windows gives a file or a pipe its old code page, which no reader of Markdown or CSV expects.
                is_legacy = sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ
                stream.reconfigure(encoding="utf-8" if is_legacy else None, errors="backslashreplace")
        told: set[str] = set()

        def tell_once(message: Warning | str, *_: object, **__: object) -> None:
            note = note_of(message)
            if note not in told:
                told.add(note)
                tell(f"Warning: {note}")

        with warnings.catch_warnings():
            warnings.simplefilter("always", PerfModelWarning)
            warnings.showwarning = tell_once
            with _ending_cleanly(ctx):
                return super().invoke(ctx)


def command(
    *examples: str, name: str | None = None, groups: Groups | None = None, quick: bool = False
) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command whose help opens with these examples, and has its options in these groups.

    One that is `quick` only reads a model or two, so that starting up is most of its time.
    """

    def decorate(function: Callable[..., None]) -> click.Command:
        versioned = click.version_option(__version__, message="perfmodels %(version)s")(function)
        settings = {"context_settings": SETTINGS, "examples": examples, "groups": groups or {}, "quick": quick}
        return click.command(name, cls=Command, **settings)(versioned)

    return decorate
