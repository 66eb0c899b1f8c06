"""A generated store of 1,000 hosts with 20 symbols each, three of the hosts slow. An argument names a picture."""

import functools
import json
import subprocess
import sys

import numpy as np

import stores
from report import Report, command, compile_sources, interleaved, scratch, usage, wall

HOSTS = [f"node{number:04}" for number in range(1000)]
SYMBOLS = ["gemm", *(f"kernel_{number}" for number in range(19))]


def main() -> None:
    report, noise = Report(), np.random.default_rng(0)
    slow = dict(zip(noise.choice(HOSTS, 3, replace=False).tolist(), (1.3, 1.6, 4), strict=True))
    compile_sources()
    with scratch() as folder:
        shapes = [[stores.series(arch, k, noise) for arch, k in (("cpu", 1), ("cpu:8", 0.2))] for _ in range(50)]
        for host in HOSTS:
            factor = noise.lognormal(0, 0.02) * slow.get(host, 1)
            for symbol in SYMBOLS:
                both = [stores.scaled(one, factor) for one in shapes[noise.integers(len(shapes))]]
                stores.save(folder / "store", symbol, host, 1, *both)
        stores.save(folder / "one", "gemm", HOSTS[500], 1, *shapes[0])
        display = command("display", "gemm", "--host", HOSTS[500])
        hosts, listing = command("compare", "gemm", "--hosts"), command("display", "--list")
        commands = [
            [sys.executable, "-c", "import numpy"],
            display,
            [*display, "--store", folder / "one"],
            hosts,
            listing,
        ]
        numpy, among_many, alone, comparing, listed = interleaved([functools.partial(wall, c) for c in commands], 7)
        report.figure("display of one host: in this store / in a store of one", among_many / alone, "×", most=1.5)
        report.figure("compare --hosts / import numpy", comparing / numpy, "×", most=30)
        report.figure("  its peak memory", usage(hosts)[1], " MB", most=500)
        groups = json.loads(subprocess.check_output([*hosts, "--format", "json"]))["groups"]
        named = {member["host"] for group in groups for member in group["members"] if member["apart"]}
        report.figure("  planted slow nodes that it names", len(named & slow.keys()), least=3)
        report.figure("  others that it names", len(named - slow.keys()), most=0)
        report.figure(
            "  lines of text",
            subprocess.check_output([*hosts, "-o", sys.argv[-1]] if sys.argv[1:] else hosts).count(b"\n"),
        )
        report.figure("--list of 20,000 models / import numpy", listed / numpy, "×")
    report.finish()


if __name__ == "__main__":
    main()
