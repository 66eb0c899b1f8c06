"""A predictor as a C header. The structures that it fills are those of runtime.h, field by field."""

import hashlib
import itertools
import json
import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from importlib import resources
from typing import Any

from perfmodels.errors import DataError
from perfmodels.exporting.portable.document import Document, provenance
from perfmodels.measurements.metrics import TIME

_MOST_PARAMETERS = 20
_SURFACE_NUMBERS = (
    *("offset", "miss", "outside", "least", "unknown_slope", "noise", "reach", "law_share", "step_share"),
    *("alone_length", "alone_share", "level_doubt", "slope_doubt"),
)
_FUNCTIONS = """
enum {{ {name}_architectures = {count} }};

/* The name of an architecture by its number, or NULL. */
static inline const char *{name}_name(int arch) {{ return arch >= 0 && arch < {count} ? {all}[arch].name : NULL; }}

/* The number of the architecture with the least amount. */
static inline int {name}_fastest({declared}) {{
    const double values[] = {{{passed}}};
    return pm1_choose({all}, {count}, -1, values);
}}

/* The typical amount of one call on an architecture. */
static inline double {name}_predict_on(int arch, {declared}) {{
    const double values[] = {{{passed}}};
    return pm1_predict({all}, pm1_choose({all}, {count}, arch, values), values);
}}

/* Sets the bounds between which a new run should fall with probability {level}, and gives 0. */
static inline int {name}_interval_on(int arch, {declared}, double *low, double *high) {{
    const double values[] = {{{passed}}};
    return pm1_interval({all}, pm1_choose({all}, {count}, arch, values), values, low, high);
}}

/* 1 if the point lies outside what was measured, and else 0. */
static inline int {name}_extrapolates_on(int arch, {declared}) {{
    const double values[] = {{{passed}}};
    return pm1_extrapolates({all}, pm1_choose({all}, {count}, arch, values), values);
}}

/* The same on whichever architecture is fastest at the point. */
static inline double {name}_predict({declared}) {{ return {name}_predict_on(-1, {passed}); }}

static inline int {name}_interval({declared}, double *low, double *high) {{
    return {name}_interval_on(-1, {passed}, low, high);
}}

static inline int {name}_extrapolates({declared}) {{ return {name}_extrapolates_on(-1, {passed}); }}
"""
_HEAD = """ *
 * It is C99 and C++, needs only the math library, and allocates nothing. Its functions are at the end.
 * For a value that is not a finite number above zero they set errno to EDOM, and give NaN or -1.
 */"""


def as_c(document: Document) -> str:
    if len(document["parameters"]) > _MOST_PARAMETERS:
        raise DataError(f"A C header takes at most {_MOST_PARAMETERS} parameters. Export it --to python or json.")
    name = _identifier(document["symbol"]) + ("" if document["metric"] == TIME.name else f"_{document['metric']}")
    tables = _Tables(name)
    every_series = tables.array("pm1_series", map(tables.series, document["series"]))
    arguments = [f"at_{_identifier(parameter)}" for parameter in document["parameters"]]
    functions = _FUNCTIONS.format(
        name=name,
        all=every_series,
        count=len(document["series"]),
        level=document["level"],
        declared=", ".join(f"double {argument}" for argument in arguments),
        passed=", ".join(arguments),
    )
    # By its content, so that another model of the same name is a compile error and not passed over.
    guard = f"PERFMODELS_MODEL_{_digest(json.dumps(document))}"
    comments = [" ".join([" *", words, *map(_string, texts)]) for words, *texts in provenance(document)]
    runtime = resources.files(__package__).joinpath("runtime.h").read_text(encoding="utf-8")
    body = [f"#ifndef {guard}", f"#define {guard}", "", runtime, *tables.definitions, functions, "#endif", ""]
    return "\n".join(["/*", *comments, _HEAD, *body])


def _digest(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:8]


def _identifier(text: str) -> str:
    """One that had to be changed gets a digest, so that `a-b` and `a.b` can stand side by side."""
    if re.fullmatch(r"(?!pm1)[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", text):
        return text
    return "_".join(["model", *re.findall("[A-Za-z0-9]+", text[:40]), _digest(text)])


def _string(text: str) -> str:
    """A literal that is also safe in a comment: it has no star, no trigraph and no line break."""
    escaped = re.sub(rb"[^\w .,:()=+-]", lambda byte: b"\\%03o" % ord(byte[0]), text.encode(errors="replace"))
    return f'"{escaped.decode()}"'


def _braced(*fields: object) -> str:
    return "{" + ", ".join(map(str, fields)) + "}"


class _Tables:
    """Collects the static arrays. Each method gives the C expression of what it is handed."""

    def __init__(self, prefix: str) -> None:
        self.definitions: list[str] = []
        self._prefix = prefix

    def array(self, type: str, items: Iterable[str]) -> str:
        lines = textwrap.wrap(", ".join(items), 116) if type == "double" else [f"{item}," for item in items]
        if not lines:
            return "NULL"
        name = f"{self._prefix}_table{len(self.definitions)}"
        self.definitions.append("\n    ".join([f"static const {type} {name}[] = {{", *lines]) + "\n};")
        return name

    def numbers(self, values: Iterable[float]) -> str:
        return self.array("double", (repr(float(value)) for value in values))

    def rows(self, rows: Iterable[Sequence[float]]) -> str:
        return self.numbers(itertools.chain.from_iterable(rows))

    def series(self, data: Document) -> str:
        neighbours = data["neighbours"] or {"points": [], "reach": 0, "fading": 0}
        writers = {"curve": self._curve, "terms": self._terms, "surface": self._surface}
        models = [self.array(f"pm1_{key}", [write(data[key])] if key in data else []) for key, write in writers.items()]
        return _braced(
            _string(data["name"]),
            len(data["ranges"]),
            self.rows([math.log(low), math.log(high)] for low, high in data["ranges"]),
            *data["swing"],
            len(neighbours["points"]),
            self.rows(neighbours["points"]),
            neighbours["reach"],
            neighbours["fading"],
            *models,
        )

    def _curve(self, data: Document) -> str:
        return _braced(
            len(data["x"]),
            *(self.numbers(data[name]) for name in ("x", "y", "low", "high")),
            data["deviations"],
            -1 if data["padding"] is None else data["padding"],
            len(data["measured"]),
            self.numbers(data["measured"]),
            self.numbers(data["scatter"]),
            len(data["kind_x"]),
            self.numbers(data["kind_x"]),
            len(data["kinds"]),
            self.array("pm1_kind", map(self._kind, data["kinds"])),
        )

    def _kind(self, data: Document) -> str:
        numbers, effect, error = (self.numbers(data[name]) for name in ("numbers", "effect", "error"))
        return _braced(f"PM1_{data['type'].upper()}", numbers, data["probability"], effect, error)

    def _law(self, terms: Any) -> str:
        return _braced(len(terms or []), self.rows(terms or []))

    def _terms(self, data: Document) -> str:
        return _braced(
            self._law(data["law"]), self.rows(data["covariance"]), data["offset"], data["miss"], data["outside"]
        )

    def _surface(self, data: Document) -> str:
        return _braced(
            self._law(data["law"]),
            self.array("pm1_law", map(self._law, data["earlier_laws"])),
            len(data["rivals"]),
            self.array("pm1_law", map(self._law, data["rivals"])),
            len(data["rows"]),
            self.rows(data["rows"]),
            self.numbers(data["weights"]),
            self.rows(data["whitening"]),
            self.numbers(data["lengths"]),
            *(data[name] for name in _SURFACE_NUMBERS),
        )
