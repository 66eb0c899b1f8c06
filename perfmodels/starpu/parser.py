"""Reading a StarPU model file of any version.

StarPU goes by the counts alone. Here the shape of the lines decides, and a count that disagrees draws a warning,
except where the file ends short of it: that is what truncation looks like.
"""

import math
import re
from collections.abc import Callable
from pathlib import Path

from perfmodels.common.text import counted
from perfmodels.errors import DataError, NewerFormatError
from perfmodels.starpu.lines import Damaged, Lines, Truncated, read_text, with_decimal_points
from perfmodels.starpu.model import KINDS, VERSION, Block, Comb, Device, ModelFile, Regression

_MOST_WARNINGS = 20
_OLD_NAME = re.compile(r"# Model for (cpu|cuda|opencl|gordon)(?:_(\d{1,6}))?(?:_impl_(\d{1,3}))?\b")


def read(path: Path, salvage: bool = False) -> ModelFile:
    """With `salvage`, a truncated file gives its complete entries and a warning."""
    warnings: list[str] = []
    text = with_decimal_points(read_text(path, warnings.append), warnings.append)
    if not text.strip():
        raise DataError(f"{path} is empty, which StarPU takes for no model. Calibrate again, or restore it.")
    try:
        model = parse(text, salvage)
    except Truncated as error:
        raise DataError(f"{path}, {error}. Restore it, or read its complete entries with --salvage.") from None
    except Damaged as error:
        raise DataError(f"{path}, {error}. Correct that line, or restore the file.") from None
    except NewerFormatError as error:
        raise NewerFormatError(f"{path} {error}") from None
    warnings += model.warnings
    if len(warnings) > _MOST_WARNINGS:
        warnings[_MOST_WARNINGS - 1 : -1] = [f"there are {len(warnings) - _MOST_WARNINGS:,} more such faults"]
    model.warnings = [f"{path}: {warning}." for warning in warnings]
    return model


def parse(text: str, salvage: bool = False) -> ModelFile:
    lines = Lines(text)
    first = lines.peek()
    if first is None:
        raise lines.damaged(None, "the version")
    labelled = any("Performance Model Version" in comment for comment in lines.comments_before(first))
    layouts: list[Callable[[_Parser], None]] = []
    if labelled or first.words[0] in ("42", "43", "44", "45"):
        layouts.append(_Parser.versioned)
    if not labelled:
        layouts += [_Parser.bare_blocks, _Parser.slots, _Parser.groups]
    failures = []
    for layout in layouts:
        parser = _Parser(text)
        try:
            layout(parser)
            return parser.finish()
        except Damaged as error:
            failures.append((error, parser.model))
    # The layout that got furthest is the file's. Without a version, the first few counts fit them all.
    fault, model = max(failures, key=lambda failure: failure[0].position)
    if not (salvage and isinstance(fault, Truncated)):
        raise fault
    model.warnings.append(f"{fault}. Only its complete entries were read")
    return model


class _Parser:
    """One attempt at one layout. What it has read is in `model` at any moment."""

    def __init__(self, text: str) -> None:
        self.lines = Lines(text)
        self.model = ModelFile(None)
        self._surplus: tuple[Block, int] | None = None

    def warn(self, position: int, message: str) -> None:
        self.model.warnings.append(f"line {self.lines.number_of(position)}: {message}")

    def finish(self) -> ModelFile:
        if line := self.lines.peek():
            if line.words[0].isdigit():
                raise self.lines.damaged(line, "the end of the file")
            if later := re.search(r"^[0-9a-f]{7,8}[ \t]+\d+[ \t]", self.lines.text[line.start :], re.MULTILINE):
                raise self.lines.damaged(
                    line, f"an entry, as there is one on line {self.lines.number_of(line.start + later.start())}"
                )
            self.warn(line.start, "the text from here on is no part of the model, and was ignored")
        elif re.search(r"^# ?(###|Model for|COMB)", self.lines.text[self.lines.position :], re.MULTILINE):
            raise self.lines.damaged(None, "the block that its last comments announce")
        rows = next((block.rows for comb in self.model.combs[::-1] for block in comb.blocks[::-1]), Block().rows)
        if len(rows) and not math.isclose(rows[-1]["sum"], float(rows[-1]["mean"]) * int(rows[-1]["n"]), rel_tol=0.4):
            self.model.warnings.append(
                "the count of its last entry is far from its sum over its mean, as if it had been cut"
            )
        if self.lines.unterminated:
            self.model.warnings.append("its last line has no newline, on which StarPU may abort")
        if self._surplus:
            block, announced = self._surplus
            block.shown = announced
        return self.model

    def versioned(self) -> None:
        line = self.lines.peek()
        version = self.model.version = self.lines.count("the version")
        if version > VERSION:
            raise NewerFormatError(
                f"has StarPU's format version {version}; 42 to {VERSION} are known. Upgrade perfmodels."
            )
        if version < 42:
            raise self.lines.damaged(line, f"a version from 42 to {VERSION}")
        if version < 44:
            self.groups()
            return
        announced = self.lines.count("the number of combinations")
        position = self.lines.position
        while len(self.model.combs) < announced or ((line := self.lines.peek()) and line.words[0].isdigit()):
            self._combination(hidden=len(self.model.combs) >= announced)
        if len(self.model.combs) > announced:
            hidden = ", ".join(comb.name for comb in self.model.combs[announced:][:5])
            self.warn(
                position,
                f"it announces {announced} combinations and holds {len(self.model.combs)}; StarPU hides {hidden}",
            )

    def _combination(self, hidden: bool) -> None:
        line, devices = self.lines.peek(), []
        for _ in range(self.lines.count("the number of devices of a combination")):
            line = self.lines.peek()
            kind = self.lines.count("a device type")
            if kind >= len(KINDS):
                raise self.lines.damaged(line, f"a device type from 0 to {len(KINDS) - 1}")
            name = "scc" if kind == 4 and self.model.version != VERSION else KINDS[kind]
            devices.append(Device(name, self.lines.count("a device's number"), self.lines.count("a device's cores")))
        if not devices:
            raise self.lines.damaged(line, "at least one device")
        self._implementations(Comb(tuple(devices), hidden=hidden))

    def groups(self) -> None:
        """Versions 42 and 43, and without the version line the last snapshots before them."""
        for kind in ("cpu", "cuda", "opencl", "mic", "scc"):
            for number in range(self.lines.count(f"the number of {kind} devices")):
                for cores in range(1, self.lines.count(f"the number of workers on {kind}{number}") + 1):
                    self._implementations(Comb((Device(kind, number, cores),)))

    def slots(self) -> None:
        """StarPU 1.0; and the candidates for 1.1, which have flops and no Gordon."""
        for kind in ("cpu", "cuda", "opencl", "gordon"):
            if kind == "gordon" and self.lines.columns == 8 and self.lines.peek() is None:
                return
            for slot in range(self.lines.count(f"the number of {kind} slots")):
                self._implementations(Comb((Device(kind, 0, slot + 1) if kind == "cpu" else Device(kind, slot, 1),)))

    def bare_blocks(self) -> None:
        """StarPU 0.4 to 0.9, where only a comment says what a block is for."""
        combs: dict[Device, Comb] = {}
        while (line := self.lines.peek()) and (not combs or line.words[0].isdigit()):
            named = next(filter(None, map(_OLD_NAME.match, self.lines.comments_before(line))), None)
            if named is None:
                raise self.lines.damaged(line, "a version, or a comment such as '# Model for cuda_0' before this line")
            kind, number = named[1], int(named[2] or 0)
            device = Device(kind, 0, max(number, 1)) if kind == "cpu" else Device(kind, number, 1)
            if device not in combs:
                self.model.combs.append(combs.setdefault(device, Comb((device,))))
            blocks = combs[device].blocks
            blocks += [Block() for _ in range(int(named[3] or 0) - len(blocks))]
            self._block(blocks)

    def _block_follows(self) -> bool:
        count = self.lines.peek()
        after = count and self.lines.peek(count)
        return bool(count and len(count.words) == 1 and after and len(after.words) > 1)

    def _implementations(self, comb: Comb) -> None:
        announced = self.lines.count("the number of implementations")
        position = self.lines.position
        self.model.combs.append(comb)
        self._surplus = None
        # Without a version, the counts are all that tells the layouts apart.
        while self.model.version and self._block_follows():
            self._block(comb.blocks)
        while len(comb.blocks) < announced and not (self.model.version and comb.blocks and self._more_follows()):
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
        position, line = lines.position, lines.peek()
        kinds = "ffffffi" if self.model.version is None and line and len(line.words) == 7 else "ffffffiii"
        regression = Regression(*lines.take(kinds, "the regression line: four sums, alpha, beta, n, minx, maxx"))  # type: ignore[arg-type]
        block = Block(regression=regression)
        line = lines.peek()
        misordered = self.model.version == VERSION and line and line.words == ["0"] and line.end < len(lines.text)
        if line and misordered:
            self.warn(line.start, "the number of coefficients comes before a, b and c, on which StarPU aborts")
            self._coefficients(block)
        block.abc = tuple(lines.take("fff", "a, b and c"))
        line = lines.peek()
        # Some snapshots of version 44 have the line in multiple regressions only. An entry's second word is whole.
        early = self.model.version == 44 and line and len(line.words) > 1 and re.search("[.n]", line.words[1])
        if (self.model.version == VERSION and not misordered) or early:
            self._coefficients(block)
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

    def _coefficients(self, block: Block) -> None:
        expected, line = "the number of coefficients, then that many", self.lines.peek()
        if line is None or line.words[0] != str(len(line.words) - 1):
            raise self.lines.damaged(line, expected)
        names = [comment.split()[3:] for comment in self.lines.comments_before(line) if "intercept" in comment]
        block.coefficients = tuple(self.lines.take("i" + "f" * (len(line.words) - 1), expected)[1:])
        if names and len(names[-1]) == len(block.coefficients) - 1:
            block.terms = tuple(names[-1])
