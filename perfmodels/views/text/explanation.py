"""Which part costs the most, for people."""

from perfmodels.common.units import format_size
from perfmodels.fitting.laws import power_name
from perfmodels.measurements.part_growth import FASTER_THAN_N_LOG_N
from perfmodels.measurements.parts import place_of
from perfmodels.prediction.explaining import Explanation
from perfmodels.views.text.page import Page
from perfmodels.views.text.phrases import rough_size
from perfmodels.views.text.table import shortened

_LONGEST_NAME = 48  # a C++ template's can fill a screen


def write(page: Page, result: Explanation) -> None:
    page.heading(f"Parts of {result.symbol} at n = {format_size(result.size)}", 1)
    for sentence in conclusions(result):
        page.line(sentence)
    headers, rows = table(result)
    page.table(headers, rows, left=text_columns(headers))
    smallest, largest = map(format_size, result.measured)
    page.line(f"Measured from n = {smallest} to {largest}. A share includes what the part calls.")


def conclusions(result: Explanation) -> list[str]:
    culprit = result.culprit
    if not culprit:
        if doubtful := [part for part in result.parts if part.growth >= FASTER_THAN_N_LOG_N]:
            name, growth = shortened(doubtful[0].function, _LONGEST_NAME), power_name(doubtful[0].growth)
            return [f"{name} may grow like {growth}. To be sure, measure larger sizes, as with --aim and --budget."]
        return ["No part is seen to grow faster than n log n."]
    where = f" ({place_of(culprit.file, culprit.line)})" if culprit.file else ""
    sentences = [f"{shortened(culprit.function, _LONGEST_NAME)}{where} grows like {power_name(culprit.growth)}"]
    if culprit.overtakes_at:
        sentences[0] += f", and overtakes the rest at about n = {rough_size(culprit.overtakes_at)}"
    sentences[0] += "."
    if culprit.callers:
        spends = f", and spends that time mostly in {culprit.callees[0]}" if culprit.callees else ""
        sentences.append(f"It is called by {culprit.callers[0]}{spends}.")
    return sentences


def table(result: Explanation) -> tuple[list[str], list[list[str]]]:
    parts, largest = result.parts, result.measured[1]
    columns = {
        "part": [shortened(part.function, _LONGEST_NAME) for part in parts],
        "where": [place_of(part.file, part.line) for part in parts],
        "within": [shortened(part.caller or "", _LONGEST_NAME) for part in parts],
        f"at {format_size(largest)}": [f"{part.share_now:.0%}" for part in parts],
        f"at {format_size(result.size)}": [f"{part.share:.0%}" for part in parts],
        "90% interval": [f"{part.share_low:.0%} to {part.share_high:.0%}" for part in parts],
        "grows like": [power_name(part.growth) for part in parts],
    }
    columns = {header: cells for header, cells in columns.items() if any(cells)}
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def text_columns(headers: list[str]) -> list[int]:
    return [index for index, header in enumerate(headers) if header in ("part", "where", "within", "grows like")]
