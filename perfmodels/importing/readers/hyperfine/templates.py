"""Rebuilds the command that was given to hyperfine, `seq {n}`, from those it ran, `seq 100` and `seq 200`."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

_MOST_PLACES = 64
_MOST_TRIED = 8  # places whose every combination is tried
_OVERHEAD = 200  # characters that a candidate is counted as, beside its own
_EFFORT = 20_000_000  # characters of all candidates together


class _Occurrence(NamedTuple):
    """Where a parameter's value stands in a command."""

    start: int
    end: int
    name: str
    whole: bool
    """The value is not a piece of a longer word or number."""


def templates(runs: Sequence[tuple[str, Mapping[str, str]]]) -> list[str]:
    """For each command and its parameters, the template that explains the most commands.

    A value's digits may also stand where no parameter was, as in `gzip -1 part1`. Only other values can show that.
    """
    # Each further place doubles the candidates.
    affordable = _EFFORT // (sum(len(command) + _OVERHEAD for command, _ in runs) + 1)
    tried = min(_MOST_TRIED, max(affordable.bit_length() - 1, 0))
    candidates = [_candidates(command, parameters, tried) for command, parameters in runs]
    explained: dict[str, set[object]] = defaultdict(set)
    for (_, parameters), found in zip(runs, candidates, strict=True):
        for template in found:
            explained[template].add(frozenset(parameters.items()))

    def best(scores: dict[str, int]) -> str:
        return max(scores, key=lambda template: (len(explained[template]), scores[template], template))

    return [best(scores) for scores in candidates]


def _candidates(command: str, parameters: Mapping[str, str], tried: int) -> dict[str, int]:
    """The templates that give this command, each with how likely it looks on its own."""
    places = sorted(_occurrences(command, parameters), key=lambda place: not place.whole)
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


def _occurrences(command: str, parameters: Mapping[str, str]) -> Iterator[_Occurrence]:
    """They may overlap, as those of 11 in 111 do."""
    for name, value in itertools.islice(parameters.items(), _MOST_PLACES):
        start = command.find(value) if value else -1
        for _ in range(_MOST_PLACES):
            if start < 0:
                break
            yield _Occurrence(start, start + len(value), name, _whole(command, start, len(value)))
            start = command.find(value, start + 1)


def _whole(command: str, start: int, length: int) -> bool:
    before, after = command[max(start - 1, 0) : start], command[start + length : start + length + 1]
    return not before.isalnum() and not after.isalnum()
