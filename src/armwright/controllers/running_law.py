"""Calling a law, which may be anybody's code, so that it can't disturb the loop around it."""

from __future__ import annotations

import contextlib
import copy
from dataclasses import replace
from typing import Any

import numpy as np

from armwright.compiler.arrays import is_traced, traced
from armwright.controllers.interface import Context, Controller, Measured
from armwright.mechanics.payloads import set_last_payload
from armwright.motion import Reference
from armwright.type_aliases import Array
from armwright.user_code.exceptions import definition
from armwright.user_code.user_modules import importing_for, modules_of


class RunningLaw:
    """A law for one run. It gets copies of its arguments, and its answers are checked."""

    def __init__(self, controller: Controller, context: Context) -> None:
        self._joints = len(context.arm.joint_names)
        make: Any = controller.law
        self._model = context.arm.with_payload(0.0) if controller.identifies else None
        context = replace(context, arm=self._model or context.arm)
        self._modules = modules_of(make)
        self._has_stepped = False
        with importing_for(make):
            self.law = make(copy.deepcopy(context), **copy.deepcopy(dict(controller.settings)))

    def carry(self, mass: Any) -> None:
        """Put the latest estimate into the model that the law holds, if it identifies."""
        if self._model is not None:
            set_last_payload(self._model, mass)

    def initial_state(self, measured: Measured) -> Any:
        with importing_for(type(self.law)):
            return self.law.initial_state(_copied(measured))

    def step(self, state: Any, measured: Measured, reference: Reference) -> tuple[Array, Any]:
        with self._importing():
            answer = self.law.step(state, _copied(measured), _copied(reference))
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise definition(type(self.law)).error(
                "step() does not return a pair", "End it with `return torque, state`."
            )
        torque, state = answer
        torque = traced(torque).copy() if is_traced(torque) else np.array(torque, dtype=np.float64)
        if torque.shape != (self._joints,):
            raise definition(type(self.law)).error(
                f"step() returns a torque of shape {torque.shape}",
                f"Return `torque, state`, with a torque for each of the {self._joints} joints.",
            )
        return torque, state

    def _importing(self) -> contextlib.AbstractContextManager[None]:
        """It takes longer than most ticks do, so later ones have it only if they may import."""
        is_first = not self._has_stepped
        self._has_stepped = True
        if self._modules and (is_first or self._modules.imports_late):
            return self._modules.importable()
        return contextlib.nullcontext()


def _copied(arguments: Any) -> Any:
    return arguments._make(map(copy.copy, arguments))
