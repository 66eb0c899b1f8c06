"""How long the commands take to start, in units of `python -c "import numpy"`."""

import functools
import sys
from pathlib import Path

from report import Report, compile_sources, interleaved, usage, wall

BIN = Path(sys.executable).parent
DISPLAY = [BIN / "perfmodel-display", "gemm", "--samples", "--host", "sample-cpu"]


def main() -> None:
    report = Report()
    compile_sources()
    helps = [[path, "--help"] for path in sorted(BIN.glob("perfmodel*"))]
    commands = [[sys.executable, "-c", "import numpy"], DISPLAY, *helps]
    numpy, display, *helping = interleaved([functools.partial(wall, one) for one in commands], 15)
    report.figure("the slowest --help / import numpy", max(helping) / numpy, "×", most=1.0)
    report.figure("perfmodel-display / import numpy", display / numpy, "×", most=1.6)
    report.figure("perfmodel-display, peak memory", usage(DISPLAY)[1], " MB", most=100)
    report.finish()


if __name__ == "__main__":
    main()
