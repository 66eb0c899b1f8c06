r"""A program to time, whole or by what it prints.

perfmodel-calibrate --command 'python examples/solver.py -n {size}' --sizes 10k..1M
perfmodel-calibrate --command 'python examples/solver.py -n {size}' --time-from 'solved in (\S+)'
"""

import argparse
import time

parser = argparse.ArgumentParser()
parser.add_argument("-n", type=int, required=True)
n = parser.parse_args().n

start = time.perf_counter()
total = sum(1 / k**2 for k in range(1, n + 1))
print(f"sum {total:.6f}, solved in {1000 * (time.perf_counter() - start):.4f} ms")
