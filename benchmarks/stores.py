"""Generated stores, shaped like real calibrations. They are for measuring our own speed, and hold no real timing."""

import dataclasses
from pathlib import Path

import numpy as np

from perfmodels.measurements.entries import Entries, Entry
from perfmodels.measurements.history import Run
from perfmodels.measurements.series import RunInfo, Series
from perfmodels.store.folder import Store
from perfmodels.store.names import new_id

SIZES = [2**k for k in range(3, 16)]
ROUNDS = np.arange(24).repeat(4)


def series(arch: str, factor: float, noise: np.random.Generator, fixed: float = 2e-6) -> Series:
    entries = [
        Entry.from_samples(
            (fixed + factor * 1e-9 * n**2) * noise.lognormal(0, 0.02, len(ROUNDS)), ROUNDS // 8, ROUNDS, size=n
        )
        for n in SIZES
    ]
    return Series(arch=arch, entries=Entries.of(entries), device={"name": f"Generated {arch}"})


def scaled(one: Series, factor: float) -> Series:
    """Far quicker than drawing new samples."""
    columns = {name: v * factor if name in ("time", "mean") else v for name, v in one.entries.columns.items()}
    return dataclasses.replace(one, entries=Entries(columns, packed=one.entries.packed))


def save(store: Path, symbol: str, host: str, sequence: int, *some: Series, revision: str = "") -> None:
    run_id = new_id()
    info = RunInfo(
        symbol=symbol, host=host, id=run_id, revision=revision or run_id, sequence=sequence, date="2026-01-01T00:00:00Z"
    )
    Store(store, print).save(Run(info, some))
