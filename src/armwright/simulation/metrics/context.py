"""What a metric knows before the run."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from armwright.compiler.arrays import is_traced, traced
from armwright.compiler.program import Program, lookup
from armwright.controllers import Controller
from armwright.mechanics import Arm
from armwright.motion import Move, Reference
from armwright.motion.peaks import piece_times
from armwright.motion.profiles import RECORDED
from armwright.simulation.drives.motor import LEAST_AVAILABLE, MotorLimits
from armwright.simulation.loop import Loop
from armwright.simulation.parts import dynamics_of, has_drives, required_torque
from armwright.simulation.plant import Plant
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar

OfReference = Callable[[Reference], Array]

_LEAST_SAMPLES = 200.0  # Of a reference, however few ticks its move has.
_JUST_INSIDE = 1 - 1e-8  # Of a move. An acceleration that jumps at its end still acts there.


class MetricContext:
    """What a metric knows before the run. In a compiled run its numbers may be traced.

    Example:
        >>> import numpy as np
        >>> import armwright as aw
        >>> from armwright.simulation import Metric
        >>> class TimeOverHalfTorque(Metric):
        ...     unit = "s"
        ...     def step(self, state, sample):
        ...         is_over = abs(sample.torque) > 0.5 * self.context.arm.max_torque
        ...         return state + np.where(is_over, self.context.period, 0.0)
        >>> arm = aw.load_arm("two-link")
        >>> move = aw.Move([0, 0], [1, 0.5], duration=1.0, settle=0.5)
        >>> controller = aw.Controller(aw.PD, {"omega": 20.0})
        >>> run = aw.simulate(arm, move, controller, custom_metrics={"mine": TimeOverHalfTorque})
        >>> run.metrics["mine"].round(2)
        array([0.35, 0.  ])
    """

    def __init__(self, _setup: Setup, _program: Program | None = None) -> None:
        self._setup = _setup
        self._program = _program
        # These remember their results out of sight, since a change to an attribute here would be
        # taken for a metric's own memory outside its state.
        self._true_arm = functools.cache(_setup.true_arm)
        self._model = functools.cache(_setup.model)
        self._dynamics = functools.cache(functools.partial(dynamics_of, _setup))
        self._has_drives = functools.cache(functools.partial(has_drives, _setup))
        self._peak = functools.cache(self._peak_on_job)

    def __deepcopy__(self, memo: dict[int, object]) -> MetricContext:
        """Return a context whose numbers a user's metric may change, in the same program."""
        return MetricContext(copy.deepcopy(self._setup, memo), self._program)

    @property
    def period(self) -> float:
        """The time from one sample to the next, in seconds."""
        return self._setup.period

    @property
    def arm(self) -> Arm:
        """The true arm, with its payload."""
        return self._true_arm()

    @property
    def model(self) -> Arm:
        """The law's model of the arm. If the law identifies its payload, this has none."""
        return self._model()

    @property
    def move(self) -> Move:
        """The move, as it was planned for the arm."""
        return self._setup.move

    @property
    def controller(self) -> Controller:
        """The law and its settings."""
        return self._setup.controller

    @property
    def loop(self) -> Loop:
        """The loop's rate, delay and sensors."""
        return self._setup.loop

    @property
    def plant(self) -> Plant:
        """How the true arm differs from its description."""
        return self._setup.plant

    @property
    def has_drives(self) -> bool:
        """Whether a joint has a `motor`, or the law commands position or velocity."""
        return self._has_drives()

    def share_of_available(self, torque: Array, motor_qd: Array) -> Array:
        """Return torques as shares of the most that the motors can give at their speeds.

        Args:
            torque: The torque at each joint, in N m or N.
            motor_qd: Each motor's velocity, in the units of its joint.

        Returns:
            A share for each joint, which is over 1 if it can't give that torque, and 0 if it has
            no limit. A motor with nothing left counts as having a thousandth of its stall torque.
            One that its load drives too fast has at least its speed's share of its top speed.
        """
        shares = []
        for j, joint in enumerate(self._setup.true_joints()):
            limit = self.arm.max_torque[j]
            motor = MotorLimits(joint, limit)
            lower, upper = motor.bounds(motor_qd[j])
            available = np.where(torque[j] < 0, -lower, upper)
            share = np.abs(torque[j]) / np.maximum(available, LEAST_AVAILABLE * limit)
            shares.append(np.maximum(share, motor.overspeed(motor_qd[j], torque[j])))
        return traced(shares) if is_traced(shares) else np.array(shares, dtype=np.float64)

    def required_torque(self, reference: Reference) -> Array:
        """Return the torque with which the true arm, taken as rigid, would follow a reference.

        Args:
            reference: A position, a velocity and an acceleration for each joint.
        """
        return required_torque(self._setup, *reference)

    def encoder_position(self, q: Array) -> Array:
        """Return where the encoders are while the links rest at q. A gear's twist sets them apart.

        Args:
            q: The links' position, in rad or m.
        """
        dynamics = self._dynamics()
        return dynamics.sensed(dynamics.at_rest(q))

    def peak_on_reference(self, function: OfReference) -> Array:
        """Return the greatest absolute value that a function takes along the whole reference.

        The reference is sampled at each tick or finer. Call this from `__init__` or `result`.

        Args:
            function: It takes a `Reference`, and returns a value for each joint.
        """
        return self._peak(function).copy()

    def _peak_on_job(self, function: OfReference) -> Array:
        peaks = [self._peak_on_move(function, move) for move in self._setup.job.moves]
        return functools.reduce(np.maximum, peaks)

    def _peak_on_move(self, function: OfReference, move: Move) -> Array:
        """A recorded path can hold a flick between two ticks, so each piece is sampled too."""
        duration = move.duration
        even_count = np.maximum(_LEAST_SAMPLES, np.ceil(duration * self.loop.rate - 1e-6))
        piece_shares = np.empty((0, 1))
        if move.profile == RECORDED:
            piece_shares = piece_times(replace(move, duration=1.0))[:, None]

        def take_sample(state: tuple[Scalar, Array]) -> tuple[tuple[Scalar, Array], Scalar]:
            index, peak = state
            share = index / even_count
            if len(piece_shares):
                (of_piece,) = lookup(piece_shares, index - even_count - 1)
                share = np.where(index > even_count, of_piece, share)
            q, qd, qdd = move.at(np.minimum(share, _JUST_INSIDE) * duration)
            peak = np.maximum(peak, abs(function(Reference(q, qd, qdd))))
            if move.cycles:  # On the way back, the velocity is the other way round.
                peak = np.maximum(peak, abs(function(Reference(q, -qd, qdd))))
            return (index + 1, peak), index >= even_count + len(piece_shares)

        state: tuple[Scalar, Array] = (0.0, np.zeros(len(self._setup.arm.joint_names)))
        if self._program is not None:
            state = self._program.until(take_sample, state)
        else:
            is_done: Scalar = False
            while not is_done:
                state, is_done = take_sample(state)
        _, peak = state
        return peak
