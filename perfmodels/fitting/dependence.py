"""Parameters whose effects the data cannot tell apart."""

import itertools
from collections.abc import Sequence

import numpy as np

from perfmodels.common.notes import Note
from perfmodels.common.text import listed
from perfmodels.fitting.numerics import Floats

_ROUNDING = 1e-9
_TOGETHER = 0.1  # the root mean square, in ln parameter, by which one may stray from what the others make it
_SHARE_OF_OWN = 0.1  # and as a share of its own variation
_INVOLVED = 0.05  # a smaller exponent is no part of the relation


def notes_on_constants(names: Sequence[str], x: Floats) -> list[Note]:
    """`x` has a column of logarithms for each name."""
    constant = [name for name, spread in zip(names, np.ptp(x, axis=0), strict=True) if spread == 0]
    if not constant:
        return []
    finding = f"Only one value was measured of {listed(constant)}, so the model says nothing about any other."
    return [Note("constant-parameters", finding, names=constant)]


def notes_on_dependence(names: Sequence[str], x: Floats) -> list[Note]:
    """On the parameters that were always equal, or nearly a product of powers of others."""
    columns = {name: column for name, column in zip(names, x.T, strict=True) if np.ptp(column) > 0}
    notes = []
    for one, other in itertools.combinations(list(columns), 2):
        if one in columns and other in columns and np.abs(columns[one] - columns[other]).max() < _ROUNDING:
            finding = f"{one} and {other} were always equal, so the model holds only where they are."
            notes.append(Note("confounded-parameters", finding, "Vary each alone, or drop one.", names=[one, other]))
            del columns[other]
    if together := _changing_together(columns):
        finding = (
            f"The parameters {listed(together)} only ever changed together, so the model holds only where they do."
        )
        notes.append(Note("confounded-parameters", finding, "Vary each alone.", names=together))
    return notes


def _changing_together(columns: dict[str, Floats]) -> list[str]:
    centred = {name: column - column.mean() for name, column in columns.items()}
    involved = set()
    for name, column in centred.items():
        others = [other for other in centred if other != name]
        if not others:
            break
        design = np.column_stack([centred[other] for other in others])
        exponents = np.linalg.lstsq(design, column, rcond=None)[0]
        if np.std(column - design @ exponents) < min(_TOGETHER, _SHARE_OF_OWN * column.std()):
            involved |= {name, *(other for other, one in zip(others, exponents, strict=True) if abs(one) > _INVOLVED)}
    return [name for name in columns if name in involved]
