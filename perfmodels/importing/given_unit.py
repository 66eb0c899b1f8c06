"""What --unit does to files whose headers state another unit."""

from collections.abc import Sequence

from perfmodels.common.notes import Note
from perfmodels.importing.reader import Report


def settle_given_unit(reports: Sequence[Report]) -> list[Note]:
    """The user's word wins, unless some other file needs it: a folder may mix files with and without units."""
    corrections = [(report, report.unit_correction) for report in reports if report.unit_correction]
    if not corrections:
        return []
    if len(corrections) < len(reports):
        finding = "--unit was not used for the files whose headers state another unit."
        return [Note("unit-unused", finding, "To overrule those, import them by themselves.")]
    for report, factor in corrections:
        for timing in report.timings:
            timing.rescale(factor)
    return [Note("unit-overruled", "The header states another unit, which --unit overrules.")]
