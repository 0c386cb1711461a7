"""A linear model whose matrices and offsets change with time."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from armwright.errors import InputError
from armwright.files.input_record import InputFiles
from armwright.linear.arrays import Curve, check_interpolation, finite, interpolant, times
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.linear.lqr import Design

PARTS = ("A", "B", "C", "D", "dx0", "x0", "u0", "y0")


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A model at one time or, with a first axis on every array, at many."""

    A: Array
    B: Array
    C: Array
    D: Array
    dx0: Array
    x0: Array
    u0: Array
    y0: Array
    _model: Model = field(repr=False)

    def to_control(self) -> Any:
        """The deviations from the offsets, as a python-control state-space system."""
        import control

        model = self._model
        if self.A.ndim != 2:
            raise InputError("python-control holds one system", "Take the snapshot at one time.")
        names = (model.state_names, model.input_names, model.output_names)
        states, inputs, outputs = ([name.replace(".", "_") for name in x] for x in names)
        return control.ss(
            self.A,
            self.B,
            self.C,
            self.D,
            model.dt or 0,
            states=states,
            inputs=inputs,
            outputs=outputs,
        )


@dataclass(frozen=True, eq=False)
class Response:
    """The physical state, the input and the output, with a row for each time."""

    t: Array
    x: Array
    u: Array
    y: Array
    output_names: tuple[str, ...]

    def plot(self) -> Any:
        """The outputs over time, as a Plotly figure."""
        from armwright.linear.plots import over_time

        return over_time(self.t, dict(zip(self.output_names, self.y.T, strict=True)), "output")


@dataclass(frozen=True, eq=False)
class Model:
    """x' = dx0 + A (x - x0) + B (u - u0) and y = y0 + C (x - x0) + D (u - u0), all functions of t.

    Each array has a first axis for the times `t`, or none if it is constant. C defaults to the
    identity, and D and the offsets to zero. Between the times they are interpolated, "linear" or
    "cubic", and outside them they hold. With a sample time `dt`, x' stands for the next state.
    """

    t: Any
    A: Any = field(repr=False)
    B: Any = field(repr=False)
    C: Any = field(default=None, repr=False)
    D: Any = field(default=None, repr=False)
    dx0: Any = field(default=None, kw_only=True, repr=False)
    x0: Any = field(default=None, kw_only=True, repr=False)
    u0: Any = field(default=None, kw_only=True, repr=False)
    y0: Any = field(default=None, kw_only=True, repr=False)
    interpolation: str = field(default="linear", kw_only=True)
    dt: float | None = field(default=None, kw_only=True)
    state_names: Sequence[str] = field(default=(), kw_only=True)
    input_names: Sequence[str] = field(default=(), kw_only=True)
    output_names: Sequence[str] = field(default=(), kw_only=True)
    _is_tustin: bool = field(default=False, kw_only=True, repr=False)
    _first_sample: int = field(default=0, kw_only=True, repr=False)
    _inputs: InputFiles | None = field(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        t = times(self.t).copy()
        check_interpolation(self.interpolation, len(t))
        given = {name: finite(name, x) for name in PARTS if (x := getattr(self, name)) is not None}
        for name in "ABC":
            if (name in given or name != "C") and given.get(name, t).ndim not in (2, 3):
                raise InputError(
                    f"{name} is not a matrix, or one for each time", "Give it 2 or 3 axes."
                )
        n, m = given["A"].shape[-1], given["B"].shape[-1]
        p = given.setdefault("C", np.eye(n)).shape[-2]
        found: dict[str, Any] = {"t": t}
        for name, shape in zip(
            PARTS, ((n, n), (n, m), (p, n), (p, m), (n,), (n,), (m,), (p,)), strict=True
        ):
            array = given.get(name, np.zeros(shape))
            if array.shape not in (shape, (len(t), *shape)):
                raise InputError(
                    f"{name} has shape {array.shape}", f"Give {(len(t), *shape)}, or {shape}."
                )
            found[name] = np.broadcast_to(array, (len(t), *shape))
        for key, letter, size in (
            ("state_names", "x", n),
            ("input_names", "u", m),
            ("output_names", "y", p),
        ):
            found[key] = tuple(map(str, getattr(self, key))) or tuple(
                f"{letter}{i}" for i in range(size)
            )
            if len(set(found[key])) != size or len(found[key]) != size:
                raise InputError(f"{key} is {found[key]}", f"Give {size} different names.")
        if self.dt is not None:
            found["dt"] = dt = float(finite("dt", self.dt, ()))
            if dt <= 0 or abs((t - t[0]) / dt - np.round((t - t[0]) / dt)).max() > 1e-6:
                raise InputError(
                    f"the times are not whole samples of dt = {dt:g} apart", "Mend t or dt."
                )
        for key, value in found.items():
            object.__setattr__(self, key, value)

    @functools.cached_property
    def _curves(self) -> list[Curve]:
        return [interpolant(self.t, getattr(self, name), self.interpolation) for name in PARTS]

    def at(self, t: ArrayLike) -> Snapshot:
        time = finite("t", t)
        A, B, C, D, dx0, x0, u0, y0 = (curve(time) for curve in self._curves)
        return Snapshot(A, B, C, D, dx0, x0, u0, y0, self)

    def simulate(
        self, t: ArrayLike, u: ArrayLike, x0: ArrayLike | None = None, interpolation: str = "linear"
    ) -> Response:
        """From the physical state x0 (default: the offset), under u: "linear", "cubic" or "hold".

        A discrete model answers at its own samples from t[0] to t[-1].
        """
        from armwright.linear.time_response import respond

        return respond(self, times(t), u, x0, interpolation)

    def permute(self, order: Sequence[int | str]) -> Model:
        """New state i is old state order[i], by number or by name. Inputs and outputs stay."""
        index = picked("order", order, self.state_names)
        if sorted(index) != list(range(len(self.state_names))):
            raise InputError(f"order is {list(order)}", "Name each state once.")
        return replace(
            self,
            A=self.A[:, index][:, :, index],
            B=self.B[:, index],
            C=self.C[:, :, index],
            dx0=self.dx0[:, index],
            x0=self.x0[:, index],
            state_names=[self.state_names[i] for i in index],
        )

    def discretize(self, dt: float, method: str = "tustin") -> Model:
        """A snapshot for each sample. "zoh" is exact for a held input.

        Under "tustin" the state is z = x - dt x' / 2; `simulate` converts from and to x.
        """
        from armwright.linear.time_response import discretize

        return discretize(self, float(finite("dt", dt, ())), method)

    def regrid(self, k: ArrayLike) -> Model:
        """A discrete model with snapshots at these sample numbers only, which may be uneven."""
        numbers = times(k, "k") - self._first_sample
        if self.dt is None or (numbers % 1).any():
            raise InputError(
                "regrid takes whole sample numbers of a discrete model", "Discretize, and round k."
            )
        t = self.t[0] + numbers * self.dt
        if numbers[0] < 0 or t[-1] > self.t[-1] + self.dt / 2:
            last = self._first_sample + round((self.t[-1] - self.t[0]) / self.dt)
            raise InputError(
                "k goes past the model", f"Keep it from {self._first_sample} to {last}."
            )
        parts: dict[str, Any] = {
            name: curve(t) for name, curve in zip(PARTS, self._curves, strict=True)
        }
        return replace(self, t=t, _first_sample=self._first_sample + int(numbers[0]), **parts)

    def lqr(self, Q: ArrayLike, R: ArrayLike, Qf: ArrayLike | None = None) -> Design:
        """Minimise x' Qf x at the end plus the integral, or the sum, of x' Q x + u' R u.

        Each weight is a matrix, a diagonal or one number. Qf defaults to zero.
        """
        from armwright.linear.lqr import design

        return design(self, Q, R, Qf)

    def gain_to_final_state(self, outputs: Sequence[int | str] | None = None) -> float:
        """The largest Euclidean size of these outputs at the end, per unit L2 norm of the input."""
        from armwright.linear.gains import worst

        return worst(self, outputs, final=True)[0]

    def l2_gain(self, outputs: Sequence[int | str] | None = None) -> float:
        """The largest L2 norm of these outputs over the horizon, per unit L2 norm of the input."""
        from armwright.linear.gains import worst

        return worst(self, outputs, final=False)[0]

    def worst_input(
        self, outputs: Sequence[int | str] | None = None, *, final: bool = False
    ) -> tuple[Array, Array]:
        """Times and a held input deviation of unit norm that attains `l2_gain` or, with `final`,
        `gain_to_final_state`."""
        from armwright.linear.gains import worst

        return worst(self, outputs, final=final)[1:]

    def save(self, path: str | os.PathLike[str]) -> None:
        """As .npz or .mat. `linear.load_model` reads both. Not over the file that it came from."""
        from armwright.linear.storage import save

        save(self, path)

    def plot(self) -> Any:
        """The eigenvalues of A along the grid, as a Plotly figure."""
        from armwright.linear.plots import poles

        return poles(self.t, np.linalg.eigvals(self.A))


def picked(name: str, items: Sequence[int | str], names: Sequence[str]) -> list[int]:
    known: dict[Any, int] = {key: i for i, label in enumerate(names) for key in (i, label)}
    is_list = isinstance(items, list | tuple | range) or np.ndim(items) == 1
    if not is_list or not len(items) or any(np.ndim(x) or x not in known for x in items):
        raise InputError(
            f"{name} is {items!r}",
            f"Give a list of numbers below {len(names)}, or of {', '.join(names)}.",
        )
    return [known[item] for item in items]
