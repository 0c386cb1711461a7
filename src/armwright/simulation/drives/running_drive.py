"""Calling a user's drive, which may be anybody's code, so that it can't disturb the loop."""

from __future__ import annotations

import contextlib
import copy
import numbers
from collections.abc import Iterator, Mapping
from typing import Any  # noqa: TID251  (Users' drives choose their own types.)

import numpy as np

from armwright.compiler.arrays import Symbol, is_traced
from armwright.compiler.expression import TraceError
from armwright.compiler.nests import flatten, layout, refill
from armwright.controllers import Measured
from armwright.errors import InputError, Place, quoted
from armwright.simulation.drives.context import DriveContext
from armwright.simulation.setup_keys import is_numeric
from armwright.type_aliases import Nest, Scalar
from armwright.user_code.exceptions import as_input_error, definition, origin
from armwright.user_code.hidden_state import StateSnapshot
from armwright.user_code.quiet import without_output
from armwright.user_code.user_modules import importing_for


class RunningDrive:
    """A user's drive for one joint. It gets copies of its arguments, and its answers are checked.

    A drive is always compiled, so whatever tracing would miss is refused with an `InputError`.
    """

    def __init__(
        self, drive_class: type, context: DriveContext, settings: Mapping[str, object]
    ) -> None:
        self._class = drive_class
        self._name = drive_class.__name__
        self._joint = context.joint
        self._varied = [name for name, value in settings.items() if is_traced(value)]
        self.instance: Any = drive_class
        with self.guarded("__init__"):
            self.instance = drive_class(context, **_own_copy(settings))
        if getattr(self.instance, "takes", None) != getattr(drive_class, "takes", None):
            raise self._error(
                "__init__",
                "sets `takes` on the object, and only the class's counts",
                "Move it to the body of the class. It may be a tuple, and `context.command` then "
                "says which command the drive gets.",
            )

    def initial_state(self, measured: Measured) -> Nest:
        """Return the drive's state for its first sample."""
        with self.guarded("initial_state"):
            state = self.instance.initial_state(measured)
        return refill(state, self._numbers_of(state, "initial_state"))

    def step(self, state: Nest, measured: Measured, command: Scalar) -> tuple[Scalar, Nest]:
        """Return the drive's demand and its next state, which is of the same types as this one."""
        with self.guarded("step"):
            answer = self.instance.step(refill(state, flatten(state)), measured, command)
        torque, following = self.checked_answer(answer, state)
        return torque, refill(state, flatten(following))

    def checked_answer(self, answer: object, state: Nest) -> tuple[Scalar, Nest]:
        """Return what `step` gave, if it is one torque and a state like the one that it took."""
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            fix = "End it with `return torque, state`."
            raise self._error("step", "does not return a pair", fix)
        torque, following = answer
        if isinstance(torque, np.ndarray) and not torque.ndim:
            torque = torque.item()
        if not isinstance(torque, Symbol | numbers.Real):
            given = quoted(repr(torque))
            if isinstance(torque, np.ndarray):
                given = f"an array of shape {torque.shape}"
            raise self._error(
                "step",
                f"returns {given} as its torque",
                "Return `torque, state`, with one number as the torque. A drive serves one joint.",
            )
        self._numbers_of(following, "step")
        if layout(following) != layout(state):
            raise self._error(
                "step",
                "returns a state of another shape than initial_state() does",
                "Return the same shape from both.",
            )
        return flatten(torque)[0], following

    def _numbers_of(self, state: Nest, method: str) -> list[Scalar]:
        try:
            return flatten(state)
        except TypeError as error:
            problem = f"returns a state that can't be compiled: {error}"
            raise self._error(method, problem, "Keep the state in those.") from error

    @contextlib.contextmanager
    def guarded(self, method: str) -> Iterator[None]:
        """Run one method, and refuse it if it has any effect besides its answer."""
        with importing_for(self._class), without_output(), np.errstate(all="ignore"):
            snapshot = StateSnapshot(self.instance)
            TraceError.latest = None
            try:
                yield
                if TraceError.latest is not None:  # It caught that, and took a path it never would.
                    raise TraceError.latest
                self._refuse_hidden_state(snapshot, method)
            except (Exception, SystemExit) as error:
                snapshot.restore()
                raise self._as_input_error(error, method) from error

    def _refuse_hidden_state(self, snapshot: StateSnapshot, method: str) -> None:
        name = snapshot.changed() or snapshot.opaque
        if not name:
            return
        line = snapshot.line_of(name)
        fix = "Return it from initial_state() and step(), as a part of the state."
        if name == snapshot.opaque:
            fix = "Take it out. A drive can't use a random generator, an iterator or a queue."
        raise (Place(*line) if line else definition(self._class, method)).error(
            f"{self._name} keeps `{name}` from sample to sample outside its state", fix
        )

    def _as_input_error(self, error: BaseException, method: str) -> InputError:
        place = definition(self._class, method)
        cause = error.__cause__ if isinstance(error.__cause__, TraceError) else error
        if not isinstance(cause, TraceError):
            located = as_input_error(error, place, what="drive")
            if isinstance(error, InputError):
                return located
            fix = f"Mend this line, or the settings of the drive of '{self._joint}'."
            return Place(located.file, located.line).error(located.problem, fix)
        fix = "Rewrite this line with NumPy's functions, such as `np.where(error > 0, a, b)`."
        if self._varied:
            fix += f" Or give {' and '.join(self._varied)} a list of values, and not a range."
        return (origin(error) or place).error(f"{self._name} can't be compiled: {cause}", fix)

    def _error(self, method: str, problem: str, fix: str) -> InputError:
        return definition(self._class, method).error(f"{self._name}.{method}() {problem}", fix)


def _own_copy(settings: Mapping[str, object]) -> dict[str, object]:
    """Return the settings as a law gets them, with each list of numbers as an array."""
    own = copy.deepcopy(dict(settings))
    for name, value in own.items():
        if isinstance(value, list | tuple) and is_numeric(value):
            own[name] = np.array(value)
    return own
