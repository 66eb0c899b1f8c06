"""The picture of `perfmodel-plot`: which series, along which axis, and with which labels and warnings."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from perfmodels.common.notes import Note, Warn
from perfmodels.common.text import listed
from perfmodels.common.units import format_size
from perfmodels.errors import DataError
from perfmodels.measurements.history import History
from perfmodels.measurements.origin import origin
from perfmodels.measurements.series import Series
from perfmodels.prediction.analysis import Analysis, Invalid, analyse
from perfmodels.prediction.relevance import changes_answer
from perfmodels.views.plots import panels, roofline, scaling_plot
from perfmodels.views.plots.figure import (
    TITLE_SIZE,
    LegendItem,
    Safe,
    add_legend,
    encoded,
    label_size_axis,
    styled,
    wrapped_title,
)
from perfmodels.views.plots.rates import AS_MEASURED
from perfmodels.views.plots.traces import Trace, along, dots, drawable

_MOST_SLICES = 24


@dataclass(frozen=True, kw_only=True)
class PlotOptions:
    """What a plot shows. The fields are the flags of `perfmodel-plot`."""

    show: str = AS_MEASURED
    """The y axis: "time" for the amounts as measured, a rate ("flops" or "bandwidth"), a "roofline", or
    "speedup" or "efficiency" against the workers."""
    models: Sequence[str] | None = None
    """The curves. By default they are the predictor, and the source's own model where it has one."""
    extend: float = 1.0
    """The curves go on to this many times the largest measured size."""
    along: str | None = None
    """The parameter on the x axis, for series that have several."""
    at: Mapping[str, float | Sequence[float]] = field(default_factory=dict)
    """The values at which other parameters are held, with a line for each. By default, where the most entries are."""
    weak: bool = False
    """For speed-up and efficiency: whether the work grew with the workers."""
    terms: str | None = None
    """The terms to fit, such as "m*n,k"."""
    title: str | None = None
    """By default it names the symbols and the hosts."""

    @property
    def slices(self) -> list[dict[str, float]]:
        """Each combination of the values of `at`."""
        values = [np.atleast_1d(one).tolist() for one in self.at.values()]
        if math.prod(map(len, values)) > _MOST_SLICES:
            raise DataError(
                f"--at asks for more than {_MOST_SLICES} lines, which no picture can tell apart. Name fewer."
            )
        return [dict(zip(self.at, combination, strict=True)) for combination in itertools.product(*values)]


def picture(histories: Sequence[History], format: str, options: PlotOptions, warn: Warn) -> bytes:
    """One picture of all these histories, as the content of a "png", "svg" or "pdf" file."""
    analyses = [analysis for history in histories for analysis in analyse(history, options.terms)]
    for analysis in analyses:
        for note in [*_notes(analysis, options.models), *_notes_on_scaling(analysis, options)]:
            warn(note.about(f"{analysis.symbol} on {analysis.name}"))
    title = options.title or _default_title(histories, analyses)
    with styled([title, *_names_in(analyses)]) as safe:
        figure = draw([analysis for analysis in analyses if drawable(analysis)], title, options, safe)
        return encoded(figure, format)


def draw(analyses: Sequence[Analysis], title: str, options: PlotOptions, safe: Safe = str) -> Figure:
    """The figure of these series, all of which must be `drawable`. Call it while the style is set."""
    if not analyses:
        raise DataError("There is nothing to plot: no entry has a size and a time above zero.")
    if options.show == roofline.ROOFLINE:
        return _draw_roofline(analyses, title, options, safe)
    first = analyses[0].series
    options = _with_axis_keys(options, first)
    if options.show in scaling_plot.SHOWN:
        return _draw_scaling(analyses, title, options, safe)
    if options.weak:
        raise DataError("--weak goes with --show speedup or --show efficiency.")
    _check_shared_axes(analyses, options)
    axis = _x_axis(analyses[0], options)
    if axis is None and options.show != AS_MEASURED:
        raise DataError("A rate is drawn along a size or a parameter. Use --show time, or name one with --along.")

    figure = Figure(figsize=(7, 4.9), layout="constrained")
    if first.is_cost:
        main = _draw_without_size(figure, analyses, safe)
    else:
        main = _draw_with_residuals(figure, analyses, axis, options, safe)
    main.set_title(wrapped_title(safe(title)), fontsize=TITLE_SIZE)
    return figure


def _draw_roofline(analyses: Sequence[Analysis], title: str, options: PlotOptions, safe: Safe) -> Figure:
    if options.models or options.along or options.at or options.extend != 1:
        raise DataError("A roofline has no size axis and no model. Drop --model, --along, --at and --extend.")
    figure = Figure(figsize=(7, 4.9), layout="constrained")
    axes = roofline.draw(figure, analyses, _labels([dots(analysis) for analysis in analyses]), safe)
    axes.set_title(wrapped_title(safe(title)), fontsize=TITLE_SIZE)
    return figure


def _draw_scaling(analyses: Sequence[Analysis], title: str, options: PlotOptions, safe: Safe) -> Figure:
    if options.models:
        raise DataError("Speed-up and efficiency come from the predictor. Drop --model.")
    lines = [
        (analysis, scaling_plot.scaling_of(analysis, options.along, at, options.weak))
        for analysis in analyses
        for at in options.slices
    ]
    labels = _labels([replace(dots(analysis), held=scaling.held) for analysis, scaling in lines])
    figure = Figure(figsize=(7, 4.4), layout="constrained")
    axes = scaling_plot.draw(figure, lines, labels, options.show, options.extend, safe)
    axes.set_title(wrapped_title(safe(title)), fontsize=TITLE_SIZE)
    return figure


def _draw_without_size(figure: Figure, analyses: Sequence[Analysis], safe: Safe) -> Axes:
    traces = [dots(analysis) for analysis in analyses]
    figure.set_figheight(1.4 + 0.35 * len(traces))
    axes = figure.subplots()
    panels.draw_costs(axes, traces, [safe(label) for label in _labels(traces)])
    return axes


def _draw_with_residuals(
    figure: Figure, analyses: Sequence[Analysis], axis: str | None, options: PlotOptions, safe: Safe
) -> Axes:
    """Draw the series along `axis` or, with none, against their predictions. It returns the main panel."""
    both: Sequence[Axes] = figure.subplots(2, 1, sharex=True, height_ratios=[4, 1.1])
    main, strip = both
    if axis is None:
        traces = [dots(analysis) for analysis in analyses]
        model_items = panels.draw_agreement(main, strip, traces)
    else:
        models = ["best", "stored"] if options.models is None else options.models
        traces = [
            along(analysis, axis, at=at, models=models, extend=options.extend, show=options.show)
            for analysis in analyses
            for at in options.slices
        ]
        model_items = panels.draw_curves(main, strip, traces, options.show)
        first = analyses[0].series
        label_size_axis(strip, first.size_unit, first.size_name if axis == "size" and first.size_name else axis, safe)
    series_items = []
    for label, look in zip(_labels(traces), panels.looks_of(traces), strict=True):
        marker = Line2D([], [], color=look.colour, marker=look.marker, markersize=5, linestyle="")
        series_items.append(LegendItem(marker, safe(label)))
    add_legend(figure, series_items + model_items)
    return main


# Choosing the axes


def _with_axis_keys(options: PlotOptions, series: Series) -> PlotOptions:
    """The options with "size" wherever the user called the size by its unit, as in n=512."""
    along = options.along and series.axis_key(options.along)
    at = {series.axis_key(name): value for name, value in options.at.items()}
    return replace(options, along=along, at=at)


def _x_axis(analysis: Analysis, options: PlotOptions) -> str | None:
    """The parameter to draw a series along. It is None if there is no parameter, or if several vary."""
    series = analysis.series
    if options.along:
        return options.along
    formula_only = series.size_unit and not series.usable.any()
    if series.is_curve or formula_only:
        return "size"
    free = [name for name in series.varying if name not in options.at]
    if len(free) == 1:
        return free[0]
    if isinstance(analysis.model, Invalid):
        # Without a model there are no predictions to draw against, so the first parameter must do.
        return next(iter(series.axes), None)
    return None


def _check_shared_axes(analyses: Sequence[Analysis], options: PlotOptions) -> None:
    x_axes = {_describe_x_axis(analysis, options) for analysis in analyses}
    y_axes = {analysis.series.metric for analysis in analyses}
    for wanted in (x_axes, y_axes):
        if len(wanted) > 1:
            raise DataError(f"These cannot share an axis ({listed(sorted(wanted))}). Plot them apart.")


def _describe_x_axis(analysis: Analysis, options: PlotOptions) -> str:
    axis = _x_axis(analysis, options)
    if axis is None:
        return "several parameters" if analysis.series.axes else "no size"
    if axis == "size":
        return f"size in {analysis.series.size_unit}"
    return f"the parameter {axis}"


# Words


def _notes(analysis: Analysis, models: Sequence[str] | None) -> list[Note]:
    """The warnings about a series, and what the picture lacks of it."""
    series = analysis.series
    notes = [note for note in analysis.warnings if changes_answer(note, series)]
    if not series.entries:
        if not drawable(analysis):
            notes.append(Note("nothing-to-draw", "It has no samples to draw."))
        return notes
    if not series.axes:  # a cost without a size needs no curve
        return notes
    missing_curves = []
    wanted = ["best"] if models is None else models
    for name in wanted:
        model = analysis.chosen(name)
        if isinstance(model, Invalid):
            missing_curves.append(Note("no-curve", f"No curve is drawn. {model.reason}", model=name))
    return missing_curves + notes


def _notes_on_scaling(analysis: Analysis, options: PlotOptions) -> list[Note]:
    if options.show not in scaling_plot.SHOWN or options.weak or analysis.worker_axis:
        return []
    finding = "The time hardly falls with more workers."
    return [Note("no-speedup", finding, "If the work grew with them, add --weak.")]


def _default_title(histories: Sequence[History], analyses: Sequence[Analysis]) -> str:
    symbols = dict.fromkeys(analysis.symbol for analysis in analyses)
    return f"{listed(symbols)} {origin(*histories)}"


def _names_in(analyses: Sequence[Analysis]) -> list[str]:
    """The user's texts that may be drawn, for which there must be fonts."""
    names = []
    for analysis in analyses:
        series = analysis.series
        names += [analysis.symbol, analysis.name, *map(series.axis_name, series.axes)]
    return names


def _labels(traces: Sequence[Trace]) -> list[str]:
    """A label for each trace, with as much as it takes to tell them apart."""
    analyses = [trace.analysis for trace in traces]
    if len({analysis.symbol for analysis in analyses}) > 1:
        names = [f"{analysis.symbol} on {analysis.name}" for analysis in analyses]
    else:
        names = [analysis.name for analysis in analyses]
    hosts = {run.host for analysis in analyses for run in analysis.series.runs}
    labels = []
    for name, trace in zip(names, traces, strict=True):
        label = name
        runs = trace.analysis.series.runs
        namesakes = {id(other) for other, its_name in zip(analyses, names, strict=True) if its_name == name}
        if runs and len(namesakes) > 1:
            host = f"{runs[-1].host}, " if len(hosts) > 1 else ""
            label += f" [{host}{runs[-1].label or runs[-1].revision}]"
        for parameter, value in trace.held.items():
            label += f", {parameter} = {format_size(value)}"
        labels.append(label)
    return labels
