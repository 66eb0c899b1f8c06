"""Cutting a command's output down to what a person can review, and comparing two such outputs."""

import html
import itertools
import json
import re
from decimal import Decimal

TOLERANCE = 0.01  # by which a fitted number may move
_ZERO = 1e-13
_SECONDS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0}
_MEMBERS_IN_A_LINE = 6
_MOST_ITEMS = 3  # of a JSON list of objects
_MOST_ROWS = 7  # of a table whose numbers another format shows in full, with its heading

_UNROUNDED = re.compile(r"(?<![\w.])(?:\d+\.\d{7,}(?:e[-+]\d+)?|\d{6,}\.\d{4,})")
# Digits in a name, a date, a time of day or a version are no number.
_NUMBER = re.compile(
    r"(?<![\w.:/-])(?P<digits>[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[-+]?\d+)?)(?![\w:/-]|\.\d)"
    r"(?: (?P<time>[nµm]?s)\b|(?P<mark>[%×]))?"
)
_NUMBER_IN_CSV = re.compile(r"(?<![^,])(?P<digits>-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)(?![^,])(?P<time>)(?P<mark>)")


def rounded(text, digits):
    """Unrounded numbers differ in their last digits from one processor or NumPy to another."""

    def short(match):
        number = float(match[0])
        return repr(float(f"{number:.{digits}g}") if number > _ZERO else 0.0)

    return _UNROUNDED.sub(short, text)


def short_json(text):
    """Several members to a line, and of a long list of objects the first and the last."""
    return "".join(f"{line}\n" for line in _json_lines(json.loads(text)))


def _is_flat(value):
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    is_nested = any(isinstance(one, dict | list) and one for one in inside)
    return not is_nested and (isinstance(value, list) or len(inside) <= _MEMBERS_IN_A_LINE)


def _json_lines(value, key=""):
    if _is_flat(value):
        return [key + json.dumps(value, ensure_ascii=False)]
    if isinstance(value, list):
        if len(value) > _MOST_ITEMS and all(isinstance(one, dict) for one in value):
            value = [value[0], f"... {len(value) - 2} more", value[-1]]
        members, brackets = [_json_lines(one) for one in value], "[]"
    else:
        members, brackets = [_json_lines(one, f'"{name}": ') for name, one in value.items()], "{}"
    lines = []
    for is_short, group in itertools.groupby(members, lambda member: len(member) == 1 and '{"' not in member[0]):
        some = [line for member in group for line in member]
        step = _MEMBERS_IN_A_LINE if is_short else 1
        lines += [", ".join(some[start : start + step]) for start in range(0, len(some), step)]
    lines[-1] += brackets[1]
    if key or isinstance(value, list):
        return [key + brackets[0], *(f"  {line}" for line in lines)]
    return [brackets[0] + lines[0], *(f" {line}" for line in lines[1:])]


def short_runs(text, key, most):
    """Of more than `most` lines in a row with one key that is not empty, the first few and the last."""
    lines = []
    for found, group in itertools.groupby(text.splitlines(keepends=True), key):
        some = list(group)
        is_long = found and len(some) > most
        lines += [*some[: most // 2], f"... {len(some) - most // 2 - 1} more\n", some[-1]] if is_long else some
    return "".join(lines)


def short_tables(text):
    return short_runs(text, lambda line: line.startswith("|"), _MOST_ROWS)


def short_json_lines(text):
    return short_runs(text, lambda line: line.startswith("{") and json.loads(line)["callpath"], 3)


def words_of_picture(svg):
    """Its geometry and its ticks are left out."""
    labels = ["".join(label) for label in re.findall(r"<!-- (.*?) -->|<text[^>]*>([^<]*)</text>", svg)]
    return [label for label in labels if re.search("[a-z]{3}", label)]


def words_of_report(page):
    """What a reader sees, with only the headings of the symbols after the first."""
    page = re.sub(r"(?!2026-01-0)\d{4}-\d\d-\d\d \d\d:\d\d UTC", "DATE", page)
    page = re.sub(r"(?s)<(style|script)>.*?</\1>", "", page)
    page = re.sub(
        r'(?s)<section id="s[1-9].*?</section>', lambda found: "".join(re.findall("<h[23].*", found[0])), page
    )
    page = re.sub(r"(?s)<svg.*?</svg>", lambda found: f"<p>[picture: {'; '.join(words_of_picture(found[0]))}]<p>", page)
    page = re.sub(r"<(?:td|th|dd)\b[^>]*>", " | ", page.replace("\n", " "))
    page = re.sub(r"<h(\d)[^>]*>", lambda found: f"<p>{'#' * int(found[1])} ", page)
    page = re.sub(r"</?(?:p|li|dt|tr|table|h\d|figcaption|summary|title)\b[^>]*>", "\n", page)
    lines = [" ".join(html.unescape(line).split()) for line in re.sub("<[^>]*>", "", page).splitlines()]
    index, mark, rest = "".join(f"{line}\n" for line in lines if line).partition("\n### ")
    return index + mark + short_tables(rest)


def outline_of_module(module):
    """An exported predictor without its code and its tables, which the tests of exporting run."""
    module = re.sub(r"(?ms)^import .*?(?=^_DOCUMENT)", "... the runtime\n", module, count=1)
    module = re.sub(r"(?<='checksum': )'\w+'", "...", module)
    return re.sub(r"\[(?:[-+.e\d]+,\s+){2,}[-+.e\d]+\]", "[...]", module)


def agree(expected, found, is_csv=False):
    """Whether the words are the same and the numbers close. The layout may differ only where a number has moved."""
    pattern = _NUMBER_IN_CSV if is_csv else _NUMBER
    (old_words, old), (new_words, new) = (_split(text, pattern) for text in (expected, found))
    if [one[0] for one in old] == [one[0] for one in new]:
        return expected == found
    return old_words == new_words and all(map(_are_close, old, new))


def _split(text, pattern):
    def placeholder(number):
        return f"<{'time' if number['time'] else number['mark'] or 'number'}>"

    lines = text.splitlines()
    words = [re.sub("--+", "--", pattern.sub(placeholder, line)).split() for line in lines]
    return words, [number for line in lines for number in pattern.finditer(line)]


def _are_close(*numbers):
    values, steps = [], []
    for number in numbers:
        digits, unit = Decimal(number["digits"].replace(",", "")), _SECONDS.get(number["time"], 1)
        is_count = number[0].isdecimal() and digits < 100
        values.append(float(digits) * unit)
        # The least move may tip a rounding. But 2.0 and 1e-06 are mostly short for 2.000 and 1.000e-06.
        last = digits.as_tuple().exponent
        is_printed = number["time"] or number["mark"] or re.search(r"(?:\^|\s\s|^)$", number.string[: number.start()])
        steps.append(0 if is_count else unit * 10.0 ** (last if is_printed else min(last, digits.adjusted() - 2)))
    return abs(values[0] - values[1]) <= TOLERANCE * max(map(abs, values)) + min(steps) + _ZERO
