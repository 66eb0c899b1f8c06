"""Evaluating an exported predictor with the standard library alone. Every exported module has a copy of this file.

Inside, `x` holds the logarithms of the parameters, and `y` is the logarithm of the amount.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

Row = Sequence[float]
Law = Sequence[Row]
"""For each term: ln of its coefficient, the exponent of each parameter, and that of each parameter's logarithm."""
Point = float | Mapping[str, float] | None

_LOG_LIMIT = 700.0  # exp() of up to this is finite
_LARGEST_WHOLE = 2**53
_LEAST_BAND = 1e-12
_ROUNDING = 1e-12


def _amount(y: float) -> float:
    return math.exp(min(max(y, -_LOG_LIMIT), _LOG_LIMIT))


def _dot(one: Row, other: Row) -> float:
    return sum(a * b for a, b in zip(one, other, strict=True))


def _interpolate(x: float, xs: Row, ys: Row) -> float:
    """Straight between the rows of a table, and flat outside them."""
    row = bisect_right(xs, x)
    if row == 0 or row == len(xs):
        return ys[0] if row == 0 else ys[-1]
    return ys[row - 1] + (ys[row] - ys[row - 1]) * (x - xs[row - 1]) / (xs[row] - xs[row - 1])


def _largest_factor(size: int, limit: float) -> int:
    """The largest prime factor, or some number above `limit` if it is larger than that."""
    divisor = 2
    while divisor <= limit and divisor * divisor <= size:
        if size % divisor:
            divisor += 1
        else:
            size //= divisor
    return size


def _membership(kind: Mapping[str, Any], size: int) -> float:
    """How far a size is of a kind, from 0 to 1."""
    numbers = kind["numbers"]
    if kind["type"] == "multiples":
        return float(size % numbers[0] == 0)
    if kind["type"] == "aligned":
        least, full = numbers
        return min(max(math.log2(2 * (size & -size) / least) / math.log2(2 * full / least), 0), 1)
    if kind["type"] == "small_factors":
        limit, fading, doubling, large = numbers
        factor = min(_largest_factor(size, limit + 1), large)
        share_of_most_cost = math.log1p(factor / doubling) / math.log1p(limit / doubling)
        return float(1 - fading * share_of_most_cost) if factor <= limit else 0.0
    return float(size & (size - 1) == 0)


class _Curve:
    """A table against one size, and what particular sizes add to it."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.data = data
        self.scatter: dict[float, float] = dict(zip(data["measured"], data["scatter"], strict=True))

    def _padded(self, size: float) -> float:
        tile = self.data["padding"]
        if tile is None:
            return size
        return float(math.ceil(size / tile) * tile if tile else 2 ** min(math.ceil(math.log2(size)), 1023))

    def _offset(self, size: float) -> tuple[float, float, float]:
        """From the table: the mean, its deviation, and the effect that a size of no kind might have."""
        kinds, xs, x = self.data["kinds"], self.data["kind_x"], math.log(size)
        is_whole = size == int(size) and size <= _LARGEST_WHOLE
        mean = square = 0.0
        for kind in kinds if is_whole else ():
            membership = _membership(kind, int(size))
            effect, error = (membership * _interpolate(x, xs, kind[name]) for name in ("effect", "error"))
            mean += kind["probability"] * effect
            square += kind["probability"] * (effect**2 + error**2)
        deviation = 0.0 if size in self.scatter else math.sqrt(max(square - mean**2, 0))
        possible = _interpolate(x, xs, kinds[0]["effect"]) if kinds and not is_whole else 0.0
        return mean + self.scatter.get(size, 0.0), deviation, possible

    def log_amount(self, values: Row) -> float:
        size = self._padded(values[0])
        return _interpolate(math.log(size), self.data["x"], self.data["y"]) + self._offset(size)[0]

    def band(self, values: Row, unknown: float, outside: float) -> tuple[float, float]:
        size = self._padded(values[0])
        y, low, high = (_interpolate(math.log(size), self.data["x"], self.data[name]) for name in ("y", "low", "high"))
        _, deviation, possible = self._offset(size)
        doubt = self.data["deviations"] * deviation
        below = math.hypot(max(y - low, _LEAST_BAND), doubt) + max(-possible, 0)
        above = math.hypot(max(high - y, _LEAST_BAND), doubt) + max(possible, 0)
        return below, above


def _log_terms(law: Law, x: Row) -> list[float]:
    factors = [1.0, *x, *(math.log(max(one / math.log(2), 1)) for one in x)]
    return [_dot(term, factors) for term in law]


def _log_sum(law: Law, x: Row) -> float:
    terms = _log_terms(law, x)
    largest = max(terms)
    return largest + math.log(sum(math.exp(term - largest) for term in terms))


class _Terms:
    """A sum of products of powers."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.data = data

    def log_amount(self, values: Row) -> float:
        return _log_sum(self.data["law"], list(map(math.log, values))) + float(self.data["offset"])

    def band(self, values: Row, unknown: float, outside: float) -> tuple[float, float]:
        data, x = self.data, list(map(math.log, values))
        total = _log_sum(data["law"], x)
        shares = [math.exp(term - total) for term in _log_terms(data["law"], x)]
        leverage = _dot([_dot(row, shares) for row in data["covariance"]], shares)
        half_width = data["miss"] * math.sqrt(1 + max(leverage, 0)) + data["outside"] * outside
        return half_width, half_width


def _matern(distance: float) -> float:
    scaled = math.sqrt(3) * distance
    return (1 + scaled) * math.exp(-scaled)


class _Surface:
    """A law, corrected towards the measurements by a Gaussian process."""

    def __init__(self, data: Mapping[str, Any], log_ranges: Sequence[Row]) -> None:
        self.data = data
        self.log_ranges = log_ranges

    def _nearest_in_range(self, x: Row) -> list[float]:
        return [min(max(one, low), high) for one, (low, high) in zip(x, self.log_ranges, strict=True)]

    def _scaled(self, x: Row) -> list[float]:
        """From the middle of the measured range, in the process's lengths."""
        axes = zip(x, self.log_ranges, self.data["lengths"], strict=True)
        return [(one - (low + high) / 2) / length for one, (low, high), length in axes]

    def _covariance(self, one: Row, other: Row) -> float:
        data = self.data
        alone = sum(_matern(abs(a - b) / data["alone_length"]) for a, b in zip(one, other, strict=True)) / len(one)
        local = (1 - data["alone_share"]) * _matern(math.dist(one, other)) + data["alone_share"] * alone
        return float(local + data["level_doubt"] ** 2 + data["slope_doubt"] ** 2 * _dot(one, other))

    def _doubtful_rise(self, x: Row) -> float:
        """What the law gains past the data that only its last values support."""
        law, doubtful = self.data["law"], 0.0
        for axis, (earlier, (_, edge)) in enumerate(zip(self.data["earlier_laws"], self.log_ranges, strict=True)):
            if earlier and x[axis] > edge:
                at_edge = [*x[:axis], edge, *x[axis + 1 :]]
                supported = max(_log_sum(earlier, x) - _log_sum(earlier, at_edge), x[axis] - edge)
                doubtful += max(_log_sum(law, x) - _log_sum(law, at_edge) - supported, 0)
        return doubtful

    def log_amount(self, values: Row) -> float:
        data, x = self.data, list(map(math.log, values))
        edges, reach = self._nearest_in_range(x), data["reach"]
        near = [edge + reach * math.tanh((one - edge) / reach) for one, edge in zip(x, edges, strict=True)]
        scaled = self._scaled(near)
        correction = _dot([self._covariance(scaled, row) for row in data["rows"]], data["weights"])
        correction -= (1 - data["law_share"]) * _log_sum(data["law"], near)
        dropped = (1 - data["step_share"]) * self._doubtful_rise(x)
        return float(_log_sum(data["law"], x) + correction - dropped + data["offset"])

    def band(self, values: Row, unknown: float, outside: float) -> tuple[float, float]:
        data, x = self.data, list(map(math.log, values))
        edges = self._nearest_in_range(x)
        scaled = self._scaled(edges)
        covariances = [self._covariance(scaled, row) for row in data["rows"]]
        explained = sum(_dot(row, covariances[start:]) ** 2 for start, row in enumerate(data["whitening"]))
        deviation = math.sqrt(max(self._covariance(scaled, scaled) - explained, 0) + data["noise"])
        inside = math.hypot(max(data["miss"] * deviation, data["least"]), data["unknown_slope"] * unknown)
        gaps = [0.0, *(_log_sum(rival, edges) - _log_sum(data["law"], edges) for rival in data["rivals"])]
        doubtful, beyond = self._doubtful_rise(x), data["outside"] * outside
        below = math.hypot(inside, min(gaps)) + math.hypot(beyond, data["step_share"] * doubtful)
        above = math.hypot(inside, max(gaps)) + math.hypot(beyond, (1 - data["step_share"]) * doubtful)
        return below, above


class _Series:
    """The predictor of one architecture or implementation."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self.data = data
        self.log_ranges = [(math.log(low), math.log(high)) for low, high in data["ranges"]]
        self.model: _Curve | _Terms | _Surface
        if "curve" in data:
            self.model = _Curve(data["curve"])
        elif "terms" in data:
            self.model = _Terms(data["terms"])
        else:
            self.model = _Surface(data["surface"], self.log_ranges)

    def _outside(self, x: Row) -> float:
        ranges = zip(x, self.log_ranges, strict=True)
        return sum(max(low - one - _ROUNDING, one - high - _ROUNDING, 0) for one, (low, high) in ranges)

    def _unknown(self, x: Row) -> float:
        """The distance to the nearest measured combination, fading to 0 where that is not far."""
        if not (neighbours := self.data["neighbours"]):
            return 0.0
        distance = min(math.dist(x, point) for point in neighbours["points"])
        return float(distance * min(max((distance / neighbours["reach"] - 1) / neighbours["fading"], 0), 1))

    def interval(self, values: Row) -> tuple[float, float]:
        x, y = list(map(math.log, values)), self.model.log_amount(values)
        edges = [min(max(one, low), high) for one, (low, high) in zip(x, self.log_ranges, strict=True)]
        below, above = self.model.band(values, self._unknown(edges), self._outside(x))
        down, up = self.data["swing"]
        return _amount(y - math.hypot(below, down)), _amount(y + math.hypot(above, up))

    def extrapolates(self, values: Row) -> bool:
        x = list(map(math.log, values))
        return self._outside(x) > 0 or self._unknown(x) > 0


class _Lines(NamedTuple):
    """A plain curve, laid out for speed."""

    edges: Row
    lines: Sequence[tuple[float, float, float]]
    scatter: Mapping[float, float]


def _lines_of(model: object) -> _Lines | None:
    if not isinstance(model, _Curve) or model.data["kinds"] or model.data["padding"] is not None:
        return None
    x, y = model.data["x"], model.data["y"]
    inner = [(x[row], y[row], (y[row + 1] - y[row]) / (x[row + 1] - x[row])) for row in range(len(x) - 1)]
    return _Lines(x, [(x[0], y[0], 0.0), *inner, (x[-1], y[-1], 0.0)], model.scatter)


class ExportedModel:
    """The predictors of one symbol, in the `unit` of its metric.

    A point is a size, or the parameters by name or as a mapping. `arch` is one of `architectures`, and is by default
    the fastest at that point. A value that is not a finite number above zero raises a `ValueError`.

    Attributes:
        about: What was measured, where and when.
        ranges: For each architecture, the smallest and the largest measured value of each parameter.
    """

    def __init__(self, document: Mapping[str, Any], error: type[ValueError] = ValueError) -> None:
        self.symbol: str = document["symbol"]
        self.unit: str = document["unit"]
        self.level: float = document["level"]
        self.parameters: tuple[str, ...] = tuple(document["parameters"])
        self.about = {one["name"]: one["about"] for one in document["series"]}
        self._series = {one["name"]: _Series(one) for one in document["series"]}
        self.architectures: tuple[str, ...] = tuple(self._series)
        self.ranges = {
            name: dict(zip(self.parameters, map(tuple, one.data["ranges"]), strict=True))
            for name, one in self._series.items()
        }
        self._aliases, self._held, self._error = document["aliases"], document["held"], error
        self._lines = {name: _lines_of(one.model) for name, one in self._series.items()}
        if len(self._series) == 1:
            self._lines[None] = self._lines[self.architectures[0]]

    def predict(self, point: Point = None, /, arch: str | None = None, **named: float) -> float:
        """The typical amount of one call."""
        size: Any = point
        if type(size) in (int, float) and not named and (lines := self._lines.get(arch)) and 0 < size < 1e300:
            edges, segments, scatter = lines
            x = math.log(size)
            start_x, start_y, slope = segments[bisect_right(edges, x)]
            return math.exp(start_y + slope * (x - start_x) + scatter.get(size, 0.0))
        values = self._values(point, named)
        return _amount(self._chosen(values, arch).model.log_amount(values))

    def interval(
        self, point: Point = None, /, arch: str | None = None, level: float | None = None, **named: float
    ) -> tuple[float, float]:
        """The bounds between which a new run should fall, with the probability that it was exported for."""
        if level not in (None, self.level):
            raise self._error(f"It has the interval at level {self.level}. Export it again with --level {level}.")
        values = self._values(point, named)
        return self._chosen(values, arch).interval(values)

    def extrapolates(self, point: Point = None, /, arch: str | None = None, **named: float) -> bool:
        """Whether a point lies outside what was measured."""
        values = self._values(point, named)
        return self._chosen(values, arch).extrapolates(values)

    def fastest(self, point: Point = None, /, **named: float) -> str:
        """The architecture or implementation with the least amount."""
        return self._least(self._values(point, named))

    def _least(self, values: Row) -> str:
        return min(self.architectures, key=lambda name: self._series[name].model.log_amount(values))

    def _chosen(self, values: Row, arch: str | None) -> _Series:
        if arch is None:
            arch = self._least(values) if len(self._series) > 1 else self.architectures[0]
        if arch not in self._series:
            raise self._error(f"There is no architecture {arch!r}. It has {self.architectures}.")
        return self._series[arch]

    def _values(self, point: Point, named: Mapping[str, float]) -> list[float]:
        if point is None or isinstance(point, Mapping):
            pairs = [*(point or {}).items(), *named.items()]
        else:
            pairs = [("size" if "size" in self.parameters or named else self.parameters[0], point), *named.items()]
        pairs = [(self._aliases.get(name, name), value) for name, value in pairs]
        pairs = [(name, value) for name, value in pairs if name not in self._held or value != self._held[name]]
        if sorted(name for name, _ in pairs) != sorted(self.parameters):
            held = f" It was measured only at {self._held}." if self._held else ""
            raise self._error(f"This model takes {', '.join(self.parameters)}, each once.{held}")
        given: dict[str, Any] = dict(pairs)
        for name, value in given.items():
            if isinstance(value, bool) or not isinstance(value, Real) or not (value < 1e308 and float(value) > 0):
                raise self._error(f"{name} is {value!r}; it must be a finite number above zero.")
        return [float(given[name]) for name in self.parameters]
