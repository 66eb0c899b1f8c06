"""A store of real calibrations that ships with the package; `--samples` reads it."""

from pathlib import Path

PATH = Path(__file__).parent
