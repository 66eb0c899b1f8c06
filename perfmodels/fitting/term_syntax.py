"""Terms as text, such as `m*n*k + m^2 + n/threads`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from perfmodels.errors import DataError
from perfmodels.fitting.numerics import Floats

_FACTOR = re.compile(
    r"""(?P<operator> [*/]? ) \s*
        (?P<name> [^\W\d]\w* | 1 ) \s*
        (?: \^ \s* \(? (?P<exponent> -?\d+\.?\d* ) \)? )? \s*""",
    re.VERBOSE,
)
_EXPONENT_LIMIT = 20  # an exponent from this up is refused


@dataclass(frozen=True)
class Term:
    """A coefficient times a product of powers of the parameters."""

    coefficient: float
    powers: Mapping[str, float]
    """Without the parameters whose power is 0; the constant has none."""

    @property
    def name(self) -> str:
        """The product as text, such as `m*n^2`. The constant's is `1`."""
        factors = [name if power == 1 else f"{name}^{power:g}" for name, power in self.powers.items()]
        return "*".join(factors) or "1"


def term_names(terms: Iterable[str]) -> list[str]:
    """The parameters that these terms mention, in order."""
    mentioned = [factor["name"] for term in terms for factor in _FACTOR.finditer(term)]
    return [name for name in dict.fromkeys(mentioned) if name != "1"]


def parse_terms(terms: str | Sequence[str], names: Sequence[str]) -> Floats:
    """The exponents of a sum, with a row for each term and a column for each name. The constant is always the first."""
    whole_sum = terms if isinstance(terms, str) else "+".join(terms)
    constant = (0.0,) * len(names)
    rows = [constant, *(_parse_term(text.strip(), names) for text in re.split(r"[+,]", whole_sum))]
    return np.array(list(dict.fromkeys(rows)))


def _parse_term(text: str, names: Sequence[str]) -> tuple[float, ...]:
    exponents = dict.fromkeys(names, 0.0)
    # With an operator before the first factor too, all are read alike.
    rest = "*" + text.replace("**", "^").replace("·", "*")
    while rest:
        factor = _FACTOR.match(rest)
        if not factor or not _is_valid(factor, names):
            raise DataError(
                f"The term {text!r} cannot be read at {rest.lstrip('*')!r}. "
                f"Write a product of powers of {', '.join(names)}, as in {'*'.join(names)} + {names[0]}^2."
            )
        if factor["name"] != "1":
            exponent = float(factor["exponent"] or 1)
            exponents[factor["name"]] += -exponent if factor["operator"] == "/" else exponent
        rest = rest[factor.end() :]
    return tuple(exponents.values())


def _is_valid(factor: re.Match[str], names: Sequence[str]) -> bool:
    is_known = factor["name"] == "1" or factor["name"] in names
    return bool(factor["operator"]) and is_known and abs(float(factor["exponent"] or 1)) < _EXPONENT_LIMIT
