"""What changed from a baseline, for people."""

import math
from collections import Counter
from collections.abc import Callable

from perfmodels.common.text import counted, listed
from perfmodels.comparison.curves import FILLED_IN
from perfmodels.comparison.regression.change import AddedTime, BandChange, Change, Estimate, PointChange, Shift
from perfmodels.comparison.regression.gate import Changes
from perfmodels.measurements.metrics import TIME, metric_named
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import (
    LARGEST_AS_PERCENT,
    from_to,
    point_cells,
    point_terms,
    signed,
    size_format,
    times,
)
from perfmodels.views.text.table import shortened

_ALWAYS_DETAILED = 4  # with so few series each gets a section, and with more only those that stand out
_ALWAYS_LISTED = 10  # of more, those that did not change are only counted
_MOST_DETAILED = 20
_LONGEST_ID = 120  # characters; a benchmark's is shown whole, to be pasted behind -k
_MOST_ROWS = 40
_MOST_CAVEATS = 3
_WORTH_A_GUESS = 0.1  # a change this large is mentioned even where noise could explain it
_USELESS_WIDTH = 1000  # an interval that reaches this many times the estimate says nothing

_DIRECTIONS = {"unchanged": "no clear change", "unknown": "cannot tell", "mixed": "slower in part, faster in part"}
_SIGNS = {0: "", 1: "slower", -1: "faster"}
_VERDICTS = {"pass": "pass", "regression": "REGRESSION", "undecided": "UNDECIDED"}


def write(page: Page, result: Changes) -> None:
    page.heading(f"Compared with {result.baseline}", 1)
    if page.is_markdown:  # the reader of a pull request may read no further
        page.paragraph(" ".join(conclusions(result)))
    if result.changes:
        _overview(page, result)
    detailed = _worth_a_section(result)
    for change in detailed:
        with page.folded(f"{change.symbol} on {change.name}", shut=change.verdict != "regression"):
            _details(page, change)
    if remarks := [*_shared_notes(result, detailed), *left_out(result), *result.notes]:
        page.heading("Remarks", 2)
        for remark in remarks:
            page.line(remark)
    if page.is_markdown:  # that reader does not see stderr
        for error in result.errors:
            page.paragraph(f"Error: {error.splitlines()[0]}")
    else:
        page.paragraph(" ".join(conclusions(result)))


def _overview(page: Page, result: Changes) -> None:
    is_long = len(result.changes) > _ALWAYS_LISTED
    shown = [change for change in result.changes if _stands_out(change) or not is_long]
    rows = [
        [
            shortened(change.symbol, _LONGEST_ID),
            change.name,
            signed(change.overall.change),
            interval(change.overall),
            outcome(change),
        ]
        for change in shown
    ]
    if rows:
        series = "architecture (variant)" if any(change.variant for change in shown) else "architecture"
        page.table(["symbol", series, "change", "95% interval", "result"], rows, left=(0, 1, 4))
    if others := len(result.changes) - len(shown):
        page.line(f"{counted(others, 'series', 'series')} did not clearly change; --format csv has them all.")
    page.line(
        "Each interval is widened on the side of 'no change', since many comparisons are many chances of a false alarm."
    )


def _worth_a_section(result: Changes) -> list[Change]:
    if len(result.changes) <= _ALWAYS_DETAILED:
        return list(result.changes)
    # What passes, or is only too noisy to judge, is in the overview and needs no more.
    needs_details = [
        change
        for change in result.changes
        if change.verdict != "pass" and (change.direction not in ("unchanged", "unknown") or change.doubt)
    ]
    return needs_details[:_MOST_DETAILED]


def _stands_out(change: Change) -> bool:
    return change.direction != "unchanged" or change.verdict not in (None, "pass")


def added_time(one: AddedTime) -> str:
    calls = f"in {counted(one.new_calls, 'call')}"
    if one.old_calls != one.new_calls:
        calls = f"and {counted(one.old_calls, 'call')} became {one.new_calls:,}"
    return f"{one.function} ({one.file}:{one.line}) added {TIME.format(one.added)}, {calls}."


def interval(estimate: Estimate) -> str:
    low, high = estimate.low, estimate.high
    if low is None or high is None:
        return "unknown"
    if high > _USELESS_WIDTH * (1 + estimate.change):
        return "too wide to tell"
    if high >= LARGEST_AS_PERCENT:
        return f"{times(1 + low)} to {times(1 + high)}"
    return f"{signed(low)} to {signed(high)}"


def outcome(change: Change) -> str:
    """One series' result in a few words."""
    overall, worst = change.overall, change.worst
    words = _DIRECTIONS.get(change.direction, change.direction)
    if change.direction == "unchanged" and abs(overall.change) > _WORTH_A_GUESS:
        words = f"perhaps {'slower' if overall.change > 0 else 'faster'}, but too noisy to be sure"
    words = _in_words_of(change, words)
    if worst is not overall:
        words += f"; at {_where(change, worst)} {signed(worst.change)} ({interval(worst)})"
    if change.doubt:
        words += "; but see the remark"
    return f"{_VERDICTS[change.verdict]}: {words}" if change.verdict else words


def direction(change: Change) -> str:
    """As `outcome`, with no further figure."""
    return _in_words_of(change, _DIRECTIONS.get(change.direction, change.direction))


def _in_words_of(change: Change, text: str) -> str:
    """A direction, as its metric calls it: memory is larger, and not slower."""
    metric = metric_named(change.metric)
    return text.replace("slower", metric.more).replace("faster", metric.less)


def _where(change: Change, part: Estimate) -> str:
    if isinstance(part, BandChange):
        return f"the {part.band} sizes"
    assert isinstance(part, PointChange)
    return ", ".join(point_terms(part.size, part.params, change.size_unit))


def _details(page: Page, change: Change) -> None:
    headers, rows = size_table(change)
    page.table(headers, rows, left=[len(headers) - 1])
    for line in findings(change):
        page.line(line)


def size_table(change: Change) -> tuple[list[str], list[list[str]]]:
    """The headers and the rows. Of many sizes it has some, always with the worst and the last."""
    amount, stride = metric_named(change.metric).format, math.ceil(len(change.sizes) / _MOST_ROWS)
    rows = []
    for index, point in enumerate(change.sizes):
        if index % stride == 0 or point is change.worst or point is change.sizes[-1]:
            where = point_cells(point.size, point.params, change.size_unit).values()
            mark = "~" if point.modelled else ""
            figures = [amount(point.old), amount(point.new), mark + signed(point.change), interval(point)]
            rows.append([*where, *figures, _in_words_of(change, _SIGNS[point.sign])])
    first = change.sizes[0]
    return [*point_cells(first.size, first.params, change.size_unit), "then", "now", "change", "95% interval", ""], rows


def findings(change: Change) -> list[str]:
    """The lines under a series' table."""
    lines = [*map(added_time, change.functions), *(_band(band, change.size_unit) for band in change.bands)]
    if change.exponent:
        lines.append(_shift("Growth exponent", change.exponent, "{:.2f}".format))
    if change.fixed_cost and (change.fixed_cost.old or change.fixed_cost.new):
        lines.append(_shift("Fixed cost", change.fixed_cost, metric_named(change.metric).format))
    if len(change.sizes) > _MOST_ROWS:
        lines.append(f"The table shows some of {counted(len(change.sizes), 'point')}; --format csv has them all.")
    if change.overall.low is not None:
        lines.append(f"Evidence: {change.evidence}")
    return [*lines, *change.notes]


def _band(band: BandChange, size_unit: str | None) -> str:
    title = f"{band.band.capitalize()} sizes"
    if sizes := from_to(size_format(size_unit)(end) for end in (band.first, band.last) if end):
        title += f", {sizes}"
    return f"{title}: {signed(band.change)} ({interval(band)})"


def _shift(what: str, shift: Shift, words: Callable[[float], str]) -> str:
    if not shift.changed or shift.low is None or shift.high is None:
        return f"{what}: no clear change ({words(shift.old)} then, {words(shift.new)} now)"
    least, most = sorted((abs(shift.low), abs(shift.high)))
    way = "up" if shift.new > shift.old else "down"
    return f"{what}: changed from {words(shift.old)} to {words(shift.new)} ({way} by {words(least)} to {words(most)})"


def _shared_notes(result: Changes, detailed: list[Change]) -> list[str]:
    """Of the series that get no section of their own, each note once."""
    symbols_of: dict[str, list[str]] = {}
    for change in result.changes:
        if any(change is other for other in detailed):
            continue
        for note in change.notes:
            if note.kind != FILLED_IN:  # it explains a mark in a table that is not shown
                symbols_of.setdefault(note, []).append(change.symbol)
    return [f"{listed(dict.fromkeys(symbols), 5)}: {note}" for note, symbols in symbols_of.items()]


def left_out(result: Changes) -> list[str]:
    """What was not compared, with one line for each reason."""
    names_of: dict[str, list[str]] = {}
    for skipped in result.skipped:
        name = f"{skipped.symbol} on {skipped.name}" if skipped.name else skipped.symbol
        names_of.setdefault(skipped.reason, []).append(name)
    return [f"Not compared: {listed(names, 30)}. {reason}" for reason, names in names_of.items()]


def conclusions(result: Changes) -> list[str]:
    """The verdict in words, and what to do next."""
    if not result.changes:
        sentences = ["Nothing could be compared."]
        if not result.errors:
            sentences.append(
                "Run perfmodel-calibrate on both versions, with the same --arch and --sizes, or use --measure."
            )
        return sentences
    sentences = [_in_words_of(result.changes[0], sentence) for sentence in _verdict(result)]
    doubted = [change for change in result.changes if change.doubt and change.verdict != "regression"]
    sentences += [f"{change.symbol} on {change.name}: {change.doubt}" for change in doubted[:_MOST_CAVEATS]]
    if (
        not result.interleaved
        and not metric_named(result.changes[0].metric).assume.is_exact
        and any(map(_has_changed, result.changes))
    ):
        sentences.append("The two sides were timed at different moments; --measure rules out drift of the machine.")
    return sentences


def _has_changed(change: Change) -> bool:
    return change.verdict == "regression" or change.direction in ("slower", "faster", "mixed")


def _verdict(result: Changes) -> list[str]:
    total = counted(len(result.changes), "series", "series")
    if result.fail_above is None:
        directions = Counter(_DIRECTIONS.get(change.direction, change.direction) for change in result.changes)
        counts = "; ".join(f"{count} {words}" for words, count in directions.items())
        return [f"Of {total}: {counts}."]

    too_slow = f"slower by more than {100 * result.fail_above:g}%"
    if any(change.threshold != result.fail_above for change in result.changes):
        too_slow += ", or than its own threshold"
    verdicts = Counter(change.verdict for change in result.changes)
    if result.verdict == "regression":
        return [f"REGRESSION: {verdicts['regression']} of {total} {too_slow}."]
    if result.verdict == "pass":
        passed = f"PASS: {total} compared, and none is {too_slow}."
        return [passed, *([f"Not compared: {len(result.skipped):,}."] if result.skipped else []), *_rare_calls(result)]
    if not verdicts["undecided"]:
        return ["UNDECIDED: what was compared passes, but not everything could be compared."]
    return [f"UNDECIDED: {verdicts['undecided']} of {total} may or may not be {too_slow}.", *_how_to_decide(result)]


def _rare_calls(result: Changes) -> list[str]:
    counts = [change.calls for change in result.changes if change.calls and change.metric == TIME.name]
    if not counts:
        return []
    return [
        f"Medians are compared, so a slow call that is rarer than about one in {min(counts):,} may have gone unseen."
    ]


def _how_to_decide(result: Changes) -> list[str]:
    if all(change.doubt for change in result.changes if change.verdict == "undecided"):
        return []  # more samples would not help
    if result.interleaved:
        return ["Try a larger --budget, or fewer --sizes, or choose among a suite's benchmarks with -k."]
    return [
        "Add runs, with perfmodel-calibrate --append or by importing more, or time both versions in turns with "
        "--measure."
    ]
