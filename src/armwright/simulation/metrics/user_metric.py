"""Calling a user's metric, which may be anybody's code, so that it can't disturb the loop."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from armwright.compiler.arrays import is_traced, traced
from armwright.errors import InputError, Place
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import Metric
from armwright.simulation.sample import Interval, Sample
from armwright.simulation.trace import Trace
from armwright.type_aliases import Array, Nest
from armwright.user_code.exceptions import as_input_error
from armwright.user_code.user_modules import importing_for, modules_of


class UserMetric(Metric[Nest]):
    """A user's metric for one run. It gets copies of its arguments, and its answers are checked.

    Args:
        implementation: The user's class, which need not inherit from `Metric`.
        context: What it knows before the run.
        per_joint: Whether its result must have a value for each joint. None accepts either shape.
    """

    def __init__(
        self, implementation: type, context: MetricContext, per_joint: bool | None
    ) -> None:
        super().__init__(context)
        self._class = implementation
        self._per_joint = per_joint
        self._modules = modules_of(implementation)
        self._called: set[str] = set()
        with self._running("__init__"):
            has_constructor = implementation.__init__ is not object.__init__  # type: ignore[misc]
            arguments = [copy.deepcopy(context)] if has_constructor else []
            self.instance = implementation(*arguments)

    def initial_state(self, sample: Sample) -> Nest:
        with self._running("initial_state"):
            return self.instance.initial_state(copy.copy(sample))

    def restart(self, state: Nest, sample: Sample) -> Nest:
        if not has_own(self._class, "restart"):
            return self.initial_state(sample)
        return self._next_state("restart", copy.deepcopy(state), copy.copy(sample))

    def step(self, state: Nest, sample: Sample) -> Nest:
        if not hasattr(self.instance, "step"):
            return state
        return self._next_state("step", state, copy.copy(sample))

    def substep(self, state: Nest, interval: Interval) -> Nest:
        if not has_own(self._class, "substep"):
            return state
        own = replace(interval, start=copy.copy(interval.start), end=copy.copy(interval.end))
        return self._next_state("substep", state, own)

    def finish(self, state: Nest, sample: Sample) -> Nest:
        if not hasattr(self.instance, "finish"):
            return state
        return self._next_state("finish", copy.deepcopy(state), copy.copy(sample))

    def result(self, state: Nest) -> Array:
        with self._running("result"):
            return self._checked("result", self.instance.result(copy.deepcopy(state)))

    def from_trace(self, trace: Trace) -> Array:
        """Return the value of a metric that takes a whole trace at once."""
        with self._running("from_trace"):
            return self._checked("from_trace", self.instance.from_trace(copy.deepcopy(trace)))

    def _next_state(self, method: str, state: Nest, argument: Sample | Interval) -> Nest:
        with self._running(method):
            next_state = getattr(self.instance, method)(state, argument)
        if next_state is None and state is not None:
            raise self._error(method, "returns nothing", "End it with `return state`.")
        return next_state

    def _checked(self, method: str, value: Array) -> Array:
        """Return a result as an array, if it is one number or one for each joint."""
        joints = len(self.context.arm.joint_names)
        fix = f"Return one number, or one for each of the {joints} joints."
        if not is_traced(value) and np.asarray(value).dtype.kind not in "biuf":
            raise self._error(method, "does not return real numbers", fix)
        if is_traced(value):
            result = traced(value)
        else:
            result = np.ma.filled(np.ma.array(value, dtype=np.float64, copy=True), np.nan)
        if result.shape not in ((), (joints,)):
            raise self._error(method, f"returns an array of shape {result.shape}", fix)
        if self._per_joint is not None and self._per_joint != bool(result.shape):
            wanted = "one for each joint" if self._per_joint else "one number for the arm"
            raise self._error(
                method,
                f"returns an array of shape {result.shape}, and should return {wanted}",
                "Return one shape in every run, and set `per_joint` in the class to match it.",
            )
        return result

    def _error(self, method: str, problem: str, fix: str) -> InputError:
        return place_of(self._class).error(f"{self._class.__name__}.{method}() {problem}", fix)

    @contextlib.contextmanager
    def _running(self, method: str) -> Iterator[None]:
        """Let the user's code import its helpers, and report its exceptions at its own line.

        The first takes longer than a tick does, so later calls have it only if they may import.
        """
        may_import = method not in self._called or bool(
            self._modules and self._modules.imports_late
        )
        self._called.add(method)
        try:
            with importing_for(self._class) if may_import else contextlib.nullcontext():
                yield
        except (Exception, SystemExit) as error:
            raise as_input_error(error, place_of(self._class), what="metric") from error


def place_of(implementation: type) -> Place:
    """Return where the main method of a user's metric is written."""
    for method in ("step", "substep", "finish", "from_trace", "result"):
        code = getattr(getattr(implementation, method, None), "__code__", None)
        if code is not None and has_own(implementation, method):
            return Place(code.co_filename, code.co_firstlineno)
    return Place()


def has_own(implementation: type, method: str) -> bool:
    """Return whether a class has a method that is not just the default of `Metric`."""
    found = getattr(implementation, method, None)
    return found is not None and found is not getattr(Metric, method, None)
