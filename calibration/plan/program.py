"""A program as a kernel."""

import ctypes
import dataclasses
import functools
import inspect
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

from perfmodels.calibration.definition import Kernel, kernel
from perfmodels.calibration.devices.children import ChildrenPeak, descendants
from perfmodels.calibration.devices.cpu import processor_time
from perfmodels.calibration.devices.registry import KINDS
from perfmodels.calibration.plan.input_file import InputFile
from perfmodels.calibration.plan.job import VisitFailed
from perfmodels.calibration.plan.placeholders import PLACEHOLDER, in_script, in_words
from perfmodels.calibration.plan.stated_time import OUTPUT_SHOWN, stated_seconds
from perfmodels.calibration.plan.words import split_command
from perfmodels.common.text import quoted
from perfmodels.common.units import seconds_in
from perfmodels.errors import CalibrationError, DataError
from perfmodels.measurements.arch import CPU, Arch

_SHELL_WORDS = {"|", "||", "&&", ";", "&", "<", ">", ">>", "2>", "2>&1"}
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")  # | but not ||
_BROKEN_PIPE = 141  # how a shell reports a program whose reader had read enough, as `head` does
_KILL = 9
_KILLED_IN_SHELL = 128 + _KILL
_INTERPRETER = re.compile(r"(python[\d.]*?|(ba|da|z)?sh|perl|ruby|node|julia|Rscript)(\.exe)?")
_SCRIPT = re.compile(r"\w[\w-]*\.\w{1,3}")
_OUTPUT_SEARCHED = 64 << 20  # bytes at the end of the output in which --time-from is looked for

_SET_CHILD_SUBREAPER = 36  # of Linux's prctl

# Linux starts a process's peak at its parent's size, so a small shell has to be the parent. The shell prints the new
# process's id and ends. That process waits for its input to close, by when it has become our child.
_STARTER = 'exec 3<&0; (read _ <&3; exec "$@" 3<&- >&2) & echo $!'


@dataclass(frozen=True)
class CommandSource:
    """A `Source` of one kernel: a command line in which `{size}` and `{NAME}` stand for the size and the parameters.

    The fields without a remark are the options --command, --shell, --time-from and --unit.
    """

    command: str
    shell: bool = False
    time_from: str | None = None
    unit: str | None = None
    params: tuple[str, ...] = ()
    """The names that are filled in besides `size`; other braces, such as awk's, stay as they are."""
    cpu_clock: bool = False
    """Whether CPU time is measured instead of wall time."""
    setup: str | None = None
    """A command for the shell that makes the inputs. It runs before every run, untimed."""
    in_tree: bool = False
    """Whether it runs in copies of a repository, and so may not exist until one is built."""
    input: InputFile | None = None
    """`{input}` stands for the part of it that has the size."""

    @property
    def folder(self) -> Path:
        return Path.cwd()

    def moved(self, checkout: Path, copy: Path) -> "CommandSource":
        """With any absolute path into the checkout turned into the same one in the copy."""
        inside = re.compile(rf"{re.escape(str(checkout))}(?=/)")
        command, setup = (text and inside.sub(lambda _: str(copy), text) for text in (self.command, self.setup))
        return dataclasses.replace(self, command=command or "", setup=setup)

    def __post_init__(self) -> None:
        program = self._words()[0]
        if sys.platform == "win32" and (self.shell or self.setup):
            raise DataError("--shell and --setup need a shell that Windows lacks, so put the steps in a script.")
        if not self.shell:
            self._check_without_shell(program)
        if self.time_from is not None:
            try:
                re.compile(self.time_from)
            except re.error as error:
                raise DataError(f"--time-from is not a regular expression: {error}.") from None
        if self.unit is not None and (self.time_from is None or seconds_in(self.unit) is None):
            raise DataError("--unit goes with --time-from, and is one of s, ms, us and ns.")

    def _check_without_shell(self, program: str) -> None:
        for word in shlex.split(self.command, posix=False):  # this keeps quotes, so that a quoted "|" passes
            if word in _SHELL_WORDS:
                raise DataError(f"The command has {word}, which only a shell understands. Add --shell.")
        if not (self.in_tree or PLACEHOLDER.search(program)) and shutil.which(program) is None:
            hint = "Add --shell to set variables." if "=" in program else "One in this folder needs ./ in front."
            raise CalibrationError(f"The program {quoted(program)} is not found, or not executable. {hint}")

    def _words(self) -> list[str]:
        try:
            words = split_command(self.command)
        except ValueError as error:
            raise DataError(f"The command cannot be split into words: {str(error).lower()}.") from None
        if not words:
            raise DataError("The command is empty. Write it as --command './solver -n {size}'.")
        return words

    def load(self) -> list[Kernel]:
        """A kernel whose arguments are the command's placeholders, and which returns the seconds of one run."""
        placeholders = dict.fromkeys(PLACEHOLDER.findall(f"{self.command} {self.setup or ''}"))
        if self.input:
            placeholders = {"size": None, **placeholders}
        names = [name for name in placeholders if name in ("size", *self.params)]

        def run(arch: str, **values: Any) -> float:
            return self.run(Arch(arch), values)

        def peak_memory(arch: str, **values: Any) -> tuple[float, int]:
            return self.peak_memory(Arch(arch), values)

        run.__signature__ = peak_memory.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in (*names, "arch")]
        )
        run.__name__ = self.command  # tells apart two commands of one program
        made = kernel(run, symbol=self._symbol(), timer="self", mutates=False)
        # Unless the program states its time, `run` reads a clock, and so --clock can apply.
        traits = dataclasses.replace(made.traits, self_timed=self.time_from is not None, is_program=True)
        return [dataclasses.replace(made, traits=traits, peak_memory=peak_memory)]

    def _symbol(self) -> str:
        """The program's name, or the script's where an interpreter runs one."""
        words = [Path(word) for word in self._words() if "=" not in word]
        if not words:
            return "command"
        program, *arguments = words
        if _INTERPRETER.fullmatch(program.name):
            for argument in arguments[:2]:
                if _SCRIPT.fullmatch(argument.name):
                    return argument.stem
        return program.name or "command"

    def run(self, arch: Arch, values: Mapping[str, Any]) -> float:
        """Run it once with the placeholders' `values`, and give its seconds."""
        self._set_up(arch, values)
        command, environment = self._command_and_environment(arch, values)
        clock = processor_time if self.cpu_clock else time.perf_counter
        # A file, since reading a pipe would be timed too, and a child left behind would keep it open.
        with tempfile.TemporaryFile() as output:
            start = clock()
            try:
                code = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment)
            except OSError as error:
                raise VisitFailed(f"the program cannot be started: {error.strerror}") from None
            seconds = clock() - start
            failure = self._failure(code)
            if failure:
                raise VisitFailed(failure, _tail(output, OUTPUT_SHOWN))
            if self.time_from is None:
                return seconds
            return self.read_time(_tail(output, _OUTPUT_SEARCHED))

    def peak_memory(self, arch: Arch, values: Mapping[str, Any]) -> tuple[float, int]:
        """Run it once, and give its seconds on the wall clock or as it states them, and its peak bytes."""
        self._set_up(arch, values)
        with tempfile.TemporaryFile() as output:
            ran = run_for_peak(*self._command_and_environment(arch, values), output)
            if failure := self._failure(ran.exit_code):
                raise VisitFailed(failure, _tail(output, OUTPUT_SHOWN))
            seconds = ran.seconds if self.time_from is None else self.read_time(_tail(output, _OUTPUT_SEARCHED))
        return seconds, ran.peak

    def _set_up(self, arch: Arch, values: Mapping[str, Any]) -> None:
        if self.setup is not None:
            try:
                CommandSource(self.setup, shell=True, input=self.input).run(arch, values)
            except VisitFailed as failure:
                raise VisitFailed(f"in its --setup, {failure.reason}", failure.details) from None

    def read_time(self, output: str) -> float:
        """The seconds that the program's output states."""
        return stated_seconds(output, self.time_from or "", self.unit)

    @property
    def _is_pipeline(self) -> bool:
        return self.shell and _PIPE.search(self.command) is not None

    def _command_and_environment(self, arch: Arch, values: Mapping[str, Any]) -> tuple[list[str], dict[str, str]]:
        environment = _environment(arch, values.get("threads"))
        texts = {name: str(value) for name, value in values.items()}
        if self.input:
            texts["input"] = str(self.input.part(values["size"]))
        if not self.shell:
            return in_words(self._words(), texts), environment
        script, variables = in_script(self.command, texts)
        shell = _shell_for_pipelines() if self._is_pipeline else ["/bin/sh"]
        return [*shell, "-c", script], environment | variables

    def _failure(self, exit_code: int) -> str | None:
        """What an exit code says has gone wrong, if anything."""
        if exit_code == 0 or (self._is_pipeline and exit_code == _BROKEN_PIPE):
            return None
        if exit_code == -_KILL or (self.shell and exit_code == _KILLED_IN_SHELL):
            return "the program was killed (SIGKILL), most likely for running out of memory"
        if exit_code < 0:
            return f"the program crashed: {signal.strsignal(-exit_code)}"
        if self._is_pipeline:
            return (
                f"a program of the pipeline ended with exit code {exit_code} "
                "(if that is no failure, as when grep finds nothing, write { PROGRAM || true; })"
            )
        return f"the program ended with exit code {exit_code}"


def _environment(arch: Arch, threads: int | None) -> dict[str, str]:
    """This process's environment, with the parameter `threads` if there is one, and pointed at the device."""
    environment = dict(os.environ)
    if threads is not None:
        environment |= {name: str(threads) for name in environment if name.endswith("_NUM_THREADS")}
    return environment | KINDS[arch.kind or CPU].program_environment(arch.number)


@functools.cache
def _shell_for_pipelines() -> list[str]:
    """A shell that reports a failure anywhere in a pipeline; by default only the last program's counts."""
    for shell in (["/bin/sh"], ["bash", "--posix"]):
        strict = [*shell, "-o", "pipefail"]
        if shutil.which(shell[0]) and subprocess.run([*strict, "-c", ":"], capture_output=True).returncode == 0:
            return strict
    raise VisitFailed("no shell here can tell whether a pipeline failed; install bash, or put the pipeline in a script")


def _tail(file: IO[bytes], most_bytes: int) -> str:
    length = file.seek(0, os.SEEK_END)
    file.seek(max(length - most_bytes, 0))
    return file.read().decode(errors="replace").replace("\r\n", "\n").rstrip()


class Ran(NamedTuple):
    exit_code: int
    seconds: float
    peak: int
    """The most bytes that the program and its children held together."""


def run_for_peak(command: Sequence[str], environment: Mapping[str, str], output: IO[bytes]) -> Ran:
    together = ChildrenPeak(descendants())
    prctl = ctypes.CDLL(None).prctl
    prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        starter = ["/bin/sh", "-c", _STARTER, "sh", *command]
        pipe = subprocess.PIPE
        with subprocess.Popen(starter, stdin=pipe, stdout=pipe, stderr=output, env=environment) as shell:
            assert shell.stdout is not None
            program = int(shell.stdout.readline())
            shell.wait()
            start = time.perf_counter()
    finally:
        prctl(_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
    with together.watching():
        _, status, usage = os.wait4(program, 0)
        seconds = time.perf_counter() - start
    # The system's own figure misses no short peak, but is only that of the largest process.
    return Ran(os.waitstatus_to_exitcode(status), seconds, max(1024 * usage.ru_maxrss, together.peak))
