"""Rebuilds the command that was given to hyperfine, `seq {n}`, from those it ran, `seq 100` and `seq 200`."""

import itertools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_MOST_PLACES = 64
_MOST_TRIED = 8  # places whose every combination is tried
_EFFORT = 20_000_000  # characters of all candidates together


class _Place(NamedTuple):
    start: int
    end: int
    name: str
    whole: bool
    """The value is not a piece of a longer word or number."""


def templates(runs: Sequence[tuple[str, Mapping[str, str]]]) -> list[str]:
    """For each command and its parameters, the template that explains the most commands.

    A value's digits may also stand where no parameter was, as in `gzip -1 part1`. Only other values can show that.
    """
    affordable = _EFFORT // (sum(len(command) + 200 for command, _ in runs) + 1)
    tried = min(_MOST_TRIED, max(affordable.bit_length() - 1, 0))
    candidates = [_candidates(command, parameters, tried) for command, parameters in runs]
    explained: dict[str, set[object]] = defaultdict(set)
    for (_, parameters), found in zip(runs, candidates, strict=True):
        for template in found:
            explained[template].add(frozenset(parameters.items()))
    return [max((len(explained[one]), score, one) for one, score in found.items())[2] for found in candidates]


def _candidates(command: str, parameters: Mapping[str, str], tried: int) -> dict[str, int]:
    """The templates that give this command, each with how likely it looks on its own."""
    places = [
        _Place(found.start(), found.start() + len(value), name, _whole(command, found.start(), len(value)))
        for name, value in itertools.islice(parameters.items(), _MOST_PLACES)
        if value
        for found in itertools.islice(re.finditer(f"(?={re.escape(value[:200])})", command), _MOST_PLACES)
        if command.startswith(value, found.start())
    ]
    places.sort(key=lambda place: not place.whole)
    choices = [places, [place for place in places if place.whole]]
    choices += [list(some) for count in range(tried + 1) for some in itertools.combinations(places[:tried], count)]
    candidates: dict[str, int] = {}
    for chosen in choices:
        template, position, score = "", 0, 0
        for place in sorted(chosen):
            if place.start >= position:
                template += f"{command[position : place.start]}{{{place.name}}}"
                position, score = place.end, score + (1 if place.whole else -1)
        candidates[template + command[position:]] = score
    return candidates


def _whole(command: str, start: int, length: int) -> bool:
    before, after = command[max(start - 1, 0) : start], command[start + length : start + length + 1]
    return not before.isalnum() and not after.isalnum()
