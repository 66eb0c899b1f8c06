"""Sums of calls as people write them: `t*potrf(b) + t*(t-1)/2*trsm(b)`. They are parsed here, and never run."""

import contextlib
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from perfmodels.common.text import printable, quoted
from perfmodels.common.units import scaled_size
from perfmodels.errors import DataError

_TOKEN = re.compile(
    r"""(?P<number> (?:\d+\.?\d*|\.\d+) (?:[eE][-+]?\d+|[kKMGT]i?)? (?![\w.]) )
      | (?P<name> [^\W\d][\w.:]* | "[^"]+" | '[^']+' )
      | (?P<sign> \*\* | // | [-+*/^(),=] )
      | (?P<other> [\w.]+ | \S )""",
    re.VERBOSE,
)
_OPERATORS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "^": math.pow,
    "**": math.pow,
}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    "ceil": math.ceil,
    "floor": math.floor,
    "sqrt": math.sqrt,
    "log2": math.log2,
    "min": min,
    "max": max,
}
_SHOWN = 50  # characters on each side of a slip
_WHOLE = 1e-9  # a count or a size that is this close to a whole number is that number


class CallsOfSymbol(NamedTuple):
    """So many calls of a symbol, with its arguments by name. `position` is where its name stands in the text."""

    times: float
    symbol: str
    arguments: Mapping[str, float | str]
    position: int


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


_Value = float | list[CallsOfSymbol]


def slip(text: str, position: int, problem: str) -> str:
    """A message that points at a place in the text."""
    start = max(position - _SHOWN, 0)
    before, after = (printable(re.sub(r"\s", " ", part)) for part in (text[start:position], text[position:][:_SHOWN]))
    return f"{problem}\n  {before}{after}\n  {' ' * len(before)}^"


def names_in(text: str) -> set[str]:
    return {match[0] for match in _TOKEN.finditer(text) if match.lastgroup == "name"}


def calls_in(text: str, variables: Mapping[str, float]) -> list[CallsOfSymbol]:
    """The calls of a sum at these values of its variables. Those of the same kernel and arguments are joined."""
    try:
        calls = _Parser(text, variables).whole()
    except RecursionError:
        raise DataError("The sum is nested too deeply. Write it with fewer brackets.") from None
    joined: dict[object, CallsOfSymbol] = {}
    for call in calls:
        key = call.symbol, tuple(sorted(call.arguments.items()))
        joined[key] = joined[key]._replace(times=joined[key].times + call.times) if key in joined else call
    for call in joined.values():
        if not -_WHOLE < call.times < math.inf:
            raise DataError(slip(text, call.position, f"{quoted(call.symbol)} would be called {call.times:g} times."))
    return [call._replace(times=_rounded(call.times)) for call in joined.values()]


def _rounded(number: float) -> float:
    return round(number) if abs(number - round(number)) < _WHOLE * max(abs(number), 1) else number


class _Parser:
    """By recursive descent. Each rule gives a number, or the calls that it stands for."""

    def __init__(self, text: str, variables: Mapping[str, float]) -> None:
        self._text = text
        self._variables = variables
        tokens = [_Token(str(match.lastgroup), match[0], match.start()) for match in _TOKEN.finditer(text)]
        self._rest = [_Token("end", "", len(text)), *reversed(tokens)]

    def whole(self) -> list[CallsOfSymbol]:
        value = self._sum()
        if self._next.kind != "end":
            raise self._unexpected("+ or *")
        if not isinstance(value, list):
            raise DataError(f"{quoted(self._text)} calls no kernel. Write a sum such as '16*potrf(256) + gemm(256)'.")
        return value

    @property
    def _next(self) -> _Token:
        return self._rest[-1]

    def _take(self, *signs: str) -> _Token | None:
        return self._rest.pop() if self._next.kind == "sign" and self._next.text in signs else None

    def _error(self, token: _Token, problem: str) -> DataError:
        return DataError(slip(self._text, token.position, problem))

    def _unexpected(self, wanted: str) -> DataError:
        found = "The sum ends" if self._next.kind == "end" else f"There is {quoted(self._next.text)}"
        return self._error(self._next, f"{found} where {wanted} should be.")

    def _close(self) -> None:
        if not self._take(")"):
            raise self._unexpected("')'")

    def _sum(self) -> _Value:
        value = self._product()
        while sign := self._take("+", "-"):
            value = self._apply(sign, value, self._product())
        return value

    def _product(self) -> _Value:
        value = self._power()
        while sign := self._take("*", "/", "//"):
            value = self._apply(sign, value, self._power())
        return value

    def _power(self) -> _Value:
        if minus := self._take("-"):
            return self._apply(minus._replace(text="*"), -1.0, self._power())
        value = self._atom()
        sign = self._take("^", "**")
        return self._apply(sign, value, self._power()) if sign else value

    def _atom(self) -> _Value:
        if self._take("("):
            value = self._sum()
            self._close()
            return value
        if self._next.kind not in ("number", "name"):
            raise self._unexpected("a number, a variable or a kernel")
        token = self._rest.pop()
        if token.kind == "number":
            digits = token.text.rstrip("kKMGTi")
            with self._pointing_at(token):
                return scaled_size(digits, token.text[len(digits) :])
        if self._take("("):
            return self._function(token) if token.text in _FUNCTIONS else self._call(token)
        if token.text not in self._variables:
            advice = f"Give it as {token.text}=128 after the sum, or call a kernel as {token.text}(128)."
            raise self._error(token, f"{quoted(token.text)} has no value. {advice}")
        return float(self._variables[token.text])

    def _number(self) -> float:
        start, value = self._next, self._sum()
        if isinstance(value, list):
            raise self._error(start, "A kernel cannot be an argument.")
        return value

    def _function(self, name: _Token) -> float:
        values = [self._number()]
        while self._take(","):
            values.append(self._number())
        self._close()
        with self._pointing_at(name):
            return float(_FUNCTIONS[name.text](*values))

    def _call(self, name: _Token) -> list[CallsOfSymbol]:
        arguments: dict[str, float | str] = {}
        while self._next.text != ")" and (not arguments or self._take(",")):
            start = self._next
            key, value = self._argument()
            if key in arguments:
                raise self._error(start, "Give the size once, and each other parameter once by name, as in m=64.")
            arguments[key] = value
        self._close()
        return [CallsOfSymbol(1, name.text.strip("\"'"), arguments, name.position)]

    def _argument(self) -> tuple[str, float | str]:
        key = "size"
        if self._next.kind == "name" and self._rest[-2].text == "=":
            key = self._rest.pop().text
            self._take("=")
            if self._next.text[:1] in ("'", '"') and self._next.kind == "name":
                return key, self._rest.pop().text[1:-1]
        start, value = self._next, self._number()
        if not 0 < value < math.inf:
            raise self._error(start, f"{key} is {value:g} here; it must be a finite number above zero.")
        return key, _rounded(value) or value

    def _apply(self, sign: _Token, left: _Value, right: _Value) -> _Value:
        if isinstance(right, list) and not isinstance(left, list) and sign.text == "*":
            left, right = right, left
        with self._pointing_at(sign):
            if not isinstance(left, list) and not isinstance(right, list):
                return _OPERATORS[sign.text](left, right)
            if isinstance(left, list) and isinstance(right, list) and sign.text == "+":
                return left + right
            if isinstance(left, list) and not isinstance(right, list) and sign.text in ("*", "/"):
                return [call._replace(times=_OPERATORS[sign.text](call.times, right)) for call in left]
        raise self._error(sign, "Kernels can only be added to each other, and multiplied by a count.")

    @contextlib.contextmanager
    def _pointing_at(self, token: _Token) -> Iterator[None]:
        try:
            yield
        except (ArithmeticError, ValueError, TypeError) as error:
            raise self._error(token, f"This cannot be worked out: {str(error).rstrip('.')}.") from None
