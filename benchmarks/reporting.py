"""The time and the size of a report of 200 symbols, each on three architectures and with five revisions."""

import numpy as np

import stores
from report import Report, command, compile_sources, scratch, wall

SYMBOLS, REVISIONS = 200, 5


def main() -> None:
    report, noise = Report(), np.random.default_rng(0)
    compile_sources()
    with scratch() as folder:
        for number in range(SYMBOLS):
            for revision in range(1, REVISIONS + 1):
                cpus = [stores.series(arch, factor, noise) for arch, factor in (("cpu", 1), ("cpu:8", 0.2))]
                gpu = stores.series("cuda0", 0.01 * (1 + (number % 20 == 0) * revision), noise, fixed=2e-5)
                stores.save(folder / "store", f"kernel_{number}", "node", revision, *cpus, gpu)
        page = folder / "report.html"
        for what, flags in (("", []), (", with --baseline", ["--baseline", "previous"])):
            report.figure(
                f"report of {SYMBOLS} symbols{what}", wall(command("report", "-o", page, *flags)), " s", most=60
            )
            report.figure("  its size", page.stat().st_size / 1e6, " MB", most=20)
    report.finish()


if __name__ == "__main__":
    main()
