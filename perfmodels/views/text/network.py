"""What a calibration of the network prints."""

from collections.abc import Sequence

from perfmodels.common.text import listed
from perfmodels.common.units import format_bytes, format_time
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.history import History
from perfmodels.measurements.series import Series
from perfmodels.prediction.analysis import Analysis, analyse
from perfmodels.views.results import NetworkModels
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import gigabytes_per_second
from perfmodels.views.text.table import ABSENT

_ONE_SIDED = {"rma_get": "Get", "rma_put": "Put", "rma_acc": "Acc"}
_SMALL_MESSAGE = 64  # bytes; the time of a larger one is not the latency alone, so its size is named
_MOST_WARNINGS = 30


def write(page: Page, result: NetworkModels) -> None:
    by_symbol = {history.symbol: history for history in result.histories}
    if _has_all_one_sided(by_symbol):
        _one_sided(page, [by_symbol.pop(symbol) for symbol in _ONE_SIDED])
    if by_symbol:
        _others(page, list(by_symbol.values()))
    rows = [_summary(analysis) for history in result.histories for analysis in analyse(history)]
    headers = ["symbol", "ranks", "link", "latency", "bandwidth", "half of it at", "Python's share"]
    page.table(headers, rows, left=range(3))
    _warnings(page, result.histories)


def _has_all_one_sided(by_symbol: dict[str, History]) -> bool:
    """Whether get, put and accumulate were measured, on the same links."""
    if not by_symbol.keys() >= _ONE_SIDED.keys():
        return False
    return len({tuple(by_symbol[symbol].architectures) for symbol in _ONE_SIDED}) == 1


def _summary(analysis: Analysis) -> list[str]:
    series = analysis.series
    latency = bandwidth = half_size = ABSENT
    if transfer := analysis.transfer():
        latency = format_time(transfer.latency)
        if series.sizes[0] > _SMALL_MESSAGE:
            latency += f" at {format_bytes(series.sizes[0])}"
        if transfer.bandwidth:
            bandwidth = gigabytes_per_second(transfer.bandwidth)
        if transfer.half_size:
            half_size = format_bytes(transfer.half_size)
    floor = format_time(series.extra["floor"])
    return [analysis.symbol, series.arch, _link(series), latency, bandwidth, half_size, floor]


def _warnings(page: Page, histories: Sequence[History]) -> None:
    links_of: dict[str, list[str]] = {}
    for history in histories:
        for series in history.series:
            for warning in series.warnings:
                links_of.setdefault(warning, []).append(f"{history.symbol} on {series.arch}")
    for warning, links in list(links_of.items())[:_MOST_WARNINGS]:
        page.line(f"{listed(links, 3)}: {warning}")


def _link(series: Series) -> str:
    device = series.device
    return str(device["name"]) + (f", to {device['peer']}" if device.get("same_node") is False else "")


def _one_sided(page: Page, histories: Sequence[History]) -> None:
    """In the layout of ARMCI's benchmark, so that what reads its output reads this."""
    titles = [f"{name} ({unit})" for unit in ("usec", "MiB/s") for name in _ONE_SIDED.values()]
    rows = [["Trg. Rank", "Xfer Size", *titles]]
    for series in histories[0].series:
        columns = [history[series.arch].times.tolist() for history in histories]
        for size, *times in zip(series.sizes.tolist(), *columns, strict=True):
            figures = [*(time * 1e6 for time in times), *(size / 2**20 / time for time in times)]
            rows.append([str(Arch(series.arch).target_rank), f"{size:.0f}", *(f"{figure:.3f}" for figure in figures)])
    if page.is_markdown:
        page.table(rows[0], rows[1:])
        return
    for row in rows:
        page.paragraph(" ".join(f"{cell:>12}" for cell in row), close=True)


def _others(page: Page, histories: Sequence[History]) -> None:
    """Of a transfer that has several targets, the slowest."""
    slowest = [max(history.series, key=lambda series: series.times[-1]) for history in histories]
    titles = [f"{history.symbol}, {series.arch}" for history, series in zip(histories, slowest, strict=True)]
    columns = zip(slowest[0].sizes.tolist(), *(series.times.tolist() for series in slowest), strict=True)
    page.table(["size", *titles], [[format_bytes(size), *map(format_time, times)] for size, *times in columns])
