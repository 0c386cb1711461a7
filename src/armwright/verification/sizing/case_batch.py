"""One case of a study, run in closed loop for many designs at once, with a single kernel.

A new arm would have to be compiled. Here all that a row changes is an input of the kernel: the
joint's torque limit, armature, ratio and efficiency, and the motor's mass. The motor has no top
speed, which makes no difference to a run that keeps within it. The arm's own `max_velocity` holds.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.cache import Cache
from armwright.description.drivetrain import Gear
from armwright.description.model import Description, Inertia, Link
from armwright.errors import InputError
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.mechanics.joint_numbers import joint_of, with_changes
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.simulation import Batch
from armwright.simulation.batch import decide_clearance, step_metrics_of
from armwright.simulation.gear_losses import back_efficiency_of
from armwright.simulation.job_steps import schedule_of
from armwright.simulation.metrics.obstacle_clearance import OBSTACLE_CLEARANCE
from armwright.type_aliases import Array
from armwright.verification.campaign.outcome import PER_RUN_METRICS
from armwright.verification.case import Case, errors_placed_in
from armwright.verification.requirements import Limits, bound_of, joint_index
from armwright.verification.sizing.design import Design, Mount, loaded_inertias, ratings_of
from armwright.verification.sizing.trial import NEED_METRICS, Failure, in_step
from armwright.verification.step_limits import limits_by_place

_KEYS_OF_THE_STEP = ("simulation.step", "simulation.integrator", "move.duration", "job.steps")

_arms: Cache[Arm] = Cache(capacity=16)


class CaseOutcome(NamedTuple):
    """A design's needs in one case, which are NaN if its run ended early, and what it failed."""

    needs: Array
    failures: list[Failure]


class _Margins(NamedTuple):
    """The margins on one requirement, with a row for each design and a column for each joint."""

    requirement: str
    joints: list[str | None]
    step: str | None
    by_design: Array


def is_about_the_step(error: InputError) -> bool:
    """Return whether an error says that an arm can't be integrated, which a row may cause."""
    return error.key in _KEYS_OF_THE_STEP


class CaseBatch:
    """Runs one case for any designs.

    Args:
        case: The case, on an arm that carries no motor's mass.
        where: The case in words, for its failures.
        mounts: Where each joint's motor sits.
        jobs: How many threads the runs take.
    """

    def __init__(
        self, case: Case, where: str, mounts: Sequence[Mount | None], jobs: int | None
    ) -> None:
        limits = {name: each for name, each in case.limits.items() if name not in PER_RUN_METRICS}
        self._case = replace(case, limits=limits)
        self._where = where
        self._mounts = mounts
        self._jobs = jobs
        self._names = case.setup.arm.joint_names
        caps = [case.setup.value(f"joints.{name}.max_torque") for name in self._names]
        self._torque_caps = np.array([math.inf if cap is None else cap for cap in caps])

    @property
    def can_judge(self) -> bool:
        """Whether a batch measures all that the case expects to fail."""
        return all(name in self._case.limits for name in self._case.expect_failure)

    def run(self, designs: Sequence[Design], swept: int) -> list[CaseOutcome]:
        """Return the outcome of designs that differ only on the joint with the index `swept`."""
        try:
            batch = self._run(designs, swept)
        except InputError as error:
            if not is_about_the_step(error):
                raise
            if len(designs) == 1:
                unknown = np.full((len(self._names), len(NEED_METRICS)), np.nan)
                return [
                    CaseOutcome(unknown, [Failure("refusal", error.problem, where=self._where)])
                ]
            half = len(designs) // 2
            return self.run(designs[:half], swept) + self.run(designs[half:], swept)
        metrics = batch.metrics
        needs = np.stack([metrics[name] for name in NEED_METRICS], axis=-1)
        margins = self._margins(batch, designs)
        faulted = batch.faulted
        outcomes = []
        for row, has_stopped in enumerate(batch.has_stopped):
            failures = [] if has_stopped else list(self._failures(margins, row))
            fault = batch.fault(row) if faulted[row] else None
            if fault and (has_stopped or fault.kind not in self._case.waived):
                where = in_step(fault.step, self._where)
                failures.append(Failure("fault", fault.kind, fault.joint, where=where))
            outcomes.append(CaseOutcome(needs[row], failures))
        return outcomes

    def _run(self, designs: Sequence[Design], swept: int) -> Batch:
        setup = self._case.setup
        # A link has one mass that can vary. Where it carries several motors, the rest are fixed.
        varied = {mount.link: j for j, mount in enumerate(self._mounts) if mount}
        if mount := self._mounts[swept]:
            varied[mount.link] = swept
        fixed_masses = tuple(
            choice.row.mass if mount and varied[mount.link] != j else 0.0
            for j, (mount, choice) in enumerate(zip(self._mounts, designs[0], strict=True))
        )
        arm = _arms.get(
            (setup.arm, tuple(varied.items()), fixed_masses),
            lambda: arm_for_batches(setup.arm, self._mounts, varied, fixed_masses),
        )
        columns = self._joint_columns(designs)
        for link, j in varied.items():
            carrier = joint_of(description_of(arm).link(link)).name
            columns[f"joints.{carrier}.mass"] = np.array([each[j].row.mass for each in designs])
        case = replace(self._case, setup=replace(setup, arm=arm))
        with errors_placed_in(case.document):
            simulator = case.simulator(case.integrator, NEED_METRICS)
            return simulator.run_batch(columns, jobs=self._jobs)

    def _joint_columns(self, designs: Sequence[Design]) -> dict[str, Array]:
        limits = self._torque_limits(designs)
        columns = {}
        for j, joint in enumerate(description_of(self._case.setup.arm).free_joints):
            choices = [design[j] for design in designs]
            key = f"joints.{joint.name}"
            columns[f"{key}.max_torque"] = limits[:, j]
            columns[f"{key}.armature"] = np.array([choice.armature for choice in choices])
            columns[f"{key}.gear_ratio"] = np.array([choice.gear_ratio for choice in choices])
            if any(choice.row.efficiency is not None for choice in choices) or joint.gear:
                columns |= self._gear_columns(key, designs, j)
        return columns

    def _gear_columns(self, key: str, designs: Sequence[Design], j: int) -> dict[str, Array]:
        """Return a joint's efficiencies. A row that gives none keeps those of the joint."""
        setup = self._case.setup
        own = setup[f"{key}.gear.efficiency"]
        given = np.array([design[j].row.efficiency or math.nan for design in designs])
        columns = {f"{key}.gear.efficiency": np.where(np.isnan(given), own, given)}
        if setup.value(f"{key}.gear.back_efficiency") is not None:
            own_back = setup[f"{key}.gear.back_efficiency"]
            back = np.where(np.isnan(given), own_back, back_efficiency_of(Gear(efficiency=given)))
            columns[f"{key}.gear.back_efficiency"] = back
        return columns

    def _torque_limits(self, designs: Sequence[Design]) -> Array:
        peaks = np.array([ratings_of(design)[:, 0] for design in designs])
        return np.minimum(peaks, self._torque_caps)

    def _margins(self, batch: Batch, designs: Sequence[Design]) -> list[_Margins]:
        """Return the margins on each limit that a batch can judge, for the run or for a step."""
        found = []
        for section, limits, values, step in self._judged_values(batch):
            for name in (name for name in limits if name in self._case.limits):
                metric = self._case.metrics[name]
                joints = [joint_index(self._case.setup.arm, joint) for joint in limits[name]]
                bounds = np.array(list(limits[name].values()))
                if metric.quantity == "torque" and metric.per_joint:
                    of_ratings = self._percent_limits(section, name, designs)[:, joints]
                    bounds = np.where(np.isnan(of_ratings), bounds, of_ratings)
                by_cycle = values[name].reshape(len(values[name]), len(designs), -1)[..., joints]
                room = bound_of(metric, bounds).room(by_cycle).min(axis=0)
                margins = room / np.where(bounds, abs(bounds), 1.0)
                found.append(_Margins(name, list(limits[name]), step, margins))
        return found

    def _judged_values(
        self, batch: Batch
    ) -> Iterator[tuple[Entry, Limits, dict[str, Array], str | None]]:
        """Yield each `requirements` section with its limits, their values and their step's name.

        The values have a first axis for the cycles of a step.
        """
        case = self._case
        if OBSTACLE_CLEARANCE in case.limits:
            least = limits_by_place(case.requirements, OBSTACLE_CLEARANCE, case.setup)
            decide_clearance(batch, least)
        whole = {name: values[None] for name, values in batch.metrics.items()}
        yield case.document.child("requirements"), case.requirements.whole, whole, None
        if case.setup.job is None:
            return
        by_step = step_metrics_of(batch)
        for number, section, limits in case.requirements.of_steps:
            places = schedule_of(case.setup).numbers == number
            values = {name: by_step[name][places] for name in limits if name in case.limits}
            yield section, limits, values, case.setup.job.steps[number].name

    def _percent_limits(self, section: Entry, name: str, designs: Sequence[Design]) -> Array:
        """Return the limits of a torque that are a share of each row's rating, or else NaN."""
        arm = self._case.setup.arm
        entry = section.child(name)
        shares = [
            item.quantity(units.NUMBER) if item.unit in ("%", "percent") else math.nan
            for item in entry.per_joint(arm.joint_names, arm.joint_types)
        ]
        if name == "rms_torque":
            return np.array([ratings_of(design)[:, 1] * shares for design in designs])
        return self._torque_limits(designs) * np.array(shares)

    def _failures(self, margins: list[_Margins], row: int) -> Iterator[Failure]:
        for name in self._case.limits:
            own = [each for each in margins if each.requirement == name]
            if name in self._case.expect_failure:
                least = np.min([each.by_design[row].min() for each in own], initial=np.inf)
                if least >= 0:
                    yield Failure("unexpected pass", name, None, -float(least), self._where)
                continue
            for each in own:
                where = in_step(each.step, self._where)
                for joint, margin in zip(each.joints, each.by_design[row].tolist(), strict=True):
                    if margin < 0:
                        yield Failure("requirement", name, joint, margin, where)


def arm_for_batches(
    arm: Arm, mounts: Sequence[Mount | None], varied: dict[str, int], fixed_masses: Sequence[float]
) -> Arm:
    """Return the same arm in a form in which a batch can vary all that a row changes.

    A batch varies a link's `mass`. So each carrier's own inertia moves to a link that is fixed to
    it, and the carrier itself becomes a point at the motor.
    """
    description = _without_curves(arm)
    inertias = loaded_inertias(description, mounts, fixed_masses)
    links = []
    for link in description.links:
        mount = mounts[varied[link.name]] if link.name in varied else None
        if mount is None:
            links.append(link)
            continue
        own = Link(
            name=f"{link.name}/without its motor",
            parent=link.name,
            place=link.place,
            inertia=inertias.get(link.name, link.inertia),
            gravity_compensation=link.gravity_compensation,
            collision=(),
        )
        links += [replace(link, inertia=Inertia(0.0, mount.point)), own]
    return Arm(replace(description, links=tuple(links)))


def _without_curves(arm: Arm) -> Description:
    """Return an arm's description with a `max_torque` in place of each speed-torque curve."""
    changes: dict[str, object] = {}
    for name, limit in zip(arm.joint_names, arm.max_torque.tolist(), strict=True):
        changes[f"{name}.motor.speed_torque"] = None
        changes[f"{name}.max_torque"] = limit
    return with_changes(description_of(arm), changes)
