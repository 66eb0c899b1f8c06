"""The fixture `benchmark`, with the calls that pytest-benchmark and pytest-codspeed give it."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from perfmodels.calibration.definition import Function
from perfmodels.calibration.suites.serving import Server


class _Statistics(float):
    """It answers for any of pytest-benchmark's figures with a second, since the real ones are on the other side."""

    def __getattr__(self, name: str) -> "_Statistics":
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __getitem__(self, _name: str) -> "_Statistics":
        return self

    def get(self, _name: str, _default: object = None) -> "_Statistics":
        return self


class BenchmarkFixture:
    """Its first use in a test is what gets timed. `node` is pytest's item."""

    enabled = True
    disabled = False

    def __init__(self, server: Server, node: Any) -> None:
        call = getattr(node, "callspec", None)
        self.name, self.fullname = node.name, node.nodeid
        self.param: str | None = call and call.id
        self.params: dict[str, Any] | None = call and call.params
        self.group: str | None = None
        self.extra_info: dict[str, Any] = {}
        self.stats: _Statistics | None = None
        self._server = server
        self._node = node

    def __call__(self, function_to_benchmark: Function, /, *args: Any, **kwargs: Any) -> Any:
        function = functools.partial(function_to_benchmark, **kwargs) if kwargs else function_to_benchmark
        if self.stats is not None:
            return function(*args)
        self.stats = _Statistics(1)
        self._server.offer_repeated(function, args)
        return self._server.result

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
        """One run of the test has at most these rounds. Where the comparison needs more, it runs the test again."""
        is_set_up = False

        def prepare() -> Function:
            nonlocal args, kwargs, is_set_up
            tear_down()
            if setup and (made := setup()):
                args, kwargs = made
            is_set_up = True
            return functools.partial(target, *args, **(kwargs or {}))

        def tear_down() -> None:
            if teardown and is_set_up:
                teardown(*args, **(kwargs or {}))

        for _ in range(warmup_rounds):
            function = prepare()
            for _ in range(iterations):
                function()
        if self.stats is None:
            self.stats = _Statistics(1)
            self._server.offer_rounds(prepare, rounds, iterations)
            result = self._server.result
        else:
            result = prepare()()
        tear_down()
        return result

    def weave(self, target: Any, **options: Any) -> None:
        """Time a function wherever the test comes to call it. As in pytest-benchmark, that takes aspectlib."""
        import aspectlib

        def timed(function: Function) -> Function:
            return lambda *args, **kwargs: self(function, *args, **kwargs)

        self._node.addfinalizer(aspectlib.weave(target, timed, **options).rollback)

    patch = weave
