"""Which tile is best for a Cholesky factorisation? Its four kernels are calibrated, added up, and checked by a run.

python examples/cholesky_sum.py [N [SECONDS FOR EACH KERNEL]]
"""

import sys
import time

import numpy as np
from scipy.linalg import blas, lapack
from threadpoolctl import threadpool_limits

import perfmodels
from perfmodels.calibration import calibrate, kernel

TILES = [64, 128, 256]
SUM = "n/b*potrf(b) + n/b*(n/b-1)/2*(trsm(b) + syrk(b)) + n/b*(n/b-1)*(n/b-2)/6*update(b)"


def tile(b):
    return np.asfortranarray(np.random.random((b, b)) + b * np.eye(b))


@kernel(setup=tile, devices="cpu")
def potrf(a):
    return lapack.dpotrf(a, lower=True)[0]


@kernel(setup=lambda b: (tile(b), tile(b)), devices="cpu")
def trsm(diagonal, a):
    return blas.dtrsm(1, diagonal, a, side=1, lower=True, trans_a=True)


@kernel(setup=lambda b: (tile(b), tile(b)), devices="cpu")
def syrk(a, c):
    return blas.dsyrk(-1, a, 1, c, lower=True)


@kernel(setup=lambda b: (tile(b), tile(b), tile(b)), devices="cpu")
def update(a, b, c):
    return blas.dgemm(-1, a, b, 1, c, trans_b=True)


def timed_cholesky(n, b):
    count = n // b
    a = {(i, j): tile(b) / (1 if i == j else n) for i in range(count) for j in range(i + 1)}
    with threadpool_limits(1):
        start = time.perf_counter()
        for k in range(count):
            a[k, k] = potrf(a[k, k])
            for i in range(k + 1, count):
                a[i, k] = trsm(a[k, k], a[i, k])
                a[i, i] = syrk(a[i, k], a[i, i])
                for j in range(k + 1, i):
                    a[i, j] = update(a[i, k], a[j, k], a[i, j])
        return time.perf_counter() - start


def predicted(n, budget):
    for one in (potrf, trsm, syrk, update):
        calibrate(one, sizes=TILES, arch="cpu", budget=budget)
    return perfmodels.predict_sum(SUM, {"n": n, "b": TILES})


if __name__ == "__main__":
    n = int(sys.argv[1]) if sys.argv[1:] else 2048
    totals = predicted(n, budget=float(sys.argv[2]) if sys.argv[2:] else 2)
    for total in totals.predictions:
        b = total.variables["b"]
        seconds = timed_cholesky(n, b)
        print(f"tile {b}: {total.time:.3f} s ({total.low:.3f} to {total.high:.3f}), and ran in {seconds:.3f} s")
    print(f"The best tile is {totals.best.variables['b']}.")
