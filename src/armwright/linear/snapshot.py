"""A time-varying model's matrices and offsets at given times."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from armwright.errors import InputError
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from control import StateSpace

    from armwright.linear.model import Model

ARRAY_NAMES = ("A", "B", "C", "D", "dx0", "x0", "u0", "y0")
"""The matrices and offsets that a model has at each time."""


def array_shapes(states: int, inputs: int, outputs: int) -> dict[str, tuple[int, ...]]:
    """Return the shape of each of a model's matrices and offsets at one time."""
    return {
        "A": (states, states),
        "B": (states, inputs),
        "C": (outputs, states),
        "D": (outputs, inputs),
        "dx0": (states,),
        "x0": (states,),
        "u0": (inputs,),
        "y0": (outputs,),
    }


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A model at one time or, with a first axis on every array, at many. `Model.at` makes one.

    Attributes:
        A: The state matrix, (states, states).
        B: The input matrix, (states, inputs).
        C: The output matrix, (outputs, states).
        D: The feedthrough matrix, (outputs, inputs).
        dx0: The state's derivative at the operating point, or in discrete time the next state.
        x0: The state at the operating point.
        u0: The input at the operating point.
        y0: The output at the operating point.

    Example:
        >>> from armwright.linear import Model
        >>> model = Model([0, 1], A=[[[-1]], [[-3]]], B=[[1]])
        >>> model.at(0.5).A
        array([[-2.]])
    """

    A: Array
    B: Array
    C: Array
    D: Array
    dx0: Array
    x0: Array
    u0: Array
    y0: Array
    _model: Model = field(repr=False)

    def to_control(self) -> StateSpace:
        """Return the deviations from the offsets as a python-control state-space system.

        Raises:
            InputError: The snapshot was taken at an array of times.
        """
        import control

        if self.A.ndim != 2:
            raise InputError("python-control holds one system", "Take the snapshot at one time.")
        model = self._model
        return control.ss(
            self.A,
            self.B,
            self.C,
            self.D,
            model.dt or 0,
            states=_without_dots(model.state_names),
            inputs=_without_dots(model.input_names),
            outputs=_without_dots(model.output_names),
        )


def _without_dots(names: Sequence[str]) -> list[str]:
    """Return names that python-control accepts for signals."""
    return [name.replace(".", "_") for name in names]
