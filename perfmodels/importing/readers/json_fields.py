"""Checked access to a tool's JSON: a value of the wrong kind is an error that says where it is."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from perfmodels.common.text import printable
from perfmodels.errors import DataError
from perfmodels.importing.document import Document
from perfmodels.importing.readers.settings import LARGEST, plain_number


@dataclass(frozen=True)
class Node:
    """A JSON value and the path to it. A missing key gives a node of None."""

    value: Any
    path: str = ""

    def __getitem__(self, key: str) -> "Node":
        if not isinstance(self.value, dict | None):
            raise self.wrong("an object")
        return Node((self.value or {}).get(key), f"{self.path}.{key[:60]}".removeprefix("."))

    def __bool__(self) -> bool:
        return self.value is not None

    def wrong(self, expected: str) -> DataError:
        kinds: dict[type, str] = {dict: "an object", list: "a list", type(None): "nothing"}
        found = kinds.get(type(self.value)) or json.dumps(self.value)[:60]
        return DataError(
            f"{printable(self.path) or 'the JSON'}: expected {expected}, found {found}. "
            "Correct that, or run the tool again."
        )

    def items(self) -> list["Node"]:
        if not isinstance(self.value, list):
            raise self.wrong("a list")
        return [Node(item, f"{self.path}[{index}]") for index, item in enumerate(self.value)]

    def members(self) -> dict[str, "Node"]:
        if not isinstance(self.value, dict):
            raise self.wrong("an object")
        return {_encodable(key): self[key] for key in self.value}

    def text(self) -> str:
        if not isinstance(self.value, str):
            raise self.wrong("a text")
        return _encodable(self.value)

    def name(self) -> str:
        if not (name := self.text().strip()):
            raise self.wrong("a name")
        return name

    def finite(self) -> float | None:
        """The number, also where it is written as a string; None for anything else."""
        if isinstance(self.value, str):
            return plain_number(self.value)
        return float(self.value) if type(self.value) in (int, float) and abs(self.value) < LARGEST else None

    def number(self) -> float:
        if (number := self.finite()) is None:
            raise self.wrong("a finite number")
        return number

    def time(self) -> float:
        if (number := self.finite()) is None or number < 0:
            raise self.wrong("a finite time from 0 up")
        return number

    def count(self, least: int = 1) -> int:
        if (number := self.finite()) is None or not number.is_integer() or not least <= number <= 2**53:
            raise self.wrong(f"a whole number from {least} up")
        return int(number)

    def remark(self, *keys: str) -> str:
        """The text below `keys`, or else an empty one: an odd description is no reason to refuse timings."""
        value = self.value
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return _encodable(str(value)).strip()[:200] if type(value) in (str, int) else ""


def _encodable(text: str) -> str:
    """JSON can spell half a surrogate pair, which no file or terminal takes."""
    return text.encode("utf-8", "replace").decode()


def _key(key: str) -> re.Pattern[str]:
    return re.compile(rf'"{key}"\s*+:')


def has_keys(document: Document, *keys: str) -> bool:
    """By the text alone, so that a file that is cut short is recognised too."""
    return all(_key(key).search(document.text) for key in keys)


def roots(document: Document, key: str, *others: str) -> Iterator[Node]:
    """The outermost objects that have `key`, or one of the `others`. Other JSON is a program's own output."""
    values = list(document.json_values())
    objects = [one for value in values for one in (value if isinstance(value, list) else [value])]
    found = [one for one in objects if isinstance(one, dict) and any(name in one for name in (key, *others))]
    written = len(_key(key).findall(document.text))
    if written > len(found) and written > _occurrences(values, key):
        raise DataError(
            f'some of its "{key}" keys lie outside any whole JSON object. '
            "Begin each object on a line of its own, or run the tool again."
        )
    for number, one in enumerate(found, 1):
        yield Node(one, f"object {number}" if len(found) > 1 else "")


def _occurrences(value: Any, key: str) -> int:
    count, waiting = 0, [value]
    while waiting:
        if isinstance(one := waiting.pop(), dict):
            count += key in one
            waiting += one.values()
        elif isinstance(one, list):
            waiting += one
    return count
