"""--design auto: choosing the points of a grid that the budget allows, spread as widely as it allows."""

from collections.abc import Sequence

import numpy as np

from perfmodels.calibration.definition import Point
from perfmodels.calibration.sampling.visiting import Visitor
from perfmodels.common.notes import Note
from perfmodels.common.text import listed
from perfmodels.common.units import format_size
from perfmodels.measurements.entries import Floats

_CHOOSING_SHARE = 0.45  # of the budget; further rounds and processes get the rest
_DEAREST_POINT = 0.15  # of the budget, for one first visit
_THRIFT = 0.25  # a point is worth its distance from the measured ones over its cost to this power
_CHEAP = 0.005  # of the budget; cheaper points all count as equally cheap
_FEWEST_PER_AXIS = 3  # so many points are measured whatever the budget, since fewer give no model

_PRIOR_EXPONENT = 1.5  # of the cost in each parameter, until the measurements say otherwise
_PRIOR_WEIGHT = 0.3
_EXPONENT_MARGIN = 0.3  # since the cost grows faster once the fixed part is left behind


def choose_points(visitor: Visitor, grid: Sequence[Point]) -> None:
    """Put the chosen points into the `planned` of the visitor's samples, each visited once."""
    budget, samples = visitor.budget, visitor.samples
    x = np.log([list(point.as_dict().values()) for point in grid])
    x = x[:, np.ptp(x, axis=0) > 0]
    # Each axis counts alike, however many doublings it spans.
    scaled = x / np.ptp(x, axis=0)
    distances = np.full(len(grid), np.inf)
    measured: list[int] = []
    row: int | None = int(x.sum(axis=1).argmin())
    while row is not None:
        samples.planned.append(grid[row])
        if visitor.step(grid[row], visitor.timeout):
            measured.append(row)
        distances = np.minimum(distances, np.linalg.norm(scaled - scaled[row], axis=1))
        costs = _first_visit_costs(x, measured, [samples.by_point[grid[one]].first_visit_cost for one in measured])
        allowed = min(budget.share(_DEAREST_POINT), budget.left - budget.share(1 - _CHOOSING_SHARE))
        is_open = distances > 0
        if len(samples.planned) < _FEWEST_PER_AXIS * x.shape[1] and is_open.any():
            allowed = max(allowed, costs[is_open].min())
        worth = distances / np.maximum(costs, budget.share(_CHEAP)) ** _THRIFT * (costs <= allowed)
        row = int(worth.argmax()) if worth.max() > 0 else None
    visitor.rounds.advance()
    if note := _values_not_reached(grid, [grid[one] for one in measured]):
        samples.notes.append(note)


def _first_visit_costs(x: Floats, measured: Sequence[int], seconds: Sequence[float]) -> Floats:
    """A cautious estimate for each row: the least that any measured point's cost grows to on the way there."""
    if not measured:
        return np.asarray(np.exp(x.sum(axis=1) - x.sum(axis=1).max()) * 1e-9)  # all that is known is their order
    known, y = x[list(measured)], np.log(np.maximum(seconds, 1e-9))
    weights = np.exp((y - y.max()) / 2)  # the dear points show the growth, and the cheap ones the fixed cost
    centred_x, centred_y = known - weights @ known / weights.sum(), y - weights @ y / weights.sum()
    products = (centred_x.T * weights) @ centred_x + _PRIOR_WEIGHT * np.eye(x.shape[1])
    exponents = np.linalg.solve(products, (centred_x.T * weights) @ centred_y + _PRIOR_WEIGHT * _PRIOR_EXPONENT)
    upwards, downwards = np.maximum(exponents + _EXPONENT_MARGIN, 1), np.maximum(-exponents, 0)
    estimates = np.full(len(x), np.inf)
    for start, log_cost in zip(known, y, strict=True):
        steps = x - start
        estimates = np.minimum(estimates, log_cost + steps.clip(min=0) @ upwards - steps.clip(max=0) @ downwards)
    return np.asarray(np.exp(estimates))


def _values_not_reached(grid: Sequence[Point], measured: Sequence[Point]) -> Note | None:
    if not measured:
        return None
    largest = {name: max(point.as_dict()[name] for point in measured) for name in grid[0].as_dict()}
    short = {name: value for name, value in largest.items() if value < max(point.as_dict()[name] for point in grid)}
    if not short:
        return None
    return Note(
        "design-fell-short",
        f"The budget reached only {listed(f'{name} = {format_size(value)}' for name, value in short.items())}.",
        "For larger values, raise --budget.",
        python_advice="For larger values, raise budget=.",
        reached=short,
    )
