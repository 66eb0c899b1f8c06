"""Adding speed-up and efficiency to predictions, where a parameter counts workers."""

import dataclasses
from collections.abc import Sequence

from perfmodels.model.entries import plain
from perfmodels.prediction.analysis import Analysis, Invalid
from perfmodels.prediction.results import Prediction, ScalingLimits
from perfmodels.prediction.scaling import Scaling, required_axis, scaling_along

_MOST_LIMITS = 24  # each takes a sweep of the model


def with_scaling(
    analyses: Sequence[Analysis], rows: Sequence[Prediction], weak: bool
) -> tuple[list[Prediction], list[ScalingLimits]]:
    """The rows, and the limits of each series at each setting of its other parameters."""
    by_name = {analysis.name: analysis for analysis in analyses}
    scaled = []
    limits: dict[object, ScalingLimits] = {}
    for row in rows:
        analysis = by_name[row.name]
        axis = required_axis(analysis.series, None) if weak else analysis.worker_axis
        if axis is None or isinstance(analysis.model, Invalid):
            scaled.append(row)
            continue
        scaling = scaling_along(analysis.series, analysis.model, axis, row.point, weak)
        scaled.append(_with_speedup(row, scaling))
        key = (row.name, *scaling.held.values())
        if key not in limits and len(limits) < _MOST_LIMITS:
            limits[key] = _limits(analysis, scaling)
    return scaled, list(limits.values())


def _with_speedup(row: Prediction, scaling: Scaling) -> Prediction:
    if row.time is None:
        return row
    workers = row.point.get(scaling.axis, scaling.base)
    speedup, efficiency = scaling.speedup(workers, row.time), scaling.efficiency(workers, row.time)
    return dataclasses.replace(row, speedup=float(speedup), efficiency=float(efficiency))


def _limits(analysis: Analysis, scaling: Scaling) -> ScalingLimits:
    series = analysis.series
    settings = [name for name in scaling.held if name in series.varying and (scaling.weak or name != scaling.growing)]
    return ScalingLimits(
        name=analysis.name,
        params={series.axis_name(name): plain(scaling.held[name]) for name in settings},
        axis=series.axis_name(scaling.axis),
        base=plain(scaling.base),
        most_measured=plain(scaling.most_measured),
        weak=scaling.weak,
        pays_up_to=scaling.pays_up_to,
        fastest_at=scaling.fastest_at,
    )
