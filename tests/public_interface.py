"""The public interface as lines of text: names, arguments, flags and JSON keys."""

import dataclasses
import inspect
import json
import re
import tempfile
from pathlib import Path

import click
from click.testing import CliRunner

import perfmodels
import perfmodels.calibration
from perfmodels.calibration.definition import KernelOptions
from perfmodels.cli.main import main
from perfmodels.comparison.hosts import fleet
from perfmodels.comparison.ranking import rank as ranking
from perfmodels.comparison.regression import change, gate
from perfmodels.fitting import Growth, Regime, Term
from perfmodels.fitting.kinds import Kinds
from perfmodels.fitting.sized import BetterSize
from perfmodels.importing.api import LeftOut
from perfmodels.measurements.series import RunInfo
from support import TESTS, save, series

# What the package's own modules need of these classes, and the manual does not promise.
INTERNAL = {
    "Entry": "extra from_rounds from_samples packed packed_conditions",
    "Estimate": "sign",
    "History": "name_of other_metrics with_choices",
    "Kernel": "access flops function memory moved_bytes mutates peak_memory prepare setup timer traits",
    "Predictor": "held_out measured other_kind",
    "Ranking": "along candidates",
    "RunInfo": "extra sequence",
    "Series": "axes axis_key axis_name curve extra host_states is_cost is_curve key outdated planned speed "
    "fit_curve quantity usable variant_name varying",
    "Scaling": "growing",
    "Selection": "apply catalog listings on_every_host",
    "TermModel": "with_reruns",
}
# What results are made of. Their fields are also the JSON's keys.
PARTS = [
    *(ranking.Row, ranking.Timing, ranking.Span, ranking.Crossover, fleet.Group, fleet.Member, gate.Skipped),
    *(change.Change, change.Estimate, change.BandChange, change.PointChange, change.Shift),
    *(Growth, Regime, Kinds, BetterSize, Term, RunInfo, LeftOut),
]


def arguments(function):
    plain = [
        p.replace(annotation=p.empty, default=p.default if p.default is p.empty else ...)
        for p in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(plain)).replace("Ellipsis", "...")


def members(path, kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    if kind is perfmodels.TermModel:
        fields = vars(perfmodels.fit_terms({"m": [1, 2, 4, 8]}, [1, 2, 4, 8], "m"))
    yield path
    for member in sorted({*fields, *vars(kind)}):
        if not member.startswith("_") and member not in INTERNAL.get(kind.__name__, "").split():
            function = vars(kind).get(member)
            yield f"{path}.{member}{arguments(function) if inspect.isfunction(function) else ''}"


def json_keys():
    """Every key of every command's JSON, but for those of mappings that hold the user's or the machine's own names."""

    def keys(path, value):
        for item in value if isinstance(value, list) else ():
            yield from keys(f"{path}[]", item)
        for key, item in value.items() if isinstance(value, dict) else ():
            yield f"{path}.{key}"
            if isinstance(item, list) or key not in (
                "device",
                "machine",
                "versions",
                "settings",
                "counters",
                "params",
                "files",
                "workers",
                "held",
            ):
                yield from keys(f"{path}.{key}", item)

    with tempfile.TemporaryDirectory() as folder:
        for host in ("other", "here", "here"):
            save(series(), series("cuda0", lambda n: 1e-4), host=host, store=folder)
        Path(table := f"{folder}/.t.csv").write_text("n,ms\n1,1\n2,oom\n4,3\n")
        profile = TESTS / "fixtures/imports/kokkos/two-lines.txt"
        for words in (
            *("display k", "display --list", "predict k 100", "predict k --within 1ms", "runs k", "calibrate --list"),
            *("compare k", "compare k --baseline previous", "compare k --hosts", "import {0}", "display {1} --profile"),
        ):
            given = [word.format(table, profile) for word in words.split()]
            done = CliRunner().invoke(
                main, [*given, "--store", folder, "--format", "json"], env={"PERFMODELS_HOST": "here"}
            )
            yield from dict.fromkeys(keys(re.sub(r" \{\d\}", "", words) + ": ", json.loads(done.stdout)))


def interface():
    for module in (perfmodels, perfmodels.calibration):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if not inspect.isclass(value):
                yield path + arguments(value)
            elif issubclass(value, BaseException):
                yield f"{path}({', '.join(base.__name__ for base in value.__bases__)})"
            else:
                yield from members(path, value)
    for part in PARTS:
        yield from members(part.__name__, part)
    yield "perfmodels.calibration.Recorder" + arguments(perfmodels.calibration.Recorder)
    yield from (f"@kernel({name}=...)" for name in KernelOptions.__annotations__)
    for name, command in main.commands.items():
        for option in command.params:
            if isinstance(option, click.Option):
                choices = "|".join(getattr(option.type, "choices", ())) or "VALUE" * (not option.is_flag)
                yield f"perfmodel {name} {' '.join(option.opts)} {choices}".strip()
    yield from json_keys()
