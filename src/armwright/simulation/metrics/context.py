"""What a metric knows before the run."""

from __future__ import annotations

import contextlib
import copy
import functools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from armwright.compiler.arrays import is_traced, traced
from armwright.compiler.program import Program, repeat
from armwright.controllers import Controller
from armwright.mechanics import Arm
from armwright.mechanics.arm import model_of, set_model
from armwright.mechanics.carried import set_carried
from armwright.motion import Job, Move, Reference
from armwright.signature import signature
from armwright.simulation.drives.motor import LEAST_AVAILABLE, MotorLimits
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.job_steps import CurrentStep, StepTable, setups_by_step
from armwright.simulation.loop import Loop
from armwright.simulation.metrics.reference_peak import OfReference, peak_on_move, peak_on_step
from armwright.simulation.obstacles.passages import passages_of
from armwright.simulation.parts import dynamics_of, has_drives, required_torque
from armwright.simulation.plant import Plant
from armwright.simulation.setup import Setup
from armwright.simulation.trace import Trace
from armwright.type_aliases import Array, Scalar

Value = TypeVar("Value")


class _Load:
    """The setup with the parts that are held now, and its dynamics."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._dynamics_of = functools.lru_cache(maxsize=1)(dynamics_of)

    @property
    def dynamics(self) -> Dynamics:
        return self._dynamics_of(self.setup)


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

    def __init__(
        self, _setup: Setup, _program: Program | None = None, _step: CurrentStep | None = None
    ) -> None:
        """With `_step`, it is the context of that one step of a job."""
        self._setup = _setup
        self._program = _program
        self._step = _step
        # These remember their results out of sight, since a change to an attribute here would be
        # taken for a metric's own memory outside its state.
        self._true_arm = functools.cache(_setup.true_arm)
        self._model = functools.cache(_setup.model)
        self._load = functools.cache(functools.partial(_Load, _setup))
        self._has_drives = functools.cache(functools.partial(has_drives, _setup))
        self._peak = functools.cache(self._peak_on_job)

    def __deepcopy__(self, memo: dict[int, object]) -> MetricContext:
        """Return a context whose numbers a user's metric may change, in the same program."""
        other = MetricContext(copy.deepcopy(self._setup, memo), self._program, self._step)
        if self._setup.carried is not None:  # Its arms must follow the job's parts too.
            vars(other).update(_true_arm=self._true_arm, _model=self._model, _load=self._load)
        return other

    @property
    def period(self) -> float:
        """The time from one sample to the next, in seconds."""
        return self._setup.period

    @property
    def arm(self) -> Arm:
        """The true arm, with its payload. During a job, this object follows the parts it holds."""
        return self._true_arm()

    @property
    def model(self) -> Arm:
        """The law's model of the arm. If the law identifies its payload, this has none."""
        return self._model()

    @property
    def move(self) -> Move | Job:
        """The move or the whole job, as it was planned for the arm."""
        return self._setup.move

    @property
    def cycle_time(self) -> Scalar:
        """The time of one cycle with its settling, in seconds, or of the one step of a job."""
        if self._step is not None:
            return self._step.duration + self._step.settle
        return self.move.length / max(self.move.cycles, 1)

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
            reference: A position, a velocity and an acceleration for each joint. The torque
                includes that for its `press`.
        """
        return required_torque(self._load().setup, *reference, reference.press)

    def encoder_position(self, q: Array) -> Array:
        """Return where the encoders are while the links rest at q. A gear's twist sets them apart.

        Args:
            q: The links' position, in rad or m.
        """
        dynamics = self._load().dynamics
        return dynamics.sensed(dynamics.at_rest(q))

    @property
    def obstacle_names(self) -> tuple[str, ...]:
        """The names of the obstacles around the arm."""
        return tuple(obstacle.name for obstacle in self._setup.obstacles)

    @property
    def surface_names(self) -> tuple[str, ...]:
        """The names of those obstacles that have `contact`."""
        return tuple(obstacle.name for obstacle in self._setup.surfaces)

    def obstacle_clearance(self, trace: Trace) -> float:
        """Return the least distance from the obstacles along a whole trace, in m.

        Args:
            trace: The motion of the whole run. It is followed between its rows too.
        """
        if not self._setup.obstacles:
            return np.inf
        passages = passages_of(self._setup, trace.t, trace.q, trace.qd)
        return min(passage.distance for passage in passages)

    def at_each_target(self, function: Callable[[Array], Value]) -> list[Value]:
        """Call a function at each different pose where the reference rests, outside the loop.

        Args:
            function: It takes the joints' positions. Meanwhile `arm` holds the parts that the job
                carries there.

        Returns:
            What it gave for each pose.
        """
        rests = []
        for step, move in zip(setups_by_step(self._setup), self._setup.moves, strict=True):
            targets = [move.target, move.start] if move.cycles else [move.target]
            rests += [(target, step.carried) for target in targets if move.length]
        results = []
        for target, carried in {signature(rest): rest for rest in rests}.values():
            with carrying(self, carried):
                results.append(function(target))
        return results

    def peak_on_reference(self, function: OfReference) -> Array:
        """Return the greatest absolute value that a function takes along the whole reference.

        The reference is sampled at each tick or finer. Call this from `__init__` or `result`.

        Args:
            function: It takes a `Reference`, and returns a value for each joint.
        """
        return self._peak(function).copy()

    def _peak_on_job(self, function: OfReference) -> Array:
        setup = self._setup
        if isinstance(setup.move, Move):
            return peak_on_move(function, setup.move, setup.loop.rate, self._program)
        if self._step is not None:
            return peak_on_step(function, setup, self._step, self._program)
        table = StepTable(setup)

        def take_step(state: tuple[Scalar, Array]) -> tuple[Scalar, Array]:
            place, peak = state
            step = table.step(place)
            with carrying(self, step.carried):
                of_the_step = peak_on_step(function, setup, step, self._program)
            return place + 1, np.maximum(peak, of_the_step)

        first: tuple[Scalar, Array] = (0.0, np.zeros(len(setup.arm.joint_names)))
        _, peak = repeat(self._program, len(table), take_step, first)
        return peak


@contextlib.contextmanager
def carrying(context: MetricContext, carried: Array | None) -> Iterator[None]:
    """Let a context's arms hold the parts of one step of a job for a while."""
    if carried is None:
        yield
        return
    load = context._load()  # noqa: SLF001
    setup = load.setup
    models = [(arm, model_of(arm)) for arm in (context.arm, context.model)]
    load.setup = replace(setup, carried=carried)
    for arm, _ in models:
        set_carried(arm, carried)
    try:
        yield
    finally:
        load.setup = setup
        for arm, model in models:
            set_model(arm, model)
