"""A linear model whose matrices and offsets change with time."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from armwright.errors import InputError
from armwright.files.input_record import InputFiles
from armwright.linear.discretization import discretize
from armwright.linear.input_checks import (
    check_interpolation,
    finite_array,
    indices_of,
    rising_times,
)
from armwright.linear.interpolation import Curve, interpolant
from armwright.linear.lqr import Design, design_lqr
from armwright.linear.model_checks import checked_arrays, checked_names, checked_sample_time
from armwright.linear.model_file import SavedModel, reading_model, write_model
from armwright.linear.response import Response
from armwright.linear.snapshot import ARRAY_NAMES, Snapshot
from armwright.linear.time_response import time_response
from armwright.type_aliases import Array, FilePath

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, eq=False, init=False)
class Model:
    """A linear, time-varying state-space model around a moving operating point.

        x' = dx0 + A (x - x0) + B (u - u0)
        y  = y0  + C (x - x0) + D (u - u0)

    Each matrix and offset is given with a first axis for the times, or without if it is constant.
    The attribute of the same name always has that axis. Between the times they are interpolated,
    and outside them they hold.

    Args:
        t: The rising times of the snapshots, in seconds.
        A: The state matrix, (states, states).
        B: The input matrix, (states, inputs).
        C: The output matrix, (outputs, states). The default is the identity.
        D: The feedthrough matrix, (outputs, inputs). This and the offsets default to zero.
        dx0: x' at the operating point, (states,).
        x0: The state at the operating point, (states,).
        u0: The input at the operating point, (inputs,).
        y0: The output at the operating point, (outputs,).
        interpolation: "linear", or "cubic", which needs 4 snapshots.
        dt: The sample time of a discrete model, in seconds. There x' stands for the next state.
        state_names: A name for each state. The default is x0, x1 and so on.
        input_names: A name for each input. The default is u0, u1 and so on.
        output_names: A name for each output. The default is y0, y1 and so on.

    Raises:
        InputError: A shape does not fit, a number is not finite, or the times do not rise.

    Example:
        >>> from armwright.linear import Model
        >>> stiffening = [[[0, 1], [-1, -1]], [[0, 1], [-5, -1]]]
        >>> spring = Model([0, 2], A=stiffening, B=[[0], [1]], state_names=["q", "qd"])
        >>> spring.at(1).A
        array([[ 0.,  1.],
               [-3., -1.]])
    """

    t: Array
    A: Array = field(repr=False)
    B: Array = field(repr=False)
    C: Array = field(repr=False)
    D: Array = field(repr=False)
    _: KW_ONLY
    dx0: Array = field(repr=False)
    x0: Array = field(repr=False)
    u0: Array = field(repr=False)
    y0: Array = field(repr=False)
    interpolation: str
    dt: float | None
    state_names: tuple[str, ...]
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    _is_tustin: bool = field(repr=False)
    """Whether the state is Tustin's z, and not the physical x."""
    _first_sample: int = field(repr=False)
    """The number of the sample at t[0], which is not 0 if `regrid` has cut off the start."""
    _inputs: InputFiles | None = field(repr=False)
    """The file that the model was read from, which `save` must not replace."""

    def __init__(
        self,
        t: ArrayLike,
        A: ArrayLike,
        B: ArrayLike,
        C: ArrayLike | None = None,
        D: ArrayLike | None = None,
        *,
        dx0: ArrayLike | None = None,
        x0: ArrayLike | None = None,
        u0: ArrayLike | None = None,
        y0: ArrayLike | None = None,
        interpolation: str = "linear",
        dt: float | None = None,
        state_names: Sequence[str] = (),
        input_names: Sequence[str] = (),
        output_names: Sequence[str] = (),
        _is_tustin: bool = False,
        _first_sample: int = 0,
        _inputs: InputFiles | None = None,
    ) -> None:
        t = rising_times("t", t).copy()
        check_interpolation(interpolation, len(t))
        given = {"A": A, "B": B, "C": C, "D": D, "dx0": dx0, "x0": x0, "u0": u0, "y0": y0}
        arrays = checked_arrays(t, given)
        _, outputs, states = arrays["C"].shape
        inputs = arrays["B"].shape[-1]
        # The class is frozen, so its fields can't be assigned.
        vars(self).update(
            t=t,
            **arrays,
            interpolation=interpolation,
            state_names=checked_names("state_names", state_names, "x", states),
            input_names=checked_names("input_names", input_names, "u", inputs),
            output_names=checked_names("output_names", output_names, "y", outputs),
            dt=None if dt is None else checked_sample_time(t, dt),
            _is_tustin=_is_tustin,
            _first_sample=_first_sample,
            _inputs=_inputs,
        )

    def at(self, t: ArrayLike) -> Snapshot:
        """Return the interpolated matrices and offsets.

        Args:
            t: One time or an array of times, in seconds.
        """
        time = finite_array("t", t)
        return Snapshot(**{name: curve(time) for name, curve in self._curves.items()}, _model=self)

    def simulate(
        self, t: ArrayLike, u: ArrayLike, x0: ArrayLike | None = None, interpolation: str = "linear"
    ) -> Response:
        """Simulate the model under an input.

        Args:
            t: The rising times of the input, in seconds.
            u: The input, (times, inputs), or one row if it is constant.
            x0: The physical state at t[0]. The default is that of the operating point.
            interpolation: How the input is interpolated between the times: "linear", "cubic" or
                "hold".

        Returns:
            The response at `t` or, for a discrete model, at its own samples from t[0] to t[-1].

        Raises:
            InputError: A shape does not fit, or a discrete model is started between two samples.

        Example:
            >>> from armwright.linear import Model
            >>> integrator = Model([0, 2], A=[[0]], B=[[1]])
            >>> integrator.simulate([0, 1, 2], u=[0, 1, 2], x0=[3]).y[:, 0].round(6)
            array([3. , 3.5, 5. ])
        """
        times = rising_times("t", t)
        return time_response(self, times, u, x0, interpolation, is_tustin=self._is_tustin)

    def permute(self, order: Sequence[int | str]) -> Model:
        """Return the model with its states in another order. The inputs and outputs stay.

        Args:
            order: For each new state, the old one by number or by name.

        Raises:
            InputError: The order does not name each state once.
        """
        index = indices_of("order", order, self.state_names)
        if sorted(index) != list(range(len(self.state_names))):
            raise InputError(f"order is {list(order)}", "Name each state once.")
        return replace(
            self,
            A=self.A[:, index][:, :, index],
            B=self.B[:, index],
            C=self.C[:, :, index],
            dx0=self.dx0[:, index],
            x0=self.x0[:, index],
            state_names=tuple(self.state_names[i] for i in index),
        )

    def discretize(self, dt: float, method: str = "tustin") -> Model:
        """Return a discrete model with a snapshot for each sample.

        Args:
            dt: The sample time, in seconds.
            method: "zoh", which is exact for a held input, or "tustin". Under "tustin" the state
                is z = x - dt x' / 2, and `simulate` converts from and to x.

        Raises:
            InputError: The model is discrete already, or there would be over 200,000 samples.

        Example:
            >>> from armwright.linear import Model
            >>> lag = Model([0, 1], A=[[-1]], B=[[1]])
            >>> lag.discretize(0.1, "zoh").at(0).A.round(4)
            array([[0.9048]])
        """
        return discretize(self, float(finite_array("dt", dt, ())), method)

    def regrid(self, k: ArrayLike) -> Model:
        """Return a discrete model with snapshots at some of its samples only.

        Args:
            k: The rising numbers of those samples, which need not be evenly spaced.

        Raises:
            InputError: The model is continuous, or a number is not one of its samples.
        """
        offsets = rising_times("k", k) - self._first_sample
        if self.dt is None or (offsets % 1).any():
            raise InputError(
                "regrid takes whole sample numbers of a discrete model", "Discretize, and round k."
            )
        t = self.t[0] + offsets * self.dt
        if offsets[0] < 0 or t[-1] > self.t[-1] + self.dt / 2:
            last = self._first_sample + round((self.t[-1] - self.t[0]) / self.dt)
            raise InputError(
                "k goes past the model", f"Keep it from {self._first_sample} to {last}."
            )
        kept = self.at(t)
        return replace(
            self,
            t=t,
            A=kept.A,
            B=kept.B,
            C=kept.C,
            D=kept.D,
            dx0=kept.dx0,
            x0=kept.x0,
            u0=kept.u0,
            y0=kept.y0,
            _first_sample=self._first_sample + int(offsets[0]),
        )

    def lqr(self, Q: ArrayLike, R: ArrayLike, Qf: ArrayLike | None = None) -> Design:
        """Design the linear-quadratic regulator over the model's horizon.

        It minimises x' Qf x at the end plus the integral, or the sum, of x' Q x + u' R u. Each
        weight is a matrix, a diagonal or one number.

        Args:
            Q: The weight on the state's deviation.
            R: The weight on the input's deviation, which must be positive definite.
            Qf: The weight on the final state. The default is zero.

        Returns:
            The time-varying gain, and the closed loop.

        Raises:
            InputError: A weight is not valid, or the loop would be too fast for the horizon.

        Example:
            >>> from armwright.linear import Model
            >>> mass = Model([0, 10], A=[[0, 1], [0, 0]], B=[[0], [1]])
            >>> mass.lqr(Q=[1, 0], R=1).gain(0).round(2)
            array([[1.  , 1.41]])
        """
        return design_lqr(self, Q, R, Qf)

    def gain_to_final_state(self, outputs: Sequence[int | str] | None = None) -> float:
        """Return the largest Euclidean norm of outputs at the end, per unit L2 norm of the input.

        Args:
            outputs: The outputs that count, by number or by name. The default is all.

        Raises:
            InputError: In a continuous model, D passes the input straight to these outputs.

        Example:
            >>> from armwright.linear import Model
            >>> round(Model([0, 4], A=[[0]], B=[[1]]).gain_to_final_state(), 6)
            2.0
        """
        from armwright.linear.induced_gains import worst_case

        return worst_case(self, outputs, final=True).gain

    def l2_gain(self, outputs: Sequence[int | str] | None = None) -> float:
        """Return the largest L2 norm of outputs over the horizon, per unit L2 norm of the input.

        Args:
            outputs: The outputs that count, by number or by name. The default is all.

        Example:
            >>> from armwright.linear import Model
            >>> round(Model([0, 1], A=[[0]], B=[[1]]).l2_gain(), 3)  # It is 2 / pi.
            0.637
        """
        from armwright.linear.induced_gains import worst_case

        return worst_case(self, outputs, final=False).gain

    def worst_input(
        self, outputs: Sequence[int | str] | None = None, *, final: bool = False
    ) -> tuple[Array, Array]:
        """Return the input that attains `l2_gain` or `gain_to_final_state`.

        Args:
            outputs: The outputs that count, by number or by name. The default is all.
            final: Whether the gain is that to the final state.

        Returns:
            Times, and a deviation of the input that is held from each, (times, inputs). It has an
            L2 norm of 1.
        """
        from armwright.linear.induced_gains import worst_case

        worst = worst_case(self, outputs, final=final)
        return worst.t, worst.u

    def save(self, path: FilePath) -> None:
        """Write the model to a file that `load_model` reads.

        Args:
            path: A .npz or a .mat file.

        Raises:
            InputError: The file can't be written, or is the one that the model was read from.
        """
        saved = SavedModel(
            t=self.t,
            arrays={name: getattr(self, name) for name in ARRAY_NAMES},
            interpolation=self.interpolation,
            dt=self.dt,
            is_tustin=self._is_tustin,
            first_sample=self._first_sample,
            state_names=self.state_names,
            input_names=self.input_names,
            output_names=self.output_names,
        )
        write_model(saved, Path(path), self._inputs)

    def plot(self) -> Figure:
        """Return the eigenvalues of A at every snapshot as a Plotly figure."""
        from armwright.linear.plots import plot_poles

        return plot_poles(self.t, np.linalg.eigvals(self.A))

    @functools.cached_property
    def _curves(self) -> dict[str, Curve]:
        return {
            name: interpolant(self.t, getattr(self, name), self.interpolation)
            for name in ARRAY_NAMES
        }


def load_model(path: FilePath) -> Model:
    """Read a model that `Model.save` wrote.

    Args:
        path: A .npz or a .mat file.

    Returns:
        The model, which will refuse to be saved over this file.

    Raises:
        InputError: The file can't be read, or holds no model.

    Example:
        >>> from armwright.linear import Model, load_model
        >>> Model([0, 1], A=[[-1]], B=[[1]], state_names=["speed"]).save("lag.npz")
        >>> load_model("lag.npz").state_names
        ('speed',)
    """
    path = Path(path)
    with reading_model(path) as saved:
        return Model(
            saved.t,
            **saved.arrays,
            interpolation=saved.interpolation,
            dt=saved.dt,
            state_names=saved.state_names,
            input_names=saved.input_names,
            output_names=saved.output_names,
            _is_tustin=saved.is_tustin,
            _first_sample=saved.first_sample,
            _inputs=InputFiles([path]),
        )
