"""The fixture `benchmark`, with the calls that pytest-benchmark and pytest-codspeed give it."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from perfmodels.calibration.definition import Function
from perfmodels.calibration.suites.serving import Server


class BenchmarkFixture:
    """Its first use in a test is what gets timed."""

    enabled = True
    disabled = False
    stats = None  # as when pytest-benchmark is disabled

    def __init__(self, server: Server, name: str) -> None:
        self.name = name
        self.group: str | None = None
        self.extra_info: dict[str, Any] = {}
        self.was_used = False
        self._server = server

    def __call__(self, function_to_benchmark: Function, /, *args: Any, **kwargs: Any) -> Any:
        return self.pedantic(function_to_benchmark, args, kwargs)

    def pedantic(
        self,
        target: Function,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Callable[[], Any] | None = None,
        teardown: Function | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        """The comparison chooses how many rounds and iterations it takes."""
        if self.was_used:
            return target(*args, **(kwargs or {}))
        self.was_used = True
        if setup is None and teardown is None:
            return self._server.time(functools.partial(target, **kwargs) if kwargs else target, tuple(args))

        def prepare() -> Function:
            nonlocal args, kwargs
            if setup and (made := setup()):
                args, kwargs = made
            return functools.partial(target, *args, **(kwargs or {}))

        return self._server.time_each(prepare, lambda: teardown and teardown(*args, **(kwargs or {})))
