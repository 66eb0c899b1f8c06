"""A kernel to run on every node.

srun -N 5 perfmodel-calibrate examples/cluster.py --sizes 2k..32k
"""


def parse(n):
    return [float(word) for word in ("1.5 " * n).split()]
