"""When a paired comparison stops, on plain numbers.

A *block* is one pair of fresh processes, and is one piece of evidence. In it, each subject that is still undecided has
a *turn* of one or more rounds.
"""

LOOKS_AFTER = (4, 5, 6, 8, 10, 13, 16, 20, 25)  # blocks; each look widens the intervals, so the later ones are few
LOOKS = len(LOOKS_AFTER)
FEWEST_BLOCKS = 2  # so many are measured even past the budget, since one gives no interval

_PLANNED_BLOCKS = 10  # among which the budget is divided
_MOST_ROUNDS = 60  # of one turn; more would only pin down the luck of its processes
_ROUNDS_FOR_A_MEDIAN = 3
_LONGEST_FOR_A_MEDIAN = 0.5  # seconds; a disturbance is a small part of a longer round


def seconds_of_turn(left: float, blocks_done: int, turns: int, start: float, enough: float) -> float:
    """A turn's share of the budget that is `left`, or less where that is `enough`.

    It is never enough to measure for less time than the processes took to `start`.
    """
    block = left / max(_PLANNED_BLOCKS - blocks_done, 1) - start
    return min(block / turns, max(enough, start / turns))


def turn_goes_on(rounds: int, spent: float, last_round: float, seconds: float) -> bool:
    """After one or more rounds: whether most of another fits into the turn's `seconds`."""
    if rounds < _ROUNDS_FOR_A_MEDIAN:
        seconds = max(seconds, _LONGEST_FOR_A_MEDIAN)
    return rounds < _MOST_ROUNDS and spent + last_round / 2 <= seconds


def may_go_on(blocks_done: int, least_block: float, left: float) -> bool:
    """Whether there is room for another block, which takes at least `least_block` seconds."""
    return blocks_done < FEWEST_BLOCKS or (blocks_done < LOOKS_AFTER[-1] and least_block <= left)
