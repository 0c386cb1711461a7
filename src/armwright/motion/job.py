"""A job: the steps of a whole cycle, with the parts that the arm carries."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

from numpy.typing import ArrayLike

from armwright.errors import InputError
from armwright.mechanics import Arm
from armwright.motion.job_planner import JobPlan, plan_job
from armwright.motion.move import Move
from armwright.motion.part import Part
from armwright.motion.reference import Reference
from armwright.motion.step import Step
from armwright.type_aliases import Array


@dataclass(frozen=True, eq=False)
class Job:
    """Steps that follow each other without a break. A `Simulator` takes it in the place of a move.

    The law, its estimators and the plant keep their state from step to step. A law finds the
    planned job as `context.move`, with the `start`, `target`, `duration`, `settle`, `length` and
    `at` that a move has.

    Args:
        start: The joint positions at the start in rad or m, of shape (n,).
        steps: The steps of one cycle, in order.
        parts: The parts that the steps grasp and release, by name.
        cycles: How many times the steps are run. A job that repeats must end where it starts,
            and hold nothing then.

    Example:
        >>> import armwright as aw
        >>> carry = aw.Move([0, 0], [1, 0.5], duration=1.0, settle=0.3)
        >>> steps = [aw.Step(hold=0.2, grasp="box"), aw.Step(carry), aw.Step(release="box")]
        >>> job = aw.Job([0, 0], steps, parts={"box": aw.Part(0.5)})
        >>> job.planned(aw.load_arm("two-link")).length
        1.5
    """

    start: Array
    steps: Sequence[Step]
    _: KW_ONLY
    parts: Mapping[str, Part] = field(default_factory=dict)
    cycles: int = 1
    _plan: JobPlan | None = field(default=None, repr=False)

    def planned(self, arm: Arm, *, allows_for_parts: bool = True) -> Job:
        """Check the steps against an arm, and plan each move. A simulation does this itself.

        Args:
            arm: The arm that does the job, with any payload that it always carries.
            allows_for_parts: Whether a time-optimal step is timed for the parts that it carries.

        Returns:
            A job whose times are known, and whose `at` can be called.

        Raises:
            InputError: A step does not suit the arm, or does not follow from the step before it.
        """
        if self._is_planned_for(arm):
            return self
        plan = plan_job(self, arm, allows_for_parts=allows_for_parts)
        return replace(self, start=plan.moves[0].start, steps=plan.steps, _plan=plan)

    def _is_planned_for(self, arm: Arm) -> bool:
        """Return False too for a copy of a planned job that has other steps, or another start."""
        plan = self._plan
        if plan is None or plan.steps is not self.steps or plan.moves[0].start is not self.start:
            return False
        has_its_cycles = len(plan.numbers) == self.cycles * len(self.steps)
        has_its_parts = all(name in self.parts for held in plan.held for name in held)
        return has_its_cycles and has_its_parts and len(self.start) == len(arm.joint_names)

    @property
    def moves(self) -> tuple[Move, ...]:
        """Each step's planned move. That of a step which holds still has no duration."""
        return job_plan(self).moves

    @property
    def target(self) -> Array:
        """The joint positions at the end, in rad or m."""
        return self.moves[-1].target

    @property
    def length(self) -> float:
        """The time of the whole run in s, with every cycle."""
        return float(job_plan(self).times[-1])

    @property
    def duration(self) -> float:
        """The time at which the reference last comes to rest, in s."""
        return self.length - self.settle

    @property
    def settle(self) -> float:
        """How long the reference then stays at rest, in s."""
        resting = 0.0
        for move in reversed(self.moves):
            resting += move.settle
            if move.duration or (move.target != move.start).any():
                break
        return resting

    def at(self, t: ArrayLike) -> Reference:
        """Return the reference at some time. Before and after the job, it holds still.

        Args:
            t: The time from the start of the run in s, or many times, of shape (rows,).

        Returns:
            The position, velocity and acceleration, each of shape (n,) or (rows, n).

        Raises:
            InputError: The job has not been `planned`.
        """
        return job_plan(self).reference.at(t)


def job_plan(job: Job) -> JobPlan:
    """Return what planning found of a job."""
    plan = job._plan  # noqa: SLF001
    if plan is None:
        raise InputError("this job has not been planned", "Use job.planned(arm).")
    return plan


def has_a_jump(task: Move | Job) -> bool:
    """Return whether a move, or any move of a job, has the profile "step"."""
    moves = [step.move for step in task.steps] if isinstance(task, Job) else [task]
    return any(move is not None and move.profile == "step" for move in moves)
