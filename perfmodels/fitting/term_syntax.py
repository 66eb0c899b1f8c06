"""Terms as text, such as `m*n*k + n*log(n) + n/threads`.

A term is a product of powers of *factors*: the parameters, and after them their logarithms.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from perfmodels.errors import DataError
from perfmodels.fitting.numerics import Floats

_FACTOR = re.compile(
    r"""(?P<operator> [*/]? ) \s*
        (?: log2? \s* \( \s* (?P<logarithm_of> [^\W\d]\w* ) \s* \) | (?P<name> [^\W\d]\w* | 1 ) ) \s*
        (?: \^ \s* \(? (?P<exponent> -?\d+\.?\d* ) \)? )? \s*""",
    re.VERBOSE,
)
_EXPONENT_LIMIT = 20  # an exponent from this up is refused


@dataclass(frozen=True)
class Term:
    """A coefficient times a product of powers of the parameters."""

    coefficient: float
    powers: Mapping[str, float]
    """Without the parameters whose power is 0; the constant has none. A logarithm has a key such as "log(n)"."""

    @property
    def name(self) -> str:
        """The product as text, such as `m*n^2`. The constant's is `1`."""
        factors = [name if power == 1 else f"{name}^{power:g}" for name, power in self.powers.items()]
        return "*".join(factors) or "1"


def factor_names(names: Sequence[str]) -> list[str]:
    return [*names, *(f"log({name})" for name in names)]


def log_factors(log_values: Floats) -> Floats:
    """ln of each factor, from ln of each parameter along the last axis. A logarithm is to base 2, and at least 1."""
    logarithms = np.maximum(log_values / np.log(2), 1)
    return np.concatenate([log_values, np.log(logarithms)], axis=-1)


def term_names(terms: Iterable[str]) -> list[str]:
    """The parameters that these terms mention, in order."""
    mentioned = [factor["name"] or factor["logarithm_of"] for term in terms for factor in _FACTOR.finditer(term)]
    return [name for name in dict.fromkeys(mentioned) if name != "1"]


def renamed(terms: str | Sequence[str], new_name: Callable[[str], str]) -> str:
    """The sum with each parameter under its new name."""
    whole_sum = terms if isinstance(terms, str) else "+".join(terms)
    return re.sub(r"[^\W\d]\w*", lambda word: new_name(word[0]), whole_sum)


def parse_terms(terms: str | Sequence[str], names: Sequence[str]) -> Floats:
    """The exponents of a sum, with a row for each term and a column for each factor. The constant comes first."""
    whole_sum = terms if isinstance(terms, str) else "+".join(terms)
    constant = (0.0,) * len(factor_names(names))
    rows = [constant, *(_parse_term(text.strip(), names) for text in re.split(r"[+,]", whole_sum))]
    return np.array(list(dict.fromkeys(rows)))


def _parse_term(text: str, names: Sequence[str]) -> tuple[float, ...]:
    exponents = dict.fromkeys(factor_names(names), 0.0)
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
            name = factor["name"] or f"log({factor['logarithm_of']})"
            exponents[name] += -exponent if factor["operator"] == "/" else exponent
        rest = rest[factor.end() :]
    return tuple(exponents.values())


def _is_valid(factor: re.Match[str], names: Sequence[str]) -> bool:
    is_known = factor["name"] == "1" or (factor["name"] or factor["logarithm_of"]) in names
    return bool(factor["operator"]) and is_known and abs(float(factor["exponent"] or 1)) < _EXPONENT_LIMIT
