"""Calibrate and predict from a script or a notebook: python examples/from_a_script.py"""

from perfmodels.calibration import calibrate

history = calibrate(lambda n: sum(range(n)), sizes="1k..100k", budget=1, symbol="sum_of_range")
model = history["cpu"].fit()
low, high = model.interval(1_000_000)
print(f"A million take {model.predict(1_000_000):.4f} s (90%: {low:.4f} to {high:.4f} s); it {model.growth}.")
