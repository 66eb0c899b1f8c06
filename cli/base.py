"""What all commands share: errors without tracebacks, warnings on stderr, and exit codes."""

import codecs
import contextlib
import io
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TextIO

import click

from perfmodels.common.notes import note_of, warn_user
from perfmodels.common.text import printable
from perfmodels.common.version import __version__
from perfmodels.errors import DataError, PerfModelError, PerfModelWarning

INTERRUPTED = 130
SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 110}

_ASCII = {"µ": "u", "±": "+/-", "×": "x", "·": "*", "…": "...", "–": "-"}


def _spell_in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end]
    return "".join(_ASCII.get(c) or c.encode("ascii", "backslashreplace").decode() for c in text), error.end


codecs.register_error("perfmodels", _spell_in_ascii)


def lines(message: str) -> str:
    return "\n".join(map(printable, message.split("\n")))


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
    _write(sys.stderr, lines(message))


def _write(stream: TextIO, text: str | bytes) -> None:
    try:
        stream.buffer.write(text) if isinstance(text, bytes) else stream.write(text + "\n")
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        # A reader that has seen enough, as `head` does, changes neither what is stored nor a gate's exit code.
        if not isinstance(error, BrokenPipeError) and stream is sys.stdout:
            raise PerfModelError(f"The output cannot be written: {error.strerror}.") from None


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
        _let_rank_0_speak()
        raise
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
    if os.environ.get("OMPI_COMM_WORLD_RANK", "0") != "0":
        time.sleep(3)


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)  # for a command that starts itself again under a launcher
        with _ending_cleanly(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="perfmodels")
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


def command(*examples: str, name: str | None = None) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command whose help ends with these examples."""
    epilog = "\b\nExamples:\n" + "\n".join(f"  {example}" for example in examples)

    def decorate(function: Callable[..., None]) -> click.Command:
        versioned = click.version_option(__version__, message="perfmodels %(version)s")(function)
        return click.command(name, cls=Command, context_settings=SETTINGS, epilog=epilog)(versioned)

    return decorate
