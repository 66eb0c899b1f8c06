"""Reading a StarPU model file of any version.

StarPU goes by the counts alone. Here the shape of the lines decides, and a count that disagrees draws a warning,
except where the file ends short of it: that is what truncation looks like.
"""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from perfmodels.common.text import counted
from perfmodels.errors import DataError, NewerFormatError
from perfmodels.starpu.lines import Damaged, Lines, Truncated
from perfmodels.starpu.model import KINDS, VERSION, Block, Comb, ModelFile, Regression, StarpuDevice, file_fault
from perfmodels.starpu.text_file import read_numbers

_MOST_WARNINGS = 20
_FIRST_VERSION = 42  # earlier files do not state one
_FIRST_WITH_COMBINATIONS = 44
_LAST_ENTRY_TOLERANCE = 0.4  # a count that has lost a digit is ten times too small, and rounding does far less
_ENTRY = re.compile(r"^[0-9a-f]{7,8}[ \t]+\d+[ \t]", re.MULTILINE)
_BLOCK_COMMENT = re.compile(r"^# ?(###|Model for|COMB)", re.MULTILINE)
_OLD_NAME = re.compile(r"# Model for (cpu|cuda|opencl|gordon)(?:_(\d{1,6}))?(?:_impl_(\d{1,3}))?\b")


def read(path: Path, salvage: bool = False) -> ModelFile:
    """With `salvage`, a truncated file gives its complete entries and a warning."""
    faults: list[str] = []
    text = read_numbers(path, faults.append)
    if not text.strip():
        raise DataError(f"{path} is empty, which StarPU takes for no model. Calibrate again, or restore it.")
    try:
        parser = _parse(text, salvage)
    except Truncated as error:
        raise DataError(f"{path}, {error}. Restore it, or read its complete entries with --salvage.") from None
    except Damaged as error:
        raise DataError(f"{path}, {error}. Correct that line, or restore the file.") from None
    except NewerFormatError as error:
        raise NewerFormatError(f"{path} {error}") from None
    faults += parser.faults
    if len(faults) > _MOST_WARNINGS:
        # The last one stays, since it may be that the file is truncated.
        faults[_MOST_WARNINGS - 1 : -1] = [f"there are {len(faults) - _MOST_WARNINGS:,} more such faults"]
    parser.model.warnings = [file_fault(path, fault) for fault in faults]
    return parser.model


def _parse(text: str, salvage: bool) -> "_Parser":
    """Try each layout that the file may have, and give the parser that has read it."""
    failures = []
    for layout in _possible_layouts(Lines(text)):
        parser = _Parser(text)
        try:
            layout(parser)
            parser.finish()
        except Damaged as error:
            failures.append((error, parser))
        else:
            return parser
    # The layout that got furthest is the file's. Without a version, the first few counts fit them all.
    fault, parser = max(failures, key=lambda failure: failure[0].position)
    if not (salvage and isinstance(fault, Truncated)):
        raise fault
    parser.faults.append(f"{fault}. Only its complete entries were read")
    return parser


def _possible_layouts(lines: Lines) -> list[Callable[["_Parser"], None]]:
    first = lines.peek()
    if first is None:
        raise lines.damaged(None, "the version")
    if any("Performance Model Version" in comment for comment in lines.comments_before(first)):
        return [_Parser.versioned]
    unversioned: list[Callable[[_Parser], None]] = [_Parser.bare_blocks, _Parser.slots, _Parser.groups]
    if first.words[0] in map(str, range(_FIRST_VERSION, VERSION + 1)):
        return [_Parser.versioned, *unversioned]
    return unversioned


class _Parser:
    """One attempt at one layout. What it has read is in `model` at any moment."""

    def __init__(self, text: str) -> None:
        self.lines = Lines(text)
        self.model = ModelFile(None)
        self.faults: list[str] = []
        """What is wrong with the file but does not stop the reading, as clauses."""
        self._surplus: tuple[Block, int] | None = None
        """The latest block and the count that it announces, if it holds more entries than that."""

    def warn(self, position: int, message: str) -> None:
        self.faults.append(f"line {self.lines.number_of(position)}: {message}")

    def finish(self) -> None:
        """Look at what follows the model, and at how it ends."""
        self._check_rest()
        blocks = [block for comb in self.model.combs for block in comb.blocks]
        if blocks and len(blocks[-1].rows):
            last = blocks[-1].rows[-1]
            if not math.isclose(last["sum"], float(last["mean"]) * int(last["n"]), rel_tol=_LAST_ENTRY_TOLERANCE):
                self.faults.append(
                    "the count of its last entry is far from its sum over its mean, as if it had been cut"
                )
        if self.lines.unterminated:
            self.faults.append("its last line has no newline, on which StarPU may abort")
        if self._surplus:  # only at the end of the file does StarPU go on without those entries
            block, announced = self._surplus
            block.shown = announced

    def _check_rest(self) -> None:
        lines = self.lines
        line = lines.peek()
        if line is None:
            if _BLOCK_COMMENT.search(lines.text[lines.position :]):
                raise lines.damaged(None, "the block that its last comments announce")
            return
        if line.words[0].isdigit():
            raise lines.damaged(line, "the end of the file")
        if later := _ENTRY.search(lines.text, line.start):
            raise lines.damaged(line, f"an entry, as there is one on line {lines.number_of(later.start())}")
        self.warn(line.start, "the text from here on is no part of the model, and was ignored")

    def versioned(self) -> None:
        """A file that begins with its version."""
        line = self.lines.peek()
        version = self.model.version = self.lines.count("the version")
        known = f"{_FIRST_VERSION} to {VERSION}"
        if version > VERSION:
            raise NewerFormatError(f"has StarPU's format version {version}; {known} are known. Upgrade perfmodels.")
        if version < _FIRST_VERSION:
            raise self.lines.damaged(line, f"a version from {known}")
        if version < _FIRST_WITH_COMBINATIONS:
            self.groups()
        else:
            self._combinations()

    def _combinations(self) -> None:
        announced = self.lines.count("the number of combinations")
        position, combs = self.lines.position, self.model.combs
        while len(combs) < announced or self._count_follows():
            self._combination(hidden=len(combs) >= announced)
        if len(combs) > announced:
            hidden = ", ".join(comb.name for comb in combs[announced:][:5])
            self.warn(position, f"it announces {announced} combinations and holds {len(combs)}; StarPU hides {hidden}")

    def _count_follows(self) -> bool:
        line = self.lines.peek()
        return line is not None and line.words[0].isdigit()

    def _combination(self, hidden: bool) -> None:
        line, devices = self.lines.peek(), []
        for _ in range(self.lines.count("the number of devices of a combination")):
            line = self.lines.peek()
            kind = self.lines.count("a device type")
            if kind >= len(KINDS):
                raise self.lines.damaged(line, f"a device type from 0 to {len(KINDS) - 1}")
            name = KINDS[kind]
            if name == "fpga" and self.model.version != VERSION:
                name = "scc"  # which had that number before
            devices.append(
                StarpuDevice(name, self.lines.count("a device's number"), self.lines.count("a device's cores"))
            )
        if not devices:
            raise self.lines.damaged(line, "at least one device")
        self._implementations(Comb(tuple(devices), hidden=hidden))

    def groups(self) -> None:
        """Versions 42 and 43, and without the version line the last snapshots before them."""
        for kind in ("cpu", "cuda", "opencl", "mic", "scc"):
            for number in range(self.lines.count(f"the number of {kind} devices")):
                for cores in range(1, self.lines.count(f"the number of workers on {kind}{number}") + 1):
                    self._implementations(Comb((StarpuDevice(kind, number, cores),)))

    def slots(self) -> None:
        """StarPU 1.0; and the candidates for 1.1, which have flops and no Gordon."""
        for kind in ("cpu", "cuda", "opencl", "gordon"):
            if kind == "gordon" and self.lines.columns == 8 and self.lines.peek() is None:
                return
            for slot in range(self.lines.count(f"the number of {kind} slots")):
                self._implementations(
                    Comb((StarpuDevice(kind, 0, slot + 1) if kind == "cpu" else StarpuDevice(kind, slot, 1),))
                )

    def bare_blocks(self) -> None:
        """StarPU 0.4 to 0.9, where only a comment says what a block is for."""
        combs: dict[StarpuDevice, Comb] = {}
        while (line := self.lines.peek()) and (not combs or self._count_follows()):
            named = next(filter(None, map(_OLD_NAME.match, self.lines.comments_before(line))), None)
            if named is None:
                raise self.lines.damaged(line, "a version, or a comment such as '# Model for cuda_0' before this line")
            kind, number = named[1], int(named[2] or 0)
            device = StarpuDevice(kind, 0, max(number, 1)) if kind == "cpu" else StarpuDevice(kind, number, 1)
            if device not in combs:
                self.model.combs.append(combs.setdefault(device, Comb((device,))))
            blocks = combs[device].blocks
            blocks += [Block() for _ in range(int(named[3] or 0) - len(blocks))]
            self._block(blocks)

    def _block_follows(self) -> bool:
        """Whether a count follows, and then a line of several numbers."""
        count = self.lines.peek()
        after = count and self.lines.peek(count)
        return bool(count and len(count.words) == 1 and after and len(after.words) > 1)

    def _implementations(self, comb: Comb) -> None:
        announced = self.lines.count("the number of implementations")
        position = self.lines.position
        self.model.combs.append(comb)
        self._surplus = None
        # Without a version, the counts are all that tells the layouts apart, so they are believed.
        versioned = self.model.version is not None
        while versioned and self._block_follows():
            self._block(comb.blocks)
        while len(comb.blocks) < announced:
            if versioned and comb.blocks and self._more_follows():
                break  # the count is too high, and the next combination begins here
            self._block(comb.blocks)
        if len(comb.blocks) != announced:
            self.warn(position, f"it announces {counted(announced, 'implementation')} and holds {len(comb.blocks)}")

    def _more_follows(self) -> bool:
        """Whether at least two whole lines follow, the first of them a count."""
        line = self.lines.peek()
        after = line and self.lines.peek(line)
        return bool(line and line.words[0].isdigit() and after and after.end < len(self.lines.text))

    def _block(self, blocks: list[Block]) -> None:
        lines = self.lines
        announced = lines.count("the number of entries")
        position = lines.position
        block = self._fits()
        block.rows, problem = lines.entries(announced)
        blocks.append(block)
        if problem:
            raise problem
        self._surplus = (block, announced) if len(block.rows) > announced else None
        if len(block.rows) < announced and not self._more_follows():
            raise lines.damaged(None, f"entry {len(block.rows) + 1:,} of {announced:,}")
        if len(block.rows) != announced:
            held = f"it announces {counted(announced, 'entry', 'entries')} and holds {len(block.rows):,}"
            self.warn(position, f"{held}, on which StarPU aborts or hides some; all that it holds were read")

    def _fits(self) -> Block:
        """The lines between a block's count and its entries."""
        lines, version = self.lines, self.model.version
        line = lines.peek()
        lacks_range = version is None and line is not None and len(line.words) == 7  # the oldest have no minx, maxx
        kinds = "ffffffi" if lacks_range else "ffffffiii"
        numbers: list[Any] = lines.take(kinds, "the regression line: four sums, alpha, beta, n, minx, maxx")
        block = Block(regression=Regression(*numbers))

        line = lines.peek()
        misordered = version == VERSION and line is not None and line.words == ["0"] and line.end < len(lines.text)
        if line and misordered:
            self.warn(line.start, "the number of coefficients comes before a, b and c, on which StarPU aborts")
            self._coefficients(block)
        block.abc = tuple(lines.take("fff", "a, b and c"))
        if not misordered and self._coefficients_follow():
            self._coefficients(block)
        return block

    def _coefficients_follow(self) -> bool:
        if self.model.version != _FIRST_WITH_COMBINATIONS:
            return self.model.version == VERSION
        # Some snapshots of version 44 have the line in multiple regressions only. An entry's second word is whole.
        line = self.lines.peek()
        return line is not None and len(line.words) > 1 and re.search("[.n]", line.words[1]) is not None

    def _coefficients(self, block: Block) -> None:
        expected, line = "the number of coefficients, then that many", self.lines.peek()
        if line is None or line.words[0] != str(len(line.words) - 1):
            raise self.lines.damaged(line, expected)
        names = [comment.split()[3:] for comment in self.lines.comments_before(line) if "intercept" in comment]
        block.coefficients = tuple(self.lines.take("i" + "f" * (len(line.words) - 1), expected)[1:])
        if names and len(names[-1]) == len(block.coefficients) - 1:
            block.terms = tuple(names[-1])
