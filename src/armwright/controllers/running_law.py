"""Calling a law, which may be anybody's code, so that it can't disturb the loop around it."""

from __future__ import annotations

import contextlib
import copy
from dataclasses import replace
from typing import Any, TypeVar  # noqa: TID251  (Users' laws choose their own types.)

import numpy as np

from armwright.compiler.arrays import is_traced, traced
from armwright.controllers.interface import Context, Controller, Measured
from armwright.controllers.output import check_output_of_instance, output_of
from armwright.mechanics.carried import set_carried
from armwright.mechanics.payloads import set_last_payload
from armwright.motion import Reference
from armwright.type_aliases import Array, Nest, Scalar
from armwright.user_code.exceptions import definition
from armwright.user_code.user_modules import importing_for, modules_of

_Arguments = TypeVar("_Arguments", Measured, Reference)


class RunningLaw:
    """A law for one run. It gets copies of its arguments, and its answers are checked."""

    def __init__(self, controller: Controller, context: Context) -> None:
        self._joints = len(context.arm.joint_names)
        law_class: Any = controller.law
        # A law that estimates its payload holds this same arm, which `set_payload` changes.
        self._model = context.arm.with_payload(0.0) if controller.identifies else None
        context = replace(context, arm=self._model or context.arm)
        self._arm = context.arm
        self._modules = modules_of(law_class)
        self._output = output_of(law_class)
        self._has_stepped = False
        with importing_for(law_class):
            self.law = law_class(copy.deepcopy(context), **copy.deepcopy(dict(controller.settings)))
        check_output_of_instance(self.law)

    def set_payload(self, mass: Scalar) -> None:
        """Put the latest estimate of the payload into the law's model, if the law estimates it."""
        if self._model is not None:
            set_last_payload(self._model, mass)

    def set_carried(self, parameters: Array | None) -> None:
        """Put the parts that the tool holds into the law's model, if the law is told of them."""
        if parameters is not None:
            set_carried(self._arm, parameters)

    def initial_state(self, measured: Measured) -> Nest:
        """Return the law's state for the first tick."""
        with importing_for(type(self.law)):
            return self.law.initial_state(_copied(measured))

    def step(self, state: Nest, measured: Measured, reference: Reference) -> tuple[Array, Nest]:
        """Return the law's command, as an array of its own with n values, and its next state."""
        with self._importing():
            answer = self.law.step(state, _copied(measured), _copied(reference))
        output = self._output
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise definition(type(self.law)).error(
                "step() does not return a pair", f"End it with `return {output}, state`."
            )
        given, state = answer
        command = traced(given).copy() if is_traced(given) else np.array(given, dtype=np.float64)
        if command.shape != (self._joints,):
            raise definition(type(self.law)).error(
                f"step() returns a {output} of shape {command.shape}",
                f"Return `{output}, state`, with a {output} for each of the {self._joints} joints.",
            )
        return command, state

    def _importing(self) -> contextlib.AbstractContextManager[None]:
        """Return a context in which the law can import the user's own modules.

        Entering the context takes longer than most ticks do. So after the first tick, the context
        is used only if the law has an import inside a function.
        """
        is_first = not self._has_stepped
        self._has_stepped = True
        if self._modules and (is_first or self._modules.imports_late):
            return self._modules.importable()
        return contextlib.nullcontext()


def _copied(arguments: _Arguments) -> _Arguments:
    copied = type(arguments)._make(map(copy.copy, arguments))
    if isinstance(arguments, Measured):
        vars(copied)["wrench"] = arguments.wrench.copy()
    else:
        vars(copied)["press"] = arguments.press.copy()
    return copied
