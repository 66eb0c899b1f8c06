"""What the two sides' samples show beside their medians."""

from typing import Any

from perfmodels.calibration.sampling.samples import JobSamples, PointSamples
from perfmodels.common.notes import Note
from perfmodels.common.units import format_time

_SKIPS_WORK = 8.0  # a first call is this many times the later ones
_FAR_FASTER = 4.0  # and the later ones are this many times as fast as the old side's
_SHORTEST_FIRST_CALL = 2e-5  # seconds; any call that runs cold can take a good part of this


def caveats_about_samples(old: JobSamples, new: JobSamples) -> dict[str, Any]:
    """The arguments `doubt` and `calls` of `Gate.pair`."""
    measured = new.measured()
    calls = min(sum(visit.calls * len(visit.times) for visit in found.visits) for found in measured.values())
    cached = [
        point for point, found in measured.items() if point in old.by_point and _caches(old.by_point[point], found)
    ]
    if not cached:
        return {"calls": calls}
    then, now = old.by_point[cached[-1]], new.by_point[cached[-1]]
    doubt = Note(
        "new-side-caches",
        f"On the new side only a first call does the work: it takes {format_time(now.first_call or 0)} and later ones "
        f"{format_time(now.median_time)}, where every call took {format_time(then.median_time)} before.",
        "Clear its cache in a setup that runs before every call, so that the work itself is compared.",
        first=now.first_call,
    )
    return {"calls": calls, "doubt": doubt}


def _caches(old: PointSamples, new: PointSamples) -> bool:
    first, later = new.first_call or 0.0, new.median_time
    skips_work = first > max(_SKIPS_WORK * later, _SHORTEST_FIRST_CALL)
    # Code that is simply far faster is so in its first call too.
    return skips_work and old.median_time > _FAR_FASTER * later and first > (old.first_call or old.median_time) / 2
