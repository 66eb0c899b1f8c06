"""Finding a tool's JSON among whatever else a file holds, and having msgspec check it against the reader's types."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, TypeVar, overload

import msgspec

from perfmodels.common.text import printable
from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.parsing.axes import LARGEST, plain_number
from perfmodels.importing.prefixes import begins_with_prefix

T = TypeVar("T")

# The types of fields. A number may also be written as a string.
Finite = Annotated[float, msgspec.Meta(gt=-LARGEST, lt=LARGEST)]
Time = Annotated[float, msgspec.Meta(ge=0, lt=LARGEST)]
Index = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Count = Annotated[int, msgspec.Meta(ge=1, le=2**53)]
Name = Annotated[str, msgspec.Meta(pattern=r"\S")]

_VALUE_AT_LINE_START = re.compile(r'^[ \t]*+(?:\{\s*+"|\[\s*+\{)', re.MULTILINE)
_VALUE = re.compile(_VALUE_AT_LINE_START.pattern.removeprefix("^"))  # files joined by cat need not end their lines
_AS_C_PRINTS = re.compile(r'(":(?<!\\":)[ \t]*+)-?(?:nan|inf)\b')  # old Google Benchmark writes these bare
_SURROGATE = re.compile(r"\\ud[89a-f]", re.IGNORECASE)
_STEP_OF_PATH = re.compile(r"\.(\w+)|\[(\d+)\]")
_PLAIN_WORDS = {
    "float": "a number",
    "int": "a whole number",
    "str": "a text",
    "array": "a list",
    "object": "an object",
    "null": "nothing",
    "|": "or",
}
_LONGEST_REMARK = 200  # characters


class Json(NamedTuple):
    """A value that is not checked yet, and where it stands, for errors: "benchmarks[3]"."""

    value: Any
    path: str = ""

    @overload
    def typed(self, kind: type[T]) -> T: ...
    @overload
    def typed(self, kind: Any) -> Any: ...
    def typed(self, kind: Any) -> Any:
        """The value as a `msgspec.Struct` or another type. An error says where in it something else stands."""
        try:
            return msgspec.convert(self.value, kind, strict=False)
        except msgspec.ValidationError as error:
            problem, _, path = str(error).partition(" - at `$")
            place = self.at(*(key or int(index) for key, index in _STEP_OF_PATH.findall(path)))
            if missing := re.fullmatch("Object missing required field `(.*)`", problem):
                raise place.at(missing[1]).wrong("a value") from None
            expected = problem.removeprefix("Expected ").partition(", got ")[0]
            raise place.wrong(_in_plain_words(expected)) from None

    def at(self, *steps: str | int) -> "Json":
        """What lies below these keys and indices. Its value is None if there is no such place."""
        value, path = self
        for step in steps:
            if isinstance(step, int):
                value, path = value[step], f"{path}[{step}]"
            else:
                value, path = value.get(step) if isinstance(value, dict) else None, f"{path}.{step[:60]}"
        return Json(value, path.removeprefix("."))

    def items(self) -> list["Json"]:
        """Those of a list."""
        return [self.at(index) for index in range(len(self.typed(list[Any])))]

    def members(self) -> dict[str, "Json"]:
        """Those of an object."""
        return {key: self.at(key) for key in self.typed(dict[str, Any])}

    def remark(self, *keys: str) -> str:
        """The text below `keys`, or else an empty one: an odd description is no reason to refuse timings."""
        value = self.at(*keys).value
        return str(value).strip()[:_LONGEST_REMARK] if type(value) in (str, int) else ""

    def wrong(self, expected: str) -> DataError:
        kinds: dict[type, str] = {dict: "an object", list: "a list", type(None): "nothing"}
        found = kinds.get(type(self.value)) or json.dumps(self.value)[:60]
        where = printable(self.path) or "the JSON"
        return DataError(f"{where}: expected {expected}, found {found}. Correct that, or run the tool again.")


def _in_plain_words(expected: str) -> str:
    """From msgspec's, such as "`float | array`" or "`int` >= 1"."""
    if "matching regex" in expected:
        return "a name"
    return " ".join(_PLAIN_WORDS.get(word, word) for word in expected.replace("`", "").split())


def finite(value: Any) -> float | None:
    """The number, also where it is written as a string; None for anything else."""
    if isinstance(value, str):
        return plain_number(value)
    return float(value) if type(value) in (int, float) and abs(value) < LARGEST else None


def has_keys(document: Document, *keys: str) -> bool:
    """By the text alone, so that a file that is cut short is recognised too."""
    return all(_key_pattern(key).search(document.text) for key in keys)


def objects_with(document: Document, key: str, *others: str) -> list[Json]:
    """The outermost objects that have `key`, or one of the `others`. Other JSON is a program's own output."""
    values = list(values_in(document))
    outermost = [item for value in values for item in _as_list(value)]
    found = [item for item in outermost if isinstance(item, dict) and not item.keys().isdisjoint((key, *others))]
    written = len(_key_pattern(key).findall(document.text))
    if written > len(found) and written > _occurrences(values, key):
        raise DataError(
            f'some of its "{key}" keys lie outside any whole JSON object. '
            "Begin each object on a line of its own, or run the tool again."
        )
    if len(found) == 1:
        return [Json(found[0])]
    return [Json(item, f"object {number}") for number, item in enumerate(found, 1)]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _key_pattern(key: str) -> re.Pattern[str]:
    return re.compile(rf'"{key}"\s*+:')


def values_in(document: Document) -> Iterator[Any]:
    """Each JSON object or list that begins a line. A broken one is an error."""
    text = document.text
    if not text.lstrip().startswith(("{", "[")) or begins_with_prefix(text):
        text = "\n".join(line.text for line in document.lines)
    text = _AS_C_PRINTS.sub(r"\1NaN", text)
    position, decoder = 0, json.JSONDecoder()
    while start := _VALUE.match(text, position) or _VALUE_AT_LINE_START.search(text, position):
        begin = start.end() - len(start[0].lstrip())
        try:
            value, position = decoder.raw_decode(text, begin)
            if _SURROGATE.search(text, begin, position):  # half a pair is something that no file or terminal takes
                value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        except json.JSONDecodeError as error:
            raise DataError(
                f"line {error.lineno}, column {error.colno}: the JSON is broken ({error.msg}). "
                "If the tool was interrupted, run it again."
            ) from None
        except (RecursionError, ValueError):
            raise DataError("its JSON is nested too deep, or holds a number too long, to be a result.") from None
        yield value


def _occurrences(values: list[Any], key: str) -> int:
    """How many objects have this key, at any depth."""
    count, waiting = 0, list(values)
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            count += key in value
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
    return count
