"""What all commands share: errors without tracebacks, warnings on stderr, and exit codes."""

import codecs
import io
import sys
import warnings
from collections.abc import Callable
from typing import Any

import click

import perfmodels
from perfmodels.errors import PerfModelError, PerfModelWarning
from perfmodels.text import printable

INTERRUPTED = 130
SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 110}

_ASCII = {"µ": "u", "±": "+/-", "×": "x", "·": "*"}


def _spell_in_ascii(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end]
    return "".join(_ASCII.get(c) or c.encode("ascii", "backslashreplace").decode() for c in text), error.end


codecs.register_error("perfmodels", _spell_in_ascii)


def lines(message: str) -> str:
    return "\n".join(map(printable, message.split("\n")))


def show(text: str) -> None:
    """Write a result. Unlike click.echo, it believes a terminal that says it takes only ASCII."""
    sys.stdout.write(text + "\n")
    sys.stdout.flush()


def tell(message: str) -> None:
    sys.stderr.write(lines(message) + "\n")
    sys.stderr.flush()


def warn(message: str) -> None:
    warnings.warn(message, PerfModelWarning, stacklevel=1)


class Command(click.Command):
    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="perfmodels")
        told: set[str] = set()

        def tell_once(message: Warning | str, *_: object, **__: object) -> None:
            if str(message) not in told:
                told.add(str(message))
                tell(f"Warning: {message}")

        with warnings.catch_warnings():
            warnings.simplefilter("always", PerfModelWarning)
            warnings.showwarning = tell_once
            try:
                return super().invoke(ctx)
            except PerfModelError as error:
                tell(f"Error: {error}")
                ctx.exit(1)
            except KeyboardInterrupt:
                tell("Interrupted.")
                ctx.exit(INTERRUPTED)


def command(*examples: str, name: str | None = None) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command whose help ends with these examples."""
    epilog = "\b\nExamples:\n" + "\n".join(f"  {example}" for example in examples)

    def decorate(function: Callable[..., None]) -> click.Command:
        versioned = click.version_option(perfmodels.__version__, message="perfmodels %(version)s")(function)
        return click.command(name, cls=Command, context_settings=SETTINGS, epilog=epilog)(versioned)

    return decorate
