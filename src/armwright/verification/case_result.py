"""The verdict on one case."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, field

from armwright.linear import Margins
from armwright.motion.job_reference import EDGE
from armwright.simulation import Fault, Run
from armwright.simulation.results import output_of
from armwright.type_aliases import Array
from armwright.verification.case import Case
from armwright.verification.coverage import CoverageGap
from armwright.verification.detection import why_no_detection_time
from armwright.verification.requirements import MARGIN_METRICS, Check
from armwright.verification.step_verdict import StepVerdict


@dataclass(frozen=True, eq=False)
class CaseResult:
    """One case of a study, simulated and judged. `StudyResult.cases` holds these.

    Attributes:
        name: The case's name in the study.
        checks: A check for each requirement on each joint. In a job, it is the worst step's.
        faults: What went wrong, whatever the requirements say. Any fault fails the case.
        expect_failure: The requirements and the kinds of fault that the study expects to fail.
        run: The simulation, with its time series.
        margins: The loop's stability margins along the move, or None if no linear model fits it.
        waived: The faults that occurred, and that the study accepts. They are not among `faults`.

    Example:
        >>> import armwright as aw
        >>> from armwright.verification import write_example
        >>> (study,) = write_example("pick-and-place")
        >>> case = aw.verify(study).cases[1]
        >>> case.name, case.failures, case.as_expected
        ('part, law not told', ('tracking_error',), True)
    """

    name: str
    checks: tuple[Check, ...] = field(repr=False)
    faults: tuple[Fault, ...]
    expect_failure: tuple[str, ...]
    run: Run = field(repr=False)
    margins: Margins | None = field(repr=False)
    _case: Case = field(repr=False)
    waived: tuple[Fault, ...] = field(default=(), kw_only=True)
    _gaps: tuple[CoverageGap, ...] = field(default=(), kw_only=True, repr=False)
    _checks_by_step: tuple[tuple[Check, ...], ...] = field(default=(), kw_only=True, repr=False)

    @property
    def steps(self) -> tuple[StepVerdict, ...]:
        """Each step of the job with its own metrics and checks. A move is one step."""
        steps = self.run.steps
        faults: list[list[Fault]] = [[] for _ in steps]
        for fault in dict.fromkeys([*self.faults, *self._faults_of_every_step()]):
            named = [i for i, step in enumerate(steps) if fault.step in (None, step.name)]
            begun = [i for i in named if steps[i].start <= fault.time + EDGE]
            faults[max(begun, default=named[0])].append(fault)
        checks = self._checks_by_step or [()] * len(steps)
        return tuple(
            StepVerdict(**vars(step), checks=own_checks, faults=tuple(own_faults))
            for step, own_checks, own_faults in zip(steps, checks, faults, strict=True)
        )

    def _faults_of_every_step(self) -> list[Fault]:
        """`faults` has only the first collision or fault of contact, but each step has its own."""
        output = output_of(self.run)
        found = [] if output.contact is None else output.contact.faults_of_steps()
        if "collision" in self.failures:
            found += filter(None, [output.own_collision(), *output.obstacle_collisions()])
        return [fault for fault in found if fault.kind in self.failures]

    @property
    def metrics(self) -> dict[str, Array]:
        """The run's metrics and the loop's margins by name, in SI. Most have a value a joint."""
        return self.run.metrics | (self.margins.metrics if self.margins else {})

    @property
    def stiffest_surface(self) -> float:
        """The stiffness in N/m up to which the linear loop is stable on the surfaces it touches.

        It is infinite if no limit is found, and 0 if the softest surface is too stiff. It is NaN if
        the tip touches nothing, or if there are no `margins`. It is computed when first asked for.
        """
        return self.margins.stiffest_surface if self.margins else math.nan

    @functools.cached_property
    def why_no_detection_time(self) -> str | None:
        """Why `detection_time` has no value in the run or in a step that requires it, or None."""
        name = "detection_time"
        if name not in self.run.metrics or self._case.metrics[name].is_custom:
            return None
        values = [check.value for check in self.checks if check.requirement == name]
        has_none = math.isnan(self.run.metrics[name]) or any(map(math.isnan, values))
        return why_no_detection_time(self.run) if has_none else None

    @property
    def not_checked(self) -> tuple[str, ...]:
        """What was waived or could not be checked. Each item is a check, a colon and the reason."""
        return tuple(str(gap) for gap in self._gaps)

    @property
    def failures(self) -> tuple[str, ...]:
        """The kinds of fault that occurred, and the requirements that failed."""
        names = [fault.kind for fault in self.faults]
        names += [check.requirement for check in self.checks if not check.passed]
        return tuple(dict.fromkeys(names))

    @property
    def passed(self) -> bool:
        """Whether the case has no fault and meets every requirement, whatever was expected."""
        return not self.failures

    @property
    def surprises(self) -> tuple[str, ...]:
        """What failed and should not have, and what passed and should not have.

        An expected fault excuses the checks which it leaves without a value, and an expected
        instability excuses the overspeed and the collisions that its oscillation causes.
        """
        failures = self.failures
        differing = set(failures) ^ set(self.expect_failure)
        without_value = {check.requirement for check in self.checks if math.isnan(check.value)}
        if "stability" in failures and "stability" in self.expect_failure:
            differing -= without_value & set(MARGIN_METRICS)
            differing -= {"speed", "collision"} - set(self.expect_failure)
        if self.run.has_stopped and self.faults[0].kind in self.expect_failure:
            metrics = self._case.metrics
            differing -= {name for name in without_value if metrics[name].needs_run}
        in_order = dict.fromkeys(failures + self.expect_failure)
        return tuple(name for name in in_order if name in differing)

    @property
    def as_expected(self) -> bool:
        """Whether exactly what `expect_failure` lists has failed."""
        return not self.surprises


def case_of(result: CaseResult) -> Case:
    """Return the case that produced a result."""
    return result._case  # noqa: SLF001


def gaps_of(result: CaseResult) -> tuple[CoverageGap, ...]:
    """Return the items of `not_checked`, each with its check apart from its reason."""
    return result._gaps  # noqa: SLF001
