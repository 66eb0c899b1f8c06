"""Growth tests: real quadratics must fail and be named, and honest functions must pass.

    growth.py [--busy] [TRIALS]

The script that scores public packages is in the folder that PERFMODELS_CORPUS names, and installs them from PyPI.
`quadratic_cases.py` has further ones, and `honest.py` twenty honest functions. With five trials it takes ten minutes.
"""

import collections
import contextlib
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from report import Report, compile_sources, scratch

HERE = Path(__file__).parent
VERDICTS = {0: "pass", 3: "fail", 4: "unsure"}


def quadratics(report: Report, title: str, *options: object) -> None:
    script = Path(os.environ["PERFMODELS_CORPUS"], "accuracy", "quadratics.py")
    found = collections.Counter(json.loads(subprocess.check_output([sys.executable, script, "--json", *options])))
    cases = found["cases"]
    report.figure(f"{title}: of {cases} slow releases, fail", found["slow_fail"], least=cases)
    report.figure("    the guilty function is named", found["named"], least=round(0.8 * cases))
    report.figure("    of their fixes, pass", found["fixed_pass"], least=cases)
    report.figure("    a verdict's mean time", found["mean_seconds"], " s", most=4)


def honest(report: Report, trials: int, store: Path) -> None:
    names = re.findall(r"@kernel.*\ndef (\w+)", (HERE / "honest.py").read_text())
    verdicts, start = collections.Counter(), time.perf_counter()
    for name in names * trials:
        command = ["perfmodel-calibrate", f"{HERE / 'honest.py'}:{name}", "--arch", "cpu", "--at-most", "n log n"]
        done = subprocess.run([*command, "--store", store], capture_output=True, text=True)
        verdicts[VERDICTS.get(done.returncode, "fail")] += 1
        if done.returncode:
            print(done.stdout, done.stderr, flush=True)
    count = verdicts.total()
    report.figure(f"honest functions: of {count} trials, fail", verdicts["fail"], most=0)
    report.figure("    unsure", 100 * verdicts["unsure"] / count, "%", most=2)
    report.figure("    a verdict's mean time", (time.perf_counter() - start) / count, " s", most=4)


def main() -> None:
    if not os.environ.get("PERFMODELS_CORPUS"):
        sys.exit("Set PERFMODELS_CORPUS to the folder that holds accuracy/quadratics.py.")
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    trials = int(sys.argv[-1]) if sys.argv[-1].isdecimal() else 5
    report = Report()
    compile_sources()
    with contextlib.ExitStack() as stack:
        if "--busy" in sys.argv:
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(busy.kill)
        quadratics(report, "its cases")
        quadratics(report, "our cases", "--cases", HERE / "quadratic_cases.py")
        honest(report, trials, stack.enter_context(scratch()))
    report.finish()


if __name__ == "__main__":
    main()
