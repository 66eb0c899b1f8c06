"""What a calibration of the network prints."""

from collections.abc import Sequence

from perfmodels.common.text import listed
from perfmodels.common.units import format_bytes, format_time, three_digits
from perfmodels.model.history import History, Series
from perfmodels.prediction.analysis import analyse
from perfmodels.views.results import NetworkModels
from perfmodels.views.text.page import Page
from perfmodels.views.text.table import ABSENT

_ONE_SIDED = {"rma_get": "Get", "rma_put": "Put", "rma_acc": "Acc"}


def write(page: Page, result: NetworkModels) -> None:
    histories = result.histories
    by_symbol = {history.symbol: history for history in histories}
    links = [by_symbol[symbol].architectures if symbol in by_symbol else None for symbol in _ONE_SIDED]
    if links[0] and links[0] == links[1] == links[2]:
        _one_sided(page, [by_symbol.pop(symbol) for symbol in _ONE_SIDED])
    if by_symbol:
        _others(page, list(by_symbol.values()))
    rows = []
    for history in histories:
        for analysis in analyse(history):
            transfer, series = analysis.transfer(), analysis.series
            figures = [ABSENT] * 3
            if transfer:
                figures[0] = format_time(transfer.latency) + f" at {format_bytes(series.sizes[0])}" * bool(
                    series.sizes[0] > 64
                )
                figures[1] = f"{three_digits(transfer.bandwidth / 1e9)} GB/s" if transfer.bandwidth else ABSENT
                figures[2] = format_bytes(transfer.half_size) if transfer.half_size else ABSENT
            rows.append([history.symbol, series.arch, _link(series), *figures, format_time(series.extra["floor"])])
    page.table(
        ["symbol", "ranks", "link", "latency", "bandwidth", "half of it at", "Python's share"], rows, left=range(3)
    )
    doubts: dict[str, list[str]] = {}
    for history in histories:
        for series in history.series:
            for warning in series.warnings:
                doubts.setdefault(warning, []).append(f"{history.symbol} on {series.arch}")
    for warning, where in list(doubts.items())[:30]:
        page.line(f"{listed(where, 3)}: {warning}")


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
            rows.append([series.arch.rpartition("rank")[2], f"{size:.0f}", *(f"{figure:.3f}" for figure in figures)])
    if page.is_markdown:
        page.table(rows[0], rows[1:])
    for row in () if page.is_markdown else rows:
        page.paragraph(" ".join(f"{cell:>12}" for cell in row), close=True)


def _others(page: Page, histories: Sequence[History]) -> None:
    """Of a transfer that has several targets, the slowest."""
    slowest = [max(history.series, key=lambda series: series.times[-1]) for history in histories]
    titles = [f"{history.symbol}, {series.arch}" for history, series in zip(histories, slowest, strict=True)]
    columns = zip(slowest[0].sizes.tolist(), *(series.times.tolist() for series in slowest), strict=True)
    page.table(["size", *titles], [[format_bytes(size), *map(format_time, times)] for size, *times in columns])
