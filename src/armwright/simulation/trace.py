"""The time series of a run, whether a simulation or a log has filled them."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np

from armwright.errors import InputError
from armwright.type_aliases import Array

_EVEN = 1e-3  # The fraction of a period by which a row's time may be off its place.
_PER_ROW = ("t", "payload_estimate")
_WIDTHS = {"contact_force": 3, "wrench": 6}


@dataclass(frozen=True, eq=False, kw_only=True)
class Trace:
    """Named time series with a row for each tick, and one for the end of the run.

    `Run.trace` is a simulation's. Make one from a log to judge it with `Simulator.measure`, and
    leave out what the log does not hold. Units are SI, and a series has a column for each joint.

    Args:
        t: The time of each row since the start of the move, in seconds, evenly spaced.
        q: The links' position.
        qd: Their velocity.
        reference: The position that was asked for. Without it, the move's own is taken.
        demand: The torque that the law, or else the drive, asked for.
        torque: The torque that was applied from each row on.
        measured: The position that the encoders gave.
        measured_qd: The velocity that the law was given.
        payload_estimate: The mass that the loop had found, in kg, with one number a row.
        initial_torque: The torque that was applied before the first row, for each joint. Without
            it, the first row's is taken.
        command: What the law sent: a torque, a position or a velocity.
        motor_qd: The motors' velocity, in the units of their joints. Without it, `qd` is taken.
        contact_force: The force of the surfaces on the tool's tip, with a column for each of the
            world's axes.
        surface_forces: The size of each surface's own force, with a column for each. Without it,
            the size of `contact_force` is taken.
        wrench: What the force sensor gave, with its six columns.

    Raises:
        InputError: A series has the wrong shape, or the times are not evenly spaced.

    Example:
        >>> import numpy as np
        >>> from armwright.simulation import Trace
        >>> t = np.arange(501) / 500
        >>> trace = Trace(t=t, q=np.column_stack([t, 2 * t]))
        >>> trace.period
        0.002
    """

    t: Array
    q: Array
    qd: Array | None = None
    reference: Array | None = None
    demand: Array | None = None
    torque: Array | None = None
    measured: Array | None = None
    measured_qd: Array | None = None
    payload_estimate: Array | None = None
    initial_torque: Array | None = None
    command: Array | None = None
    motor_qd: Array | None = None
    contact_force: Array | None = None
    surface_forces: Array | None = None
    wrench: Array | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None or field.name in ("t", "q"):
                object.__setattr__(self, field.name, _as_numbers(field.name, value))
        self._check_shapes()
        self._check_times()

    @property
    def period(self) -> float:
        """The time from one row to the next, in seconds."""
        return float(self.t[-1] - self.t[0]) / (len(self.t) - 1)

    def _check_shapes(self) -> None:
        if self.t.ndim != 1 or len(self.t) < 2:
            raise InputError(f"has the shape {self.t.shape}", "Give two times or more.", key="t")
        joints = self.q.shape[-1] if self.q.ndim > 1 else 1
        for field in fields(self):
            value = getattr(self, field.name)
            wanted: tuple[int, ...] = (len(self.t), _WIDTHS.get(field.name, joints))
            if field.name in _PER_ROW:
                wanted = (len(self.t),)
            elif field.name == "surface_forces" and value is not None and value.ndim == 2:
                wanted = (len(self.t), value.shape[1])
            elif field.name == "initial_torque":
                wanted = (joints,)
            if value is not None and value.shape != wanted:
                raise InputError(
                    f"has the shape {value.shape}",
                    f"Give an array of shape {wanted}.",
                    key=field.name,
                )

    def _check_times(self) -> None:
        even = np.linspace(self.t[0], self.t[-1], len(self.t))
        if not (self.period > 0 and np.all(abs(self.t - even) <= _EVEN * self.period)):
            raise InputError(
                "does not rise in even steps",
                "Resample the series at one rate, for instance with numpy.interp.",
                key="t",
            )


def series_of(trace: Trace) -> dict[str, Array]:
    """Return the time series that a trace holds, by name."""
    names = [field.name for field in fields(trace) if field.name != "initial_torque"]
    return {name: getattr(trace, name) for name in names if getattr(trace, name) is not None}


def first_rows(trace: Trace, count: int) -> Trace:
    """Return the start of a trace, with at most so many rows."""
    return replace(trace, **{name: series[:count] for name, series in series_of(trace).items()})


def _as_numbers(name: str, value: object) -> Array:
    try:
        return np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("is not an array of numbers", "Give one, in SI.", key=name) from None
