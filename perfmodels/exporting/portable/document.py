"""The document that every exported form is made from, and reading it back. docs/shipping.md describes it."""

import hashlib
import itertools
import json
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from perfmodels.common.notes import Warn
from perfmodels.common.text import listed, quoted
from perfmodels.common.version import __version__
from perfmodels.errors import DataError, NewerFormatError, NotFoundError
from perfmodels.exporting.portable.runtime import ExportedModel
from perfmodels.measurements.history import History
from perfmodels.measurements.launch import as_rivals
from perfmodels.measurements.metrics import metric_named
from perfmodels.prediction.analysis import Analysis, Invalid, analyse
from perfmodels.prediction.predicting import with_models

FORMAT = "perfmodels-predictor"
VERSION = 1

Document = dict[str, Any]


def describe(history: History, level: float, launch: bool | None, warn: Warn) -> Document:
    """The predictors that `predict` would use, with their intervals at `level`."""
    (history,), notes = as_rivals([history], launch)
    analyses, model_notes = with_models(analyse(history), "best", stored=False)
    for note in (*notes, *model_notes):
        warn(note)
    first = analyses[0].series
    if len({tuple(one.series.varying) for one in analyses}) > 1 or any(
        _held(one) != _held(analyses[0]) for one in analyses
    ):
        raise DataError(
            f"The series of {quoted(history.symbol)} were not measured over the same parameters "
            f"({listed(one.name for one in analyses)}). Export them one at a time, with --arch or --variant."
        )
    document: Document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"perfmodels {__version__}",
        "symbol": history.symbol,
        "metric": first.metric,
        "unit": metric_named(first.metric).unit,
        "size_unit": first.size_unit,
        "level": level,
        "parameters": first.varying,
        "aliases": {first.axis_name(axis): axis for axis in first.axes if first.axis_name(axis) != axis},
        "held": _held(analyses[0]),
        "series": [_series(history, analysis, level) for analysis in analyses],
    }
    return document | {"checksum": _checksum(document)}


def _checksum(document: Document) -> str:
    """Of all that the answers rest on. It is the same however a program lays the JSON out, or writes a whole number."""
    series = [{key: value for key, value in one.items() if key != "about"} for one in document["series"]]
    used = [series, *(document[key] for key in ("parameters", "aliases", "held", "level"))]
    plain = json.loads(json.dumps(used), parse_int=float, parse_float=lambda text: float(text) + 0.0)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16]


def _held(analysis: Analysis) -> dict[str, float]:
    series = analysis.series
    return {name: float(values[series.usable][0]) for name, values in series.axes.items() if name not in series.varying}


def _series(history: History, analysis: Analysis, level: float) -> Document:
    series = analysis.series
    assert not isinstance(analysis.model, Invalid)
    run = series.runs[-1] if series.runs else None
    about = {
        "host": history.host,
        "date": run.date if run else None,
        "commit": run.commit if run else None,
        "device": series.device.get("name") or (run.machine.get("processor") if run else None),
        "arch": series.arch,
        "variant": dict(series.variant),
        "warnings": list(map(str, analysis.warnings)),
    }
    return {"name": analysis.name, "about": about, **analysis.model.as_data(level)}


def provenance(document: Document) -> Iterator[tuple[str, ...]]:
    """Lines for a generated file's head. Each is our own words followed by users' texts, which have to be quoted."""
    yield f"The {document['metric']} in {document['unit']}, written by {document['written_by']}, of", document["symbol"]
    for series in document["series"]:
        about = series["about"]
        yield "Architecture:", series["name"]
        yield "  measured on and at:", *filter(None, (about["host"], about["device"], about["date"], about["commit"]))
        for name, (low, high) in zip(document["parameters"], series["ranges"], strict=True):
            yield f"  from {low:g} to {high:g} of", name


def load_model(path: str | os.PathLike[str]) -> ExportedModel:
    """Read a predictor that `perfmodel-export --to json` wrote. It needs no store, and nothing in it is run.

    Args:
        path: The file.

    Returns:
        A model with `predict`, `interval`, `extrapolates` and `fastest`, as an exported Python module has them.

    Raises:
        NotFoundError: The file cannot be read.
        DataError: It is no such predictor, or is damaged.
        NewerFormatError: It is from a later version.

    Example:
        >>> import perfmodels
        >>> perfmodels.load_model("gemm.json").fastest(3000)  # doctest: +SKIP
        'cpu:2'
    """
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise NotFoundError(f"{path} cannot be read: {error.strerror}.") from None
    try:
        return _checked(json.loads(content, parse_float=_finite, parse_constant=_finite), path)
    except NewerFormatError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        found = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DataError(
            f"{path} is not an exported predictor: {found}. Write one with perfmodel-export --to json."
        ) from None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"it has the number {text}")
    return number


def _checked(document: Document, path: object) -> ExportedModel:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'its "format" is not "{FORMAT}"')
    if document["version"] > VERSION:
        raise NewerFormatError(f"{path} has format version {document['version']}. Upgrade perfmodels to read it.")
    for series in document["series"]:
        if "curve" in series:
            _check_curve(series["curve"])
    model = ExportedModel(document, DataError)
    # Using each part once shows now what is missing.
    model.fastest(dict.fromkeys(model.parameters, 1))
    for name, ranges in model.ranges.items():
        model.interval({parameter: 2 * high for parameter, (_, high) in ranges.items()}, arch=name)
    if document.get("checksum", _checksum(document)) != _checksum(document):  # version 0.2 wrote none
        raise ValueError("its numbers do not match its checksum")
    return model


def _check_curve(curve: Mapping[str, Any]) -> None:
    """A table that has lost a row would still give numbers."""
    is_ascending = all(one < other for one, other in itertools.pairwise(curve["x"]))
    if not is_ascending or len({len(curve[name]) for name in ("x", "y", "low", "high")}) > 1:
        raise ValueError("the table of a curve is damaged")
