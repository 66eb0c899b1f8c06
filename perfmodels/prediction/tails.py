"""A quantile of single calls: the typical time, stretched as the samples near it were."""

import dataclasses
import math

import numpy as np

from perfmodels.common.units import format_size, format_time
from perfmodels.errors import DataError, InvalidFitError
from perfmodels.fitting.levels import deviations
from perfmodels.measurements.entries import Floats
from perfmodels.measurements.series import UNBATCHED, Series
from perfmodels.prediction.nearest import distances, nearest_entries
from perfmodels.prediction.results import Prediction

_FEWEST_BEYOND = 3  # samples that must be expected past the quantile, ...
_ENOUGH_BEYOND = 10  # ... and with so many, no further size is pooled
_POOLED = math.log(8)  # in ln time; an interruption costs the same at any size, so tails differ with the time
_LONGEST_BATCHED = (
    7.5e-4  # seconds; a calibration batches calls of less than half a millisecond, as it first times them
)


class Tail:
    """That of one series. `stretch` always answers, so that a search may pass anywhere. `require` checks an answer."""

    def __init__(self, name: str, series: Series, quantile: float, level: float) -> None:
        if not 0 < quantile < 1:
            raise DataError(f"The quantile is {quantile!r}; it must lie between 0 and 1, as 0.99.")
        if not series.quantity.is_duration:
            raise DataError("--quantile is for the time of single calls. Drop it, or --metric.")
        self._name, self._series, self._quantile, self._level = name, series, quantile, level
        self._rarity = min(quantile, 1 - quantile)
        self._raws = [raw["time"].astype(float) for raw in series.entries.raws()] if series.entries.packed else []

    def _is_batched(self, row: int) -> bool:
        series = self._series
        was_calibrated = any(run.source == "calibration" for run in series.runs)
        return was_calibrated and not series.extra.get(UNBATCHED) and series.times[row] < _LONGEST_BATCHED

    def _pool(self, at: Prediction) -> Floats:
        """ln of each sample over its entry's typical time, from the nearest entries that hold single calls."""
        series, pooled = self._series, [np.empty(0)]
        rows = nearest_entries(series, at.point)
        for row in rows if self._raws else ():
            if abs(math.log(series.times[row] / series.times[rows[0]])) <= _POOLED and not self._is_batched(row):
                if len(self._raws[row]) > 1:
                    pooled.append(np.log(self._raws[row].clip(1e-12) / series.times[row]))
                if sum(map(len, pooled)) * self._rarity >= _ENOUGH_BEYOND:
                    break
        return np.concatenate(pooled)

    def stretch(self, row: Prediction) -> Prediction:
        if row.time is None or row.uncertainty is None or len(pool := self._pool(row)) < 2:
            return row
        below, above = row.uncertainty.shared
        error = deviations(self._level) * math.sqrt(self._quantile * (1 - self._quantile) / len(pool))
        ranks = np.clip([self._quantile - error, self._quantile, self._quantile + error], 0, 1)
        low, own, high = np.quantile(pool, ranks, method="weibull")
        low, high = own - math.hypot(own - low, below), own + math.hypot(high - own, above)
        time, low, high = row.time * np.exp([own, low, high])
        return dataclasses.replace(row, time=float(time), low=float(low), high=float(high), typical=row.time)

    def require(self, row: Prediction) -> None:
        """Refuse an answer at a point where the samples cannot tell the quantile."""
        series, needed = self._series, math.ceil(_FEWEST_BEYOND / self._rarity - 1e-6)
        nearest = int(distances(series, row.point).argmin())
        there = format_time(float(series.times[nearest]))
        if not self._raws:
            problem = "Its source kept no single samples."
        elif self._is_batched(nearest):
            problem = f"Its samples near {there} are the means of batches of calls, which hide the slow ones."
        elif (count := len(self._pool(row))) < needed:
            problem = f"It has {count:,} samples near {there}, and that takes {format_size(needed)}."
        else:
            return
        size = f" --sizes {row.size / 2:.0f},{row.size:.0f}" if row.size and row.size >= 2 else ""
        budget = max(math.ceil(4 * needed * ((row.typical or row.time or 0) + 1e-3)), 4)
        raise InvalidFitError(
            f"The {self._quantile:g} quantile on {self._name} is not known. {problem} "
            f"Calibrate it with --single-calls{size} --budget {budget}, or record its calls with a Recorder."
        )
