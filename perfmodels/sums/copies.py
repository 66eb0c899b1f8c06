"""Adding to a GPU's prediction the copies of its data, as a comparison does."""

import dataclasses
import functools

import numpy as np

from perfmodels.common.notes import Warn
from perfmodels.comparison.ranking.transfers import Overheads, Transfers
from perfmodels.errors import DataError
from perfmodels.fitting.levels import Band
from perfmodels.measurements.arch import Arch
from perfmodels.measurements.history import History
from perfmodels.prediction.analysis import Adjustment
from perfmodels.prediction.results import Prediction


def copies_for(history: History, transfers: Transfers | None, note: Warn) -> Adjustment | None:
    if transfers is None:
        return None
    if not history.series[0].quantity.is_duration:
        raise DataError("--with-transfers adds times. Drop it, or --metric.")
    overheads = Overheads(history, transfers, note)
    accelerated = {history.name_of(one): one for one in history.series if Arch(one.arch).is_accelerator}
    copies_of = functools.cache(lambda name: overheads.transfers(accelerated[name]))

    def with_copies(row: Prediction) -> Prediction:
        if row.name not in accelerated or row.time is None:
            return row
        held = {name: values[:1] for name, values in accelerated[row.name].axes.items()}
        point = {name: np.array([value], dtype=float) for name, value in row.point.items()}
        time, low, high = (float(values[0]) for values in copies_of(row.name)({**held, **point}))
        total, parts = row.time + time, row.uncertainty
        if parts:  # the copies' own errors are the curve's
            below, above = row.time * parts.curve.below + time - low, row.time * parts.curve.above + high - time
            parts = parts._replace(curve=Band(below / total, above / total))
        lowest, highest = row.low and row.low + low, row.high and row.high + high
        return dataclasses.replace(row, time=total, low=lowest, high=highest, transfers=time, uncertainty=parts)

    return with_copies
