"""A job with a helper that is quadratic, and hardly shows at the sizes that one would test it on.

perfmodel-calibrate examples/parts.py
perfmodel-explain invoice --at 5M
"""

import hashlib
import json

from perfmodels.calibration import kernel


def order_lines(n):
    return [json.dumps({"order": i, "customer": f"c{i // 40}", "cents": i % 9973}) for i in range(n)]


def parse(lines):
    return [json.loads(line) for line in lines]


def fingerprint(orders):
    return [hashlib.sha256(repr(sorted(order.items())).encode()).hexdigest() for order in orders]


def customers(orders):
    seen = []
    for order in orders[::40]:
        if order["customer"] not in seen:
            seen.append(order["customer"])
    return seen


@kernel(setup=order_lines)
def invoice(lines):
    orders = parse(lines)
    return fingerprint(orders), customers(orders)
