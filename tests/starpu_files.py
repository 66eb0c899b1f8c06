"""Small StarPU files, written from the format's description."""

from pathlib import Path

NO_FIT = "0 0 0 0 nan nan 0 0 0"
CPU, CUDA = (0, 0, 1), (1, 0, 1)


def entry(size, mean, n=12, footprint=None, flops="0.000000e+00"):
    numbers = [f"{value:e}" for value in (mean, mean / 10, mean * n, 1.01 * mean * mean * n)]
    return "\t".join(filter(None, [f"{footprint or size:08x}", str(size), flops, *numbers, str(n)]))


def line(count=4, scale=1.0, **options):
    return [entry(1024 << k, scale * (2 + 2**k), **options) for k in range(count)]


def block(entries=None, regression=NO_FIT, abc="nan nan nan", coefficients="0", announced=None):
    entries = line() if entries is None else entries
    head = ["# number of entries", len(entries) if announced is None else announced, "# sums", regression, abc]
    return [*head, *filter(None, [coefficients]), "# hash size", *entries]


def comb(devices, *blocks, announced=None):
    numbers = [number for device in devices for number in device]
    return [len(devices), *numbers, announced or len(blocks), *(row for one in blocks for row in one), ""]


def text(*rows):
    return "".join(f"{row}\n" for row in rows)


def model(*combs, version=45, announced=None):
    combs = combs or (comb([CPU], block()), comb([CUDA], block(line(scale=0.5))))
    return text("# Performance Model Version", version, announced or len(combs), *(row for one in combs for row in one))


def put(content, name="m.here", root=".starpu/sampling", version="45"):
    path = Path(root, "codelets", version, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
