"""What `perfmodel-export` does: choosing the symbols, and turning them into each format."""

import contextlib
import dataclasses
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from perfmodels.catalog.selection import Selection
from perfmodels.common.files import check_not_input, write_output
from perfmodels.common.notes import Note, Warn, note_from, warn_user
from perfmodels.common.text import listed, quoted
from perfmodels.errors import ArgumentError, NotFoundError, PerfModelError
from perfmodels.exporting import interchange, starpu_folder
from perfmodels.exporting.starpu_folder import Installed
from perfmodels.exporting.starpu_view import combinations_on, model_of
from perfmodels.measurements.history import History
from perfmodels.starpu import folders, printing
from perfmodels.store.names import slug


class Export:
    """Some symbols, or all of a host's, to be written in another tool's format.

    A symbol that was named must work. Among all of a host's, a bad one is skipped and holds back no other.

    Args:
        symbols: Symbols or paths. With none, all of the selected host's, or of this one, or of the only one.
        selection: The store, and which of its timings.
        rename: The name to export the only symbol under.
        force: Whether to replace a StarPU model, keeping a backup, or a file that was imported.
        warn: Hears what users of the result should know.
        on_skip: Hears why a symbol is skipped. By default that is a warning too.

    Example:
        >>> from perfmodels import sample_models
        >>> Export(["gemm"], Selection(str(sample_models.PATH))).as_csv().split(b",")[:3]
        [b'symbol', b'host', b'arch']
    """

    def __init__(
        self,
        symbols: Sequence[str] = (),
        selection: Selection | None = None,
        *,
        rename: str | None = None,
        force: bool = False,
        warn: Warn = warn_user,
        on_skip: Warn | None = None,
    ) -> None:
        if rename and len(symbols) != 1:
            raise ArgumentError("--as takes exactly one SYMBOL.")
        self.skipped: list[str] = []
        self._named = list(dict.fromkeys(symbols))
        self._selection = selection or Selection()
        self._rename = rename
        self._force = force
        self._warn = warn
        self._on_skip = on_skip or warn

    # Each format. An `output` is the file that the caller will write, which is refused if it is one of the inputs.

    def as_predictor(
        self, form: str, output: Path | None = None, level: float = 0.9, launch: bool | None = None
    ) -> str:
        """The predictor of one symbol, where `form` is "python", "c" or "json"."""
        from perfmodels.exporting.portable import c_header, document, python_module

        if len(self._named) != 1:
            raise ArgumentError(f"--to {form} writes the predictor of one SYMBOL. Name exactly one.")
        (history,) = self._histories(output)
        described = document.describe(history, level, launch, self._warn)
        if form == "json":
            return json.dumps(described, allow_nan=False) + "\n"
        return c_header.as_c(described) if form == "c" else python_module.as_python(described)

    def as_csv(self, output: Path | None = None) -> bytes:
        """One row for each entry, in seconds. It is empty if every symbol was skipped."""
        histories = self._histories(output)
        return interchange.as_csv(histories) if histories else b""

    def as_extrap(self, output: Path | None = None) -> bytes:
        """Extra-P's JSON Lines, in seconds. It is empty if every symbol was skipped."""
        histories = self._histories(output)
        if not self._named:
            histories = self._with_one_set_of_parameters(histories)
        if not histories:
            return b""
        content = interchange.as_extrap(histories)
        if len(interchange.by_points(histories)) > 1:
            finding = "These series differ in their sizes, and Extra-P refuses that in one file."
            advice = "-o FOLDER/ writes several."
            self._warn(Note("sizes-differ", finding, advice, python_advice="to_extrap_folder() writes several."))
        return content

    def to_extrap_folder(self, folder: Path) -> Iterator[Path]:
        """Write a file for each set of series that share their points, and yield each as it is written."""
        groups = [group for group in interchange.by_points(self._histories(folder)) if group[0].series[0].axes]
        for number, group in enumerate(groups, 1):
            path = folder / f"{number}-{slug(group[0].symbol)}.jsonl"
            write_output(path, interchange.as_extrap(group))
            yield path

    def as_records(self, output: Path | None = None) -> str:
        """The timing records of starpu_perfmodel_recdump. With no symbols, those of StarPU's files if it has any."""
        selection, lines = self._selection, ["%rec: timing", ""]
        for name in self._named or self._starpu_files() or self._every_symbol():
            with self._skipping(name):
                found = selection.catalog.starpu_file(name, selection.host)
                check_not_input(output, [name, found and found.path])
                model = model_of(name, selection, warn=self._warn)
                combinations = combinations_on(model.file, selection.archs, self._warn)
                lines += printing.records(model.file, self._rename or model.symbol, combinations)
        return "\n".join(lines)

    def to_starpu(
        self, folder: Path, release: str = "1.3", on_wait: Callable[[str], None] = lambda message: None
    ) -> Iterator[Installed]:
        """Write model files into a sampling folder, and yield each as it is written. All are checked beforehand.

        Args:
            release: The StarPU that must read them, "1.3" or "1.4".
            on_wait: Is told when a running StarPU holds a file's lock.
        """
        root = folders.root_to_write(folder)
        starpu_folder.check_is_searched(root, self._warn)
        files: dict[Path, bytes] = {}
        for name in self._named or self._every_symbol():
            own = {}
            with self._skipping(name):
                own = starpu_folder.files_for(self._selection.load(name), root, self._rename, release, self._warn)
            for path, content in own.items():
                if files.setdefault(path, content) != content:
                    raise PerfModelError(f"Two of these would both be {path}. Export them one at a time, with --as.")
        return starpu_folder.install_all(root, files, self._force, on_wait)

    # Which symbols

    def _every_symbol(self) -> list[str]:
        symbols = self._of_one_host(self._selection.catalog.local_contents(self._selection.host))
        if not symbols:
            raise NotFoundError(
                "This host has no models there. 'perfmodel-display --list' shows them all; choose with --host."
            )
        return symbols

    def _starpu_files(self) -> list[str]:
        files = folders.model_files(self._selection.catalog.starpu.roots[:1])
        return self._of_one_host([(str(file.path.absolute()), file.host) for file in files])

    def _of_one_host(self, names_and_hosts: Sequence[tuple[str, str]]) -> list[str]:
        hosts = {host for _, host in names_and_hosts}
        only_host = hosts.pop() if len(hosts) == 1 else None
        wanted = self._selection.host or only_host or folders.starpu_host()
        return list(dict.fromkeys(name for name, host in names_and_hosts if host == wanted))

    @contextlib.contextmanager
    def _skipping(self, name: str) -> Iterator[None]:
        try:
            yield
        except PerfModelError as error:
            if self._named or isinstance(error, ArgumentError):
                raise
            self.skipped.append(name)
            self._on_skip(note_from(error))

    def _histories(self, output: Path | None) -> list[History]:
        histories = []
        for name in self._named or self._every_symbol():
            with self._skipping(name):
                history = self._selection.load(name)
                check_not_input(output, [name, history.path])
                if output and not self._force and _was_imported_from(history, output):
                    raise ArgumentError(
                        f"{output.name} is what {quoted(name)} was imported from. Choose another -o, or add --force."
                    )
                histories.append(dataclasses.replace(history, symbol=self._rename or history.symbol))
        return histories

    def _with_one_set_of_parameters(self, histories: list[History]) -> list[History]:
        sized = [history for history in histories if _has_size_alone(history)]
        others = [history.symbol for history in histories if not _has_size_alone(history)]
        if not (sized and others):
            return histories
        finding = "Extra-P takes one set of parameters in a file, so only sized symbols are in it, and not"
        self._warn(Note("symbols-left-out", f"{finding}: {listed(others)}.", symbols=others))
        return sized


def _has_size_alone(history: History) -> bool:
    return all(list(series.axes) == ["size"] for series in history.series)


def _was_imported_from(history: History, path: Path) -> bool:
    return path.is_file() and any(run.extra.get("file") == path.name for run in history.runs)
