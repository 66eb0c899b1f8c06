"""The names of the places where a kernel runs.

| name | means |
|---|---|
| `cpu`, `cpu:8`, `cpu@3` | a CPU with one thread, with eight, or pinned to core 3 |
| `cuda0`, `opencl1`, `mic0:4` | an accelerator by its kind and number, and how many of its cores |
| `cuda0+cuda1` | several that work together |
| `rank0-rank1`, `cuda0-cuda1` | the link from one to the other |
| `ranks:4` | a collective operation among four MPI ranks |
| `unknown` | an import that did not say |

Any other text is a name too, since imported files have their own.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

CPU = "cpu"
UNKNOWN = "unknown"

_RANK = "rank"
_NUMBER = "[0-9]{1,9}"  # more digits are no count of anything, and int() refuses thousands of them
_PROCESSOR = re.compile(rf"([a-z_]+)({_NUMBER})?(?::({_NUMBER}))?(?:@({_NUMBER}))?")


class _Fields(NamedTuple):
    kind: str | None = None
    number: int | None = None
    threads: int | None = None
    core: int | None = None


@dataclass(frozen=True)
class Arch:
    """An architecture's name, taken apart. Series and files hold the name itself, as text."""

    name: str

    def __str__(self) -> str:
        return self.name

    # Making names

    @classmethod
    def parse(cls, typed: str) -> Self:
        """What a user typed, in the one spelling that is stored: `CUDA:0` is `cuda0`, and `cpu:1` is `cpu`."""
        name = typed.strip().lower()
        if name == "cpu:1":
            return cls(CPU)
        return cls(re.sub(r"^(cuda|opencl)[:_](?=\d)", r"\1", name))

    @classmethod
    def cpu(cls, threads: int = 1, core: int | None = None) -> Self:
        name = CPU if threads == 1 else f"{CPU}:{threads}"
        return cls(name if core is None else f"{name}@{core}")

    @classmethod
    def accelerator(cls, kind: str, number: int, cores: int = 1) -> Self:
        return cls(f"{kind}{number}" if cores == 1 else f"{kind}{number}:{cores}")

    @classmethod
    def together(cls, parts: Iterable["Arch"]) -> Self:
        return cls("+".join(part.name for part in parts))

    @classmethod
    def link(cls, source: "Arch", target: "Arch") -> Self:
        return cls(f"{source}-{target}")

    @classmethod
    def rank_link(cls, source: int, target: int) -> Self:
        return cls.link(Arch(f"{_RANK}{source}"), Arch(f"{_RANK}{target}"))

    @classmethod
    def ranks(cls, count: int) -> Self:
        return cls(f"{_RANK}s:{count}")

    # Reading names

    @cached_property
    def _fields(self) -> _Fields:
        match = _PROCESSOR.fullmatch(self.name)
        if not match:
            return _Fields()
        number, threads, core = (None if digits is None else int(digits) for digits in match.groups()[1:])
        return _Fields(match[1], number, threads, core)

    @property
    def kind(self) -> str | None:
        """`cpu`, `cuda` and so on; None for a link, for several together, and for a name of another form."""
        return self._fields.kind

    @property
    def number(self) -> int | None:
        """Which accelerator of its kind. Without one, `cuda` means all of them."""
        return self._fields.number

    @property
    def threads(self) -> int | None:
        """Of a CPU; None for anything else."""
        return self.cores if self.is_cpu else None

    @property
    def cores(self) -> int:
        """How many of its cores a CPU or an accelerator uses."""
        return 1 if self._fields.threads is None else self._fields.threads

    @property
    def core(self) -> int | None:
        """The core that a CPU is pinned to."""
        return self._fields.core

    @property
    def parts(self) -> list["Arch"]:
        """Those that work together, or else itself."""
        return [Arch(name) for name in self.name.split("+")]

    @property
    def target_rank(self) -> int | None:
        """Of a link between two ranks."""
        _, dash, target = self.name.partition("-")
        return Arch(target).number if dash and self.is_network else None

    @property
    def is_cpu(self) -> bool:
        """Whether it is a CPU alone, with any number of threads."""
        return self.kind == CPU and self.number is None

    @property
    def is_accelerator(self) -> bool:
        """Whether it is one accelerator, with a memory of its own."""
        return self.number is not None and self.core is None and not self.name.startswith((CPU, _RANK))

    @property
    def is_network(self) -> bool:
        return self.name.startswith(_RANK)

    @property
    def is_unknown(self) -> bool:
        return self.name.startswith(UNKNOWN)

    @property
    def family(self) -> str:
        """The name without the numbers of accelerators, cores and ranks: what siblings have in common."""
        return re.sub(r"@[0-9]+|(?<=[a-z_])[0-9]+", "", self.name)

    @property
    def sort_key(self) -> tuple[bool, list[str | int]]:
        """CPUs come first, and `cuda2` before `cuda10`."""
        pieces = re.split(f"({_NUMBER})", self.name)
        return not self.name.startswith(CPU), [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)]

    # Choosing among names, as --arch does

    def matches(self, name: str) -> bool:
        """Whether it means `name`. A kind of accelerator without a number means each one of that kind."""
        if self.name == CPU:
            return name == CPU
        if self.name == name.lower():
            return True
        return self.name == self.kind and re.fullmatch(rf"{self.name}\d+", name) is not None

    def select(self, names: Sequence[str]) -> list[str]:
        """The names that it means. Where a CPU is known only core by core, `cpu` means those."""
        exact = [name for name in names if self.matches(name)]
        return exact or [name for name in names if name.partition("@")[0] == self.name]


def in_order(names: Iterable[str]) -> list[str]:
    """Architectures in the order in which they are shown."""
    return sorted(names, key=lambda name: Arch(name).sort_key)
