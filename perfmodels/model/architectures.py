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


def is_device(name: str) -> bool:
    """Whether it is one accelerator, with a memory of its own."""
    return re.fullmatch(r"(?!cpu|rank)[a-z_]+[0-9]+(:[0-9]+)?", name) is not None


def family(name: str) -> str:
    """The name without the numbers of devices, cores and ranks: what siblings have in common."""
    return re.sub(r"@[0-9]+|(?<=[a-z_])[0-9]+", "", name)


def threads(name: str) -> int | None:
    """Of a CPU."""
    match = re.fullmatch(r"cpu(?::([0-9]{1,9}))?(?:@[0-9]+)?", name)
    return int(match[1] or 1) if match else None


def order(name: str) -> tuple[bool, list[str | int]]:
    """A sort key: CPUs first, and `cuda2` before `cuda10`."""
    parts = re.split(r"([0-9]{1,9})", name)
    return not name.startswith("cpu"), [int(part) if index % 2 else part for index, part in enumerate(parts)]
