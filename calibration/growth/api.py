"""`check_growth`, for tests and scripts."""

from perfmodels.calibration.definition import Function, Sizes, declared, kernel
from perfmodels.calibration.growth.judging import GrowthCheck
from perfmodels.calibration.plan.options import DEFAULT_BUDGET, Options
from perfmodels.calibration.plan.planning import make_plan
from perfmodels.calibration.plan.sources import GivenKernel
from perfmodels.calibration.sampling.runner import Runner
from perfmodels.errors import CalibrationError, DataError
from perfmodels.measurements.metrics import MEMORY, TIME


def check_growth(
    function: Function,
    /,
    *,
    setup: Function | None = None,
    at_most: str | None = None,
    memory_at_most: str | None = None,
    sizes: Sizes | None = None,
    budget: float = DEFAULT_BUDGET,
) -> list[GrowthCheck]:
    """Run a function at ever larger sizes in this process, and judge how it grows. Nothing is stored.

    Args:
        function: It is called with what `setup` gives, or else with the size. It may be a `@kernel`.
        setup: Builds the inputs from the size, untimed. A tuple is spread over the function's arguments.
        at_most: The growth that its time may have, such as "n", "n log n" or "n^2".
        memory_at_most: The same for the memory of one call, without that of its inputs.
        sizes: The sizes to judge it on. By default they grow until the answer is clear.
        budget: About how many seconds it takes. While it is unsure, it goes on for up to four times as long.

    Returns:
        A result for each bound, whose `verdict` is "pass", "fail" or "unsure".

    Raises:
        DataError: There is no bound, or one cannot be read.
        CalibrationError: The function or its setup raised.

    Example:
        >>> from perfmodels.calibration import check_growth
        >>> (check,) = check_growth(sorted, setup=lambda n: list(range(n)), at_most="n log n")  # doctest: +SKIP
        >>> check.verdict  # doctest: +SKIP
        'pass'
    """
    bounds = {
        metric: text for metric, text in ((TIME.name, at_most), (MEMORY.name, memory_at_most)) if text is not None
    }
    if not bounds:
        raise DataError("Say how it may grow, as with at_most='n log n' or memory_at_most='n'.")
    if not callable(function):
        raise DataError(f"{repr(function)[:40]} is not a function. Pass the function itself, without calling it.")
    own = declared(function)
    timed = own if own and setup is None else kernel(own.function if own else function, setup=setup)
    options = Options(sizes=sizes, archs=["cpu"], budget=budget, at_most=bounds)
    runner = Runner(make_plan([GivenKernel(timed)], options), options, store=None, host="")
    runner.run()
    if runner.failures:
        raise CalibrationError("\n".join(map(str, runner.failures)))
    return runner.growth_checks
