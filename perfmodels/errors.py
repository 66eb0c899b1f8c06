"""Errors that a caller can fix, and the warning category of the library."""


class PerfModelError(Exception):
    """Base of every error that a caller can fix. The message names the cause and the next step."""


class DataError(PerfModelError, ValueError):
    """An argument or a file holds a value that cannot be used."""


class ArgumentError(DataError):
    """The arguments do not go together, as when the output is also an input. A command exits with 2 for it."""


class InvalidFitError(DataError):
    """The data is sound, but too little for this model."""


class NewerFormatError(DataError):
    """A run file was written by a later version of perfmodels."""


class NotFoundError(PerfModelError, KeyError):
    """No such symbol, host, revision or architecture."""

    # KeyError would print the message as a quoted repr.
    __str__ = Exception.__str__


class CalibrationError(PerfModelError):
    """A kernel could not be measured."""


class PerfModelWarning(UserWarning):
    """Something was skipped or deserves doubt, and the work went on."""

    note: str | None = None
    """The same warning as data, with its `kind`, `figures` and `advice`."""
