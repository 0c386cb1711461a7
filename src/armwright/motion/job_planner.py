"""Checking a job's steps against each other, and planning their moves."""

from __future__ import annotations

import contextlib
import functools
import math
import numbers
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from armwright.errors import InputError, Place, quoted, suggest
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.mechanics.evaluation import joint_values
from armwright.motion.job_reference import JobReference
from armwright.motion.move import SAME_POSE, Move, joint_travels
from armwright.motion.part import Part
from armwright.motion.range_check import check_path_in_range, position_unit
from armwright.motion.step import Step, step_words
from armwright.settings.payload import Payload, checked_payload
from armwright.settings.vectors import finite_vector
from armwright.signature import signature
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.motion.job import Job

MAX_STEPS = 1000
"""The limit on the steps of one cycle."""

MAX_STEPS_IN_A_RUN = 10_000
MAX_PARTS = 200
MAX_NAME = 200
"""The limit on the characters in the name of a step or a part. Exported C has them as strings."""

_HAS_NO_SUBJECT = re.compile(r"(is|has|holds|lists|does|goes|needs|names|can't) ")


class JobPlan:
    """A planned job. It never changes, and equal ones share their kernels.

    A step of the run has an index. Its place among the steps of its cycle is its number.

    Attributes:
        steps: The steps by number, each with a name.
        moves: Their planned moves.
        held: The names of the parts that each of them carries.
        travels: What a percentage is of, with a row for each of them.
        times: When each step of the run begins, by index, and then when the last one ends.
        presses: The force with which each step presses, which is zero if it does not.
        reference: The reference of all the steps, in tables.
    """

    def __init__(
        self, steps: Sequence[Step], moves: Sequence[Move], held: list[tuple[str, ...]], cycles: int
    ) -> None:
        self.steps = tuple(steps)
        self.moves = tuple(moves)
        self.held = tuple(held)
        self.travels = _travels(moves)
        lengths = np.tile([move.length for move in moves], cycles)
        self.times = np.append(0.0, np.cumsum(lengths)).round(12)
        self.presses = np.array([_press_of(step) for step in steps])
        self.reference = JobReference(moves, self.times, self.presses)

    def __deepcopy__(self, memo: dict[int, object]) -> JobPlan:
        return self

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, JobPlan) and self._key == other._key)

    def __hash__(self) -> int:
        return hash((len(self.times), float(self.times[-1])))

    @functools.cached_property
    def _key(self) -> object:
        return signature([self.steps, self.moves, self.held, self.times])

    @functools.cached_property
    def numbers(self) -> Array:
        """The number of each step of the run."""
        return np.arange(len(self.times) - 1) % len(self.steps)

    @functools.cached_property
    def load_changes(self) -> Array:
        """For each step of the run, how many steps up to and with it grasp or release a part."""
        handles_parts = np.array([bool(step.grasp or step.release) for step in self.steps])
        return np.cumsum(handles_parts[self.numbers], dtype=np.float64)


def plan_job(job: Job, arm: Arm, *, allows_for_parts: bool) -> JobPlan:
    """Return a job's plan. Each error has the key of its step, such as "job.steps[2].duration"."""
    _check_size(job)
    _check_parts(job.parts, arm)
    steps = _named(job.steps)
    held = _held_parts(steps, job.parts)
    pose = _start_pose(job, arm)
    moves: list[Move] = []
    for number, step in enumerate(steps):
        with errors_in_step(number, step.name):
            _check_press(step)
            if step.move is None:
                move = _held_still(step, pose, arm)
            else:
                carried = [job.parts[name] for name in held[number] if allows_for_parts]
                move = _planned_move(step, step.move, pose, _carrying(arm, carried))
        moves.append(move)
        pose = move.target
    if not any(move.length for move in moves):
        raise InputError(
            "no step takes any time", "Give a step a target, or a `settle`.", key="job.steps"
        )
    if job.cycles > 1:
        _check_repeatable(moves, held[-1], arm)
    return JobPlan(steps, _with_bands_of_holds(steps, moves), held, job.cycles)


def default_name(number: int) -> str:
    """Return the name of a step that has none. Its number counts from 0."""
    return f"step {number + 1}"


@contextlib.contextmanager
def errors_in_step(number: int, name: str) -> Iterator[None]:
    """Name the step in an error, and move a key such as "move.via" into that step."""
    try:
        yield
    except InputError as error:
        key = error.key
        if not error.file:
            within = (key or "move").removeprefix("move")
            key = f"job.steps[{number}]{within}" if within[:1] in ("", ".") else key
        problem = error.problem
        if _HAS_NO_SUBJECT.match(problem):  # Its key is its subject, but the step comes between.
            problem = f"`{(key or 'move').rpartition('.')[2]}` {problem}"
        fix = re.sub(r"\bmove\.(?=[a-z])", "the step's ", error.fix)
        place = Place(error.file, error.line, key)
        raise place.error(f"in {step_words(name)}, {problem}", fix) from None


def _check_size(job: Job) -> None:
    if not isinstance(job.steps, Sequence) or not all(isinstance(s, Step) for s in job.steps):
        raise InputError("is not a list of steps", "Make each with Step(...).", key="job.steps")
    count = len(job.steps)
    if not 1 <= count <= MAX_STEPS:
        raise InputError(f"lists {count} steps", f"Give from 1 to {MAX_STEPS:,}.", key="job.steps")
    most_cycles = MAX_STEPS_IN_A_RUN // count
    if not isinstance(job.cycles, numbers.Integral) or not 1 <= job.cycles <= most_cycles:
        raise InputError(
            f"is {job.cycles!r}",
            f"Give a whole number from 1 to {most_cycles:,}, since a run may have "
            f"{MAX_STEPS_IN_A_RUN:,} steps.",
            key="job.cycles",
        )


def _check_parts(parts: Mapping[str, Part], arm: Arm) -> None:
    if not isinstance(parts, Mapping) or not all(isinstance(p, Part) for p in parts.values()):
        raise InputError("is not a dict of parts", "Make each with Part(...).", key="job.parts")
    if len(parts) > MAX_PARTS:
        raise InputError(f"holds {len(parts)} parts", f"Keep to {MAX_PARTS}.", key="job.parts")
    for name, part in parts.items():
        _check_name(name, "job.parts")
        checked_payload(Payload(part.mass, part.com, part.inertia), arm, f"job.parts.{name}")


def _check_name(name: str, key: str) -> None:
    if not isinstance(name, str):
        raise InputError(f"the name {name!r} is not text", "Put it in quotes.", key=key)
    if len(name) > MAX_NAME:
        raise InputError(
            f"the name {quoted(name)} has {len(name):,} characters",
            f"Keep to {MAX_NAME}.",
            key=key,
        )


def _named(steps: Sequence[Step]) -> list[Step]:
    named: dict[str, Step] = {}
    for number, step in enumerate(steps):
        name = step.name or default_name(number)
        _check_name(name, f"job.steps[{number}].name")
        if name in named:
            raise InputError(
                f"there is already a step named {quoted(name)}",
                "Rename one.",
                key=f"job.steps[{number}].name",
            )
        named[name] = replace(step, name=name)
    return list(named.values())


def _held_parts(steps: Sequence[Step], parts: Mapping[str, Part]) -> list[tuple[str, ...]]:
    """Return the parts that each step carries, in the order of `parts`."""
    held: set[str] = set()
    by_step = []
    for number, step in enumerate(steps):
        with errors_in_step(number, step.name):
            for name in step.release:
                _check_part_name(name, parts, "move.release")
                if name not in held:
                    holding = ", ".join(map(quoted, sorted(held))) or "nothing"
                    raise InputError(
                        f"{quoted(name)} is released, but the arm holds {holding}",
                        f"Add `grasp: {name}` to an earlier step, or remove this release.",
                        key="move.release",
                    )
                held.remove(name)
            for name in step.grasp:
                _check_part_name(name, parts, "move.grasp")
                if name in held:
                    raise InputError(
                        f"{quoted(name)} is grasped, but the arm already holds it",
                        f"Add `release: {name}` to an earlier step, or name another part.",
                        key="move.grasp",
                    )
                held.add(name)
        by_step.append(tuple(name for name in parts if name in held))
    return by_step


def _check_part_name(name: str, parts: Mapping[str, Part], key: str) -> None:
    if name not in parts:
        fix = suggest(str(name), parts) if parts else "Describe it under the job's `parts`."
        raise InputError(f"there is no part named {quoted(str(name))}", fix, key=key)


def _check_press(step: Step) -> None:
    if step.press is None:
        return
    press = finite_vector(step.press, "move.press", "a force in N")
    if not press.any():
        raise InputError(
            "is zero, and so has no direction", "Give a force, or remove it.", key="move.press"
        )


def _press_of(step: Step) -> Array:
    return np.zeros(3) if step.press is None else np.array(step.press, dtype=np.float64)


def _start_pose(job: Job, arm: Arm) -> Array:
    start = joint_values("job.start", job.start, arm.joint_names, batch=False)
    _check_in_range(start, arm, "job.from")
    return start


def _check_in_range(pose: Array, arm: Arm, key: str) -> None:
    if not np.isfinite(pose).all():
        raise InputError("the pose is not finite", "Give a number for each joint.", key=key)
    for joint, value in zip(description_of(arm).free_joints, pose, strict=True):
        joint.check_in_range(float(value), Place(key=key))


def _carrying(arm: Arm, parts: Sequence[Part]) -> Arm:
    for part in parts:
        arm = Payload(part.mass, part.com, part.inertia).on(arm)
    return arm


def _held_still(step: Step, pose: Array, arm: Arm) -> Move:
    move = Move(
        pose, pose, settle=step.hold, profile="step", band=step.band, tool_band=step.tool_band
    )
    return _with_checked_numbers(move, arm).planned(arm)


def _planned_move(step: Step, move: Move, pose: Array, arm: Arm) -> Move:
    if not isinstance(move, Move):
        raise InputError(f"the move is a {type(move).__name__}", "Make it with Move(...).")
    if step.hold or step.band is not None:
        raise InputError(
            "`hold` and `band` are for a step with no move", "Give the move a settle and a band."
        )
    if move.cycles:
        raise InputError(
            "one step can't have cycles", "Give the whole job its `cycles`.", key="move.cycles"
        )
    move = _with_checked_numbers(move, arm).planned(arm)
    if not math.isfinite(move.duration):
        raise InputError("the duration is not finite", "Give a time.", key="move.duration")
    gaps = abs(move.start - pose)
    if not gaps.max() <= SAME_POSE:
        j = int(np.argmax(gaps))
        raise InputError(
            f"'{arm.joint_names[j]}' starts at {move.start[j]:.7g} {position_unit(arm, j)}, but "
            f"the arm is at {pose[j]:.7g} {position_unit(arm, j)} then",
            "Start each step where the one before it ends.",
        )
    _check_in_range(move.target, arm, "move.to")
    check_path_in_range(move, arm)
    return move


def _with_checked_numbers(move: Move, arm: Arm) -> Move:
    """Return a move whose band is an array, or refuse a time or a band that is out of range."""
    if not isinstance(move.settle, numbers.Real) or not 0 <= move.settle < math.inf:
        raise InputError(f"{move.settle!r} is no time", "Give zero or more.", key="move.settle")
    band = move.band
    if band is not None:
        for_each = [band] * len(arm.joint_names) if np.isscalar(band) else band
        band = joint_values("the band", for_each, arm.joint_names, batch=False)
    sizes = {"band": move.relative_band if band is None else band, "tool_band": move.tool_band}
    for key, size in sizes.items():
        if not np.all(np.isfinite(size) & (np.asarray(size) > 0)):
            raise InputError(f"the {key} is {size}", "Give more than zero.", key=f"move.{key}")
    return replace(move, band=band)


def _check_repeatable(moves: Sequence[Move], held: tuple[str, ...], arm: Arm) -> None:
    if held:
        raise InputError(
            f"the job can't repeat, since the arm still holds {quoted(held[0])} at its end",
            f"Add a step with `release: {held[0]}`.",
            key="job.cycles",
        )
    gaps = abs(moves[-1].target - moves[0].start)
    if gaps.max() > SAME_POSE:
        j = int(np.argmax(gaps))
        start = ", ".join(f"{value:.7g}" for value in moves[0].start)
        raise InputError(
            f"the job can't repeat, since '{arm.joint_names[j]}' ends {gaps[j]:.3g} "
            f"{position_unit(arm, j)} from where it starts",
            f"Add a last step that goes back, with `to: [{start}]`.",
            key="job.cycles",
        )


def _nearest_travelling(moves: Sequence[Move]) -> list[Move]:
    """Return each move or, if it ends where it starts, the last before it that does not.

    The first that travels stands in for those at the start.
    """
    is_travelling = [abs(move.target - move.start).max() > SAME_POSE for move in moves]
    latest = moves[int(np.argmax(is_travelling))]
    found = []
    for move, travels in zip(moves, is_travelling, strict=True):
        if travels:
            latest = move
        found.append(latest)
    return found


def _travels(moves: Sequence[Move]) -> Array:
    return np.array([joint_travels(move) for move in _nearest_travelling(moves)])


def _with_bands_of_holds(steps: Sequence[Step], moves: Sequence[Move]) -> list[Move]:
    """Give each step that holds still, and has no band of its own, that of the move before it."""
    return [
        replace(move, band=other.band, relative_band=other.relative_band)
        if step.move is None and step.band is None
        else move
        for step, move, other in zip(steps, moves, _nearest_travelling(moves), strict=True)
    ]
