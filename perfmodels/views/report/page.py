"""Putting the report together."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

import jinja2
from markupsafe import Markup

from perfmodels.common.text import counted, printable
from perfmodels.common.version import __version__
from perfmodels.comparison.regression.gate import Changes
from perfmodels.views.plots.palette import COLOURS
from perfmodels.views.report.chart import WIDTH
from perfmodels.views.report.content import Section
from perfmodels.views.text import changes, phrases

_MOST_LEADS = 10  # symbols whose fastest rival is named before the index, unfolded


def render(sections: Sequence[Section], result: Changes | None, problems: Sequence[str], title: str, date: str) -> str:
    """With a `result`, the sections come in its order: the regressions first."""
    here = files(__package__)
    style, script, template = (here.joinpath(f"report.{kind}").read_text("utf-8") for kind in ("css", "js", "html"))
    style = "".join(f".c{index}{{color:{colour}}}" for index, colour in enumerate(COLOURS)) + style
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        # Control characters and bidirectional overrides are spelled out, as in the terminal.
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    ordered = _regressions_first(sections, result)
    return environment.from_string(template).render(
        title=title,
        subtitle=f"{counted(len(sections), 'model')}, {date}, perfmodels {__version__}",
        sections=ordered,
        anchors={id(change): number for number, section in enumerate(ordered) for change in section.changes},
        several_hosts=len({section.host for section in sections}) > 1,
        machines=list(dict.fromkeys(section.machine for section in ordered if section.machine)),
        numbers={id(section): number for number, section in enumerate(ordered)},
        most_leads=_MOST_LEADS,
        result=result,
        problems=problems,
        changes=changes,
        signed=phrases.signed,
        id=id,
        width=WIDTH,
        colours=len(COLOURS),
        style=Markup(style),
        script=Markup(script),
        # Even if a name did get through as markup, the browser would run no script but ours, and fetch nothing.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _regressions_first(sections: Sequence[Section], result: Changes | None) -> list[Section]:
    """Those that became slower in the order of the result, and then the others as they were."""
    if result is None:
        return list(sections)
    positions = {id(change): position for position, change in enumerate(result.changes)}

    def position_of(section: Section) -> int:
        worst = section.changes[0] if section.changes else None
        if worst and (worst.direction in ("slower", "mixed") or worst.verdict == "regression"):
            return positions[id(worst)]
        return len(positions)

    return sorted(sections, key=position_of)
