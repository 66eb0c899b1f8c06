"""The options with which commands choose timings, and loading what they choose."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from perfmodels.catalog.catalog import Catalog, load
from perfmodels.catalog.source import Listing
from perfmodels.common.notes import Warn, note_from
from perfmodels.errors import NotFoundError, PerfModelError
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.history import History
from perfmodels.store.folder import RunFolder
from perfmodels.store.revisions import series_at


@dataclass(frozen=True)
class Selection:
    """Which timings to read. The fields are the arguments of `load` and of `History.select`.

    Example:
        >>> import perfmodels, perfmodels.sample_models
        >>> perfmodels.Selection(str(perfmodels.sample_models.PATH), archs=("cpu",)).load("gemm").architectures
        ['cpu']
    """

    store: str | None = None
    host: str | None = None
    revision: str | None = None
    archs: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    energy: bool = False
    salvage: bool = False
    metric: str | None = None

    @property
    def catalog(self) -> Catalog:
        return Catalog(self.store)

    def load(self, symbol: str, starpu_first: bool = False) -> History:
        """The selected series of a symbol or a file.

        With `starpu_first`, as for StarPU's -s, it is StarPU's model even where our store has one of that name.
        """
        file = None
        if starpu_first and not self.revision:
            file = self.catalog.starpu_file(symbol, self.host, first=True)
        name = str(file.path.absolute()) if file and not file.is_bus else symbol
        history = load(
            name,
            store=self.store,
            host=self.host,
            revision=self.revision,
            energy=self.energy,
            salvage=self.salvage,
            metric=self.metric,
        )
        if file:
            history = dataclasses.replace(history, symbol=file.symbol)
        return history.select(self.archs, self.variants)

    def apply(self, subject: str | History) -> History:
        """The selected series of a symbol, of a file, or of a history that is loaded already."""
        if isinstance(subject, History):
            return (subject.of_metric(self.metric) if self.metric else subject).select(self.archs, self.variants)
        return self.load(subject)

    def on_every_host(self, symbol: str, warn: Warn) -> Iterator[History]:
        """The symbol's history on each host, one at a time, since there may be thousands.

        A host that lacks what is selected is passed over, and one that cannot be read is named in a warning.
        """
        for load_host in self._loaders(symbol, Catalog(self.store, warn)):
            try:
                yield load_host()
            except NotFoundError:
                continue
            except PerfModelError as error:
                warn(note_from(error))

    def _loaders(self, symbol: str, catalog: Catalog) -> list[Callable[[], History]]:
        if run_folders := catalog.store.run_folders(symbol):
            return [functools.partial(self._load_run_folder, symbol, run_folder) for run_folder in run_folders]
        per_host = [dataclasses.replace(self, host=held.host) for held in catalog.starpu.contents(symbol, None)]
        return [functools.partial(selection.load, symbol) for selection in per_host]

    def _load_run_folder(self, symbol: str, run_folder: RunFolder) -> History:
        series = series_at(run_folder, self.revision)
        if not series:
            raise NotFoundError(f"{run_folder.path} has no such revision.")
        return History(symbol, series[0].runs[-1].host, series).of_metric(self.metric).select(self.archs, self.variants)

    def listings(self, symbol: str | None = None) -> list[Listing]:
        """The symbols and hosts that have one of the selected architectures."""
        found = self.catalog.listings(symbol, self.host)
        if not self.archs:
            return found
        archs = [Arch.parse(typed) for typed in self.archs]
        return [listing for listing in found if any(arch.select(listing.architectures) for arch in archs)]
