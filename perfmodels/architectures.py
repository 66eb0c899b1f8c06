"""The names of the places where a kernel runs: `cpu`, `cpu:8`, `cpu@3`, `cuda0`."""

import re
from collections.abc import Sequence


def canonical(name: str) -> str:
    """One spelling for each architecture."""
    name = name.strip().lower()
    return "cpu" if name == "cpu:1" else re.sub(r"^cuda[:_](?=\d)", "cuda", name)


def matches(wanted: str, name: str) -> bool:
    """Whether `--arch wanted` selects `name`. A device kind without a number selects all its devices."""
    wanted = canonical(wanted)
    if wanted == "cpu":
        return name == "cpu"
    return wanted == name.lower() or (
        wanted.replace("_", "").isalpha() and re.fullmatch(rf"{wanted}\d+", name) is not None
    )


def selected(wanted: str, names: Sequence[str]) -> list[str]:
    """The names that `wanted` selects. Where a CPU is known only core by core, `cpu` means those."""
    exact = [name for name in names if matches(wanted, name)]
    return exact or [name for name in names if name.partition("@")[0] == canonical(wanted)]


def order(name: str) -> tuple[bool, list[str | int]]:
    """A sort key: CPUs first, and `cuda2` before `cuda10`."""
    parts = re.split(r"([0-9]{1,9})", name)
    return not name.startswith("cpu"), [int(part) if index % 2 else part for index, part in enumerate(parts)]
