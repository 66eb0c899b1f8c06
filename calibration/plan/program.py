"""A program as a kernel."""

import dataclasses
import functools
import inspect
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from perfmodels.calibration.definition import Kernel, kernel
from perfmodels.calibration.devices.cpu import processor_time
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.common.text import quoted
from perfmodels.common.units import seconds_in
from perfmodels.errors import CalibrationError, DataError

_PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Za-z_]\w*)\}")
_SHELL_WORDS = {"|", "||", "&&", ";", "&", "<", ">", ">>", "2>", "2>&1"}
_TIME = re.compile(r"\s*([0-9.,]+(?:[eE][-+]?[0-9]+)?)\s*(.*)")
_UNIT_NEXT = re.compile(r"[ \t]*([^\W\d_]+)(?![\w/])")
_AMOUNT = r"(\d[\d.]*)[ \t]*([^\W\d_]+)"
_BETWEEN_PARTS = r"(?:[ \t,]|and)*"
_PART_AFTER = re.compile(rf"[ \t]*[^\W\d_]+{_BETWEEN_PARTS}{_AMOUNT}(?![\w/])")
_PART_BEFORE = re.compile(rf"{_AMOUNT}{_BETWEEN_PARTS}\Z")
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")
_BROKEN_PIPE = 141  # how a shell reports a program whose reader had read enough, as `head` does


@dataclass(frozen=True)
class Program:
    """A command line in which `{size}` and `{NAME}` stand for the size and the parameters."""

    command: str
    shell: bool = False
    time_from: str | None = None
    unit: str | None = None
    params: tuple[str, ...] = ()
    """The names that are filled in besides `size`; other braces, such as awk's, stay as they are."""
    cpu_clock: bool = False

    def __post_init__(self) -> None:
        words = self._words()
        if not self.shell:
            if odd := [word for word in shlex.split(self.command, posix=False) if word in _SHELL_WORDS]:
                raise DataError(f"The command has {odd[0]}, which only a shell understands. Add --shell.")
            if not _PLACEHOLDER.search(words[0]) and shutil.which(words[0]) is None:
                hint = "Add --shell to set variables." if "=" in words[0] else "One in this folder needs ./ in front."
                raise CalibrationError(f"The program {quoted(words[0])} is not found, or not executable. {hint}")
        if self.time_from is not None:
            try:
                re.compile(self.time_from)
            except re.error as error:
                raise DataError(f"--time-from is not a regular expression: {error}.") from None
        if self.unit is not None and (self.time_from is None or seconds_in(self.unit) is None):
            raise DataError("--unit goes with --time-from, and is one of s, ms, us and ns.")

    def _words(self) -> list[str]:
        try:
            words = shlex.split(self.command)
        except ValueError as error:
            raise DataError(f"The command cannot be split into words: {str(error).lower()}.") from None
        if not words:
            raise DataError("The command is empty. Write it as --command './solver -n {size}'.")
        return words

    def load(self) -> list[Kernel]:
        names = [name for name in dict.fromkeys(_PLACEHOLDER.findall(self.command)) if name in ("size", *self.params)]

        def run(**values: Any) -> float:
            return self.run(values)

        run.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in (*names, "arch")]
        )
        run.__name__ = self.command  # tells apart two commands of one program
        made = kernel(run, symbol=self._symbol(), timer="self", mutates=False)
        traits = dataclasses.replace(made.traits, self_timed=self.time_from is not None)
        return [dataclasses.replace(made, traits=traits)]

    def _symbol(self) -> str:
        """The program's name, or the script's where an interpreter runs one."""
        words = [Path(word) for word in self._words() if "=" not in word] or [Path("command")]
        interpreter = re.fullmatch(r"python[\d.]*|(ba|da|z)?sh|perl|ruby|node|julia|Rscript", words[0].name)
        scripts = [word for word in words[1:3] if interpreter and re.fullmatch(r"\w[\w-]*\.\w{1,3}", word.name)]
        return scripts[0].stem if scripts else words[0].name or "command"

    def run(self, values: dict[str, Any]) -> float:
        arch = values.pop("arch")

        def filled(text: str) -> str:
            return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), text)

        pipeline = self.shell and bool(_PIPE.search(self.command))
        if self.shell:
            command = [*(_shell_for_pipelines() if pipeline else ["/bin/sh"]), "-c", filled(self.command)]
        else:
            command = [filled(word) for word in self._words()]
        clock = processor_time if self.cpu_clock else time.perf_counter
        environment = dict(os.environ)
        if "threads" in values:
            environment |= {name: str(values["threads"]) for name in environment if name.endswith("_NUM_THREADS")}
        if arch.startswith("cuda"):
            visible, index = os.environ.get("CUDA_VISIBLE_DEVICES"), int(arch.removeprefix("cuda"))
            environment["CUDA_VISIBLE_DEVICES"] = visible.split(",")[index] if visible else str(index)
        # Files, since reading a pipe would be timed too, and a child left behind would keep it open.
        with tempfile.TemporaryFile() as output:
            start = clock()
            try:
                code = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment)
            except OSError as error:
                raise VisitFailed(f"the program cannot be started: {error.strerror}") from None
            seconds = clock() - start
            if pipeline and code > 0 and code != _BROKEN_PIPE:
                raise VisitFailed(
                    f"a program of the pipeline ended with exit code {code} "
                    "(if that is no failure, as when grep finds nothing, write { PROGRAM || true; })",
                    _tail(output, 2000),
                )
            if code and not (pipeline and code == _BROKEN_PIPE):
                ending = f"crashed: {signal.strsignal(-code)}" if code < 0 else f"ended with exit code {code}"
                raise VisitFailed(f"the program {ending}", _tail(output, 2000))
            return seconds if self.time_from is None else self.read_time(_tail(output, 64 << 20))

    def read_time(self, output: str) -> float:
        """The seconds that the output states. The unit is in the match, right after it, or given."""
        matches = list(re.finditer(self.time_from or "", output, re.MULTILINE))
        if len({match[0] for match in matches}) != 1:
            problem = f"matches {len(matches)} different times; make it match one" if matches else "does not match"
            raise VisitFailed(f"in the program's output, --time-from {problem}", output[-2000:])
        match = matches[0]
        group = "time" if "time" in match.re.groupindex else min(match.re.groups, 1)
        text = match[group] or ""
        # The whole of what is written there must be one number and at most a unit: not 1:30, 1m2s or 1 min 30 s.
        found = _TIME.fullmatch(text) if group else _TIME.search(text)
        if found is None or not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", found[1].rstrip(",")):
            raise VisitFailed(f"--time-from captured {quoted(text)}, which is not a plain number with a decimal point")
        before, after = output[: match.start(group) + found.start(1)][-24:], found[2] + output[match.end(group) :][:80]
        following = _UNIT_NEXT.match(after)
        goes_on = re.match(r"[.,:]?\d|[eE][-+]?\d|[ \t]*(d|h|m|min|hours?|minutes?)[ \t]*\d", after)
        if (
            re.search(r"(\d[.,:dhm]?|\d[eE][-+]?|[\s=:]-|\.)\Z", before.replace("..", "  "))
            or goes_on
            or _has_other_parts(before, following[1] if following else self.unit or "", after)
            or re.search(r"\d", found[2])
        ):
            line = quoted(f"{before}{found[1]}{after[:12]}".strip())
            raise VisitFailed(
                f"--time-from captured only a part of the time in {line}; it must be one number in one unit"
            )
        stated = seconds_in(match.groupdict().get("unit") or (following[1] if following else ""))
        given = seconds_in(self.unit or "")
        if stated and given and stated != given:
            raise VisitFailed(
                f"the output gives its time in another unit than --unit {self.unit}; drop --unit", match[0]
            )
        if not (stated or given):
            raise VisitFailed(f"the time {quoted(text)} has no unit after it; name one with --unit s, ms, us or ns")
        return float(found[1].rstrip(",")) * (stated or given or 0)


def _has_other_parts(before: str, unit: str, after: str) -> bool:
    """Whether a larger unit of time comes just before the number or a smaller one just after, as in 1 s 500 ms."""
    own = seconds_in(unit)
    earlier, later = _PART_BEFORE.search(before), _PART_AFTER.match(after)
    if own is None:
        return False
    larger = earlier is not None and (seconds_in(earlier[2]) or 0) > own
    smaller = later is not None and (seconds_in(later[2]) or own) < own
    return larger or smaller


@functools.cache
def _shell_for_pipelines() -> list[str]:
    """A shell that reports a failure anywhere in a pipeline; by default only the last program's counts."""
    for shell in (["/bin/sh"], ["bash", "--posix"]):
        strict = [*shell, "-o", "pipefail"]
        if shutil.which(shell[0]) and subprocess.run([*strict, "-c", ":"], capture_output=True).returncode == 0:
            return strict
    raise VisitFailed("no shell here can tell whether a pipeline failed; install bash, or put the pipeline in a script")


def _tail(file: IO[bytes], most: int) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - most, 0))
    return file.read().decode(errors="replace").replace("\r\n", "\n").rstrip()
