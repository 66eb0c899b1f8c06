"""Profiles of program runs as JSON and CSV."""

import dataclasses
from typing import Any

from perfmodels.model.profile import Profile
from perfmodels.views.data.encoding import Asides, csv_text, json_text
from perfmodels.views.results import Profiles

_TIMER_FIELDS = ("name", "group", "arch", "calls", "total", "mean", "of_kernels", "of_program", "imprecise")


def as_json(result: Profiles) -> str:
    documents = [_document(profile) for profile in result.profiles]
    return json_text(documents[0] if len(documents) == 1 else documents)


def _document(profile: Profile) -> dict[str, Any]:
    timers = [{**vars(timer), "group": timer.group} for timer in profile.timers]
    return {**dataclasses.asdict(profile), "timers": timers}


def as_csv(result: Profiles) -> str:
    """Return one row for each timer."""
    rows = [
        [profile.title, *(getattr(timer, field) for field in _TIMER_FIELDS)]
        for profile in result.profiles
        for timer in profile.timers
    ]
    return csv_text(["program", *_TIMER_FIELDS], rows)


def asides(_result: Profiles) -> Asides:
    return Asides()
