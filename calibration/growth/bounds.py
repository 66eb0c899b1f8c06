"""Bounds on growth as people write them: `n log n`, `O(n^2)`, `sqrt(n)`, `2^n`."""

import re
from dataclasses import dataclass

import numpy as np

from perfmodels.common.text import quoted
from perfmodels.errors import DataError
from perfmodels.measurements.entries import Floats

_WORDS = {
    "constant": "1",
    "logarithmic": "log n",
    "linear": "n",
    "linearithmic": "n log n",
    "quadratic": "n^2",
    "cubic": "n^3",
}
_NUMBER = r"\d{1,2}(?:\.\d{1,6})?"
_FACTOR = re.compile(
    rf"""[\s*·]*(?:
        (?P<logarithm> (?:log(?:2|10)?|lg|ln) \s* (?:\^(?P<early>{_NUMBER}))?
                       \s* (?:\(\s*n\s*\)|n) (?:\^(?P<late>{_NUMBER}))? )
      | (?P<root> sqrt \s* (?:\(\s*n\s*\)|n) )
      | (?P<base>{_NUMBER}) \^ n
      | (?P<size> n (?:\^ \(? (?P<power>{_NUMBER}) \)? )? )
      | 1 (?![\d.])
    )\s*""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Bound:
    """n^power · (log n)^logarithms · base^n."""

    text: str
    power: float = 0.0
    logarithms: float = 0.0
    base: float = 1.0

    def log_at(self, sizes: Floats) -> Floats:
        logs = np.log(sizes)
        return np.asarray(self.power * logs + self.logarithms * np.log(np.maximum(logs, 1)) + sizes * np.log(self.base))


def parse_bound(text: str) -> Bound:
    rest = str(text).strip().lower().replace("**", "^").replace("²", "^2").replace("³", "^3")
    rest = re.sub(r"\s*\^\s*", "^", re.sub(r"^[oθ]\s*\((.*)\)$", r"\1", _WORDS.get(rest, rest)))
    power, logarithms, base = 0.0, 0.0, 1.0
    while True:
        factor = _FACTOR.match(rest)
        if factor is None or (factor["base"] and float(factor["base"]) <= 1):
            raise DataError(
                f"{quoted(str(text))} is not a growth: it cannot be read at {quoted(rest)}. "
                "Write a product in n, such as 1, log n, sqrt(n), n, n log n, n^2 or 2^n."
            )
        if factor["logarithm"]:
            logarithms += float(factor["early"] or factor["late"] or 1)
        elif factor["root"]:
            power += 0.5
        elif factor["base"]:
            base *= float(factor["base"])
        elif factor["size"]:
            power += float(factor["power"] or 1)
        if not (rest := rest[factor.end() :]):
            return Bound(str(text).strip(), power, logarithms, base)
