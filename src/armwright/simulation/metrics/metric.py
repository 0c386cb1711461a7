"""The interface of a metric. Built-in metrics use nothing that a user's own can't."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Generic, TypeVar, cast

import numpy as np

from armwright.mechanics import Arm
from armwright.motion.job import Job, has_a_jump
from armwright.motion.step import step_words
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Array, Nest, Scalar

if TYPE_CHECKING:
    from armwright.simulation.trace import Trace

State = TypeVar("State", bound=Nest)


class Metric(Generic[State]):
    """A running summary of a run's samples. The first line of its docstring is its description.

    A metric of your own may inherit from this class or not. Write it with NumPy, and keep all that
    it remembers in its state: numbers and arrays, in lists, tuples or dicts. It is then compiled
    into the loop. One that can't be compiled is computed from the run's trace, which is slow. So is
    one that has a method `from_trace(trace)`, which takes the place of all the others.

    Args:
        context: What it knows before the run.

    Attributes:
        unit: The unit of its result, such as "N m s", or "" for a plain number. "position",
            "velocity", "acceleration" and "torque" stand for the SI unit that suits each joint,
            and "fraction" for a ratio that is shown in percent.
        at_least: Whether its requirement is a lower bound, and not an upper one.
        per_joint: Whether its result has a value for each joint, and not one for the arm. A
            metric of your own need not say, since its result shows it.
        each_step: Whether it starts afresh at each step of a job, or each leg of a move with
            `cycles`, and gives the worst step's result. Otherwise it sees the whole run, and a
            second object of its class gives each step of a job a value of its own.
        needs_run: False if it follows from the context alone. It then has a value even if a fault
            stops the run.
        context: What it was made with.

    Example:
        >>> import armwright as aw
        >>> from armwright.simulation import Metric
        >>> class Effort(Metric):
        ...     '''The integral of each joint's absolute torque.'''
        ...     unit = "N m s"
        ...     def step(self, state, sample):
        ...         return state + abs(sample.torque) * self.context.period
        >>> move = aw.Move([0, 0], [1, 0.5], duration=1.0)
        >>> controller = aw.Controller(aw.PD, {"omega": 20.0})
        >>> arm = aw.load_arm("two-link")
        >>> run = aw.simulate(arm, move, controller, custom_metrics={"effort": Effort})
        >>> run.metrics["effort"].round(1)
        array([14.4,  2.4])
    """

    unit: ClassVar[str]
    at_least: ClassVar[bool] = False
    per_joint: ClassVar[bool]
    each_step: ClassVar[bool] = False
    needs_run: ClassVar[bool] = True

    def __init__(self, context: MetricContext) -> None:
        self.context = context

    @classmethod
    def why_not(cls, context: MetricContext) -> str | None:
        """Return why such a run can't have this metric, or None if it can.

        Args:
            context: That of the run, with plain numbers.
        """
        return None

    def initial_state(self, sample: Sample) -> State:
        """Return the state before the first tick. By default it is a zero for each joint.

        Args:
            sample: The arm at the start. Its `demand` and `torque` are what held it until then.
        """
        return cast(State, np.zeros(len(sample.q)))

    def restart(self, state: State, sample: Sample) -> State:
        """Return the state in which a step of a job begins. By default it is the initial state.

        Args:
            state: The state at the end of the step before, from which a filter may be kept.
            sample: The arm as the step begins.
        """
        return self.initial_state(sample)

    def step(self, state: State, sample: Sample) -> State:
        """Return the state after a tick's sample.

        Args:
            state: The state before it.
            sample: The arm at the start of the tick, with the torque for that tick.
        """
        return state

    def substep(self, state: State, interval: Interval) -> State:
        """Return the state after one step of the integrator, of which a tick has one or more.

        Args:
            state: The state before it.
            interval: The motion during that step.
        """
        return state

    def finish(self, state: State, sample: Sample) -> State:
        """Return the state after the last sample, which no tick follows.

        Args:
            state: The state after the last tick.
            sample: The arm at the end of the run or, with `each_step`, of the job's step.
        """
        return state

    def result(self, state: State) -> Scalar:
        """Return the metric's value in its `unit`. By default that is the state itself.

        Args:
            state: The finished state.
        """
        return cast(Array, state)


class TraceMetric(Metric[None]):
    """A metric that needs a whole trace at once. Any class with `from_trace` is taken as one."""

    def from_trace(self, trace: Trace) -> Scalar:
        """Return the metric's value."""
        raise NotImplementedError


def larger(kept: Scalar, new: Scalar) -> Array:
    """Return a running maximum in one instruction, where `np.maximum` takes three.

    It passes on a new NaN but not a kept one. A run ends with the tick that gives its first NaN,
    so that does no harm.
    """
    return np.where(kept > new, kept, new)


def smaller(kept: Scalar, new: Scalar) -> Array:
    """Return a running minimum, as `larger` does a maximum."""
    return np.where(kept < new, kept, new)


def tool_distance(arm: Arm, wanted: Array, reached: Array) -> Scalar:
    """Return how far apart the tool's positions are at two sets of joint values."""
    return np.linalg.norm(arm.pose(wanted)[:3, 3] - arm.pose(reached)[:3, 3], axis=0)


def size_of_contact_force(sample: Sample) -> Scalar:
    """Return how hard the surfaces push on the tool's tip, in N.

    That is their sum, or any one's own force if it is more, as between the walls of a groove.
    """
    return np.maximum(np.linalg.norm(sample.contact_force), np.max(sample.surface_forces))


def why_not_without_a_surface(name: str, context: MetricContext) -> str | None:
    """Return why a metric of the contact force has no value, if there is nothing to touch."""
    return None if context.surface_names else f"{name} needs an obstacle with `contact`"


def why_not_for_step_profile(name: str, context: MetricContext) -> str | None:
    """Return why a metric that compares with the reference has no value, if the reference jumps."""
    task = context.move
    if not has_a_jump(task):
        return None
    if not isinstance(task, Job):
        return f"a move with `profile: step` has no {name}, since no arm could follow it"
    jump = next(step for step in task.steps if step.move and has_a_jump(step.move))
    return (
        f"the job has no {name}, since {step_words(jump.name)} has `profile: step`, which no arm "
        "could follow"
    )
