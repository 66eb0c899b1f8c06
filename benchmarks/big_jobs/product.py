"""Python's integers: a product of two with n bits, by Karatsuba's method."""

import random

from perfmodels.calibration import kernel

SIZE = 12_000_017


def setup(n):
    pick = random.Random(0)
    return pick.getrandbits(n), pick.getrandbits(n)


@kernel(setup=setup)
def job(a, b):
    return a * b
