"""The verdict on one step of a case."""

from __future__ import annotations

from dataclasses import dataclass, field

from armwright.simulation import Fault, StepResult
from armwright.verification.requirements import Check


@dataclass(frozen=True, eq=False, kw_only=True)
class StepVerdict(StepResult):
    """One step of a case, with what a `StepResult` has. `CaseResult.steps` holds these.

    Attributes:
        checks: A check for each requirement that holds within the step, on each joint. Those on
            the whole job, such as `cycle_time` at the top of a study, are not among them.
        faults: The case's faults that happened during the step, and the step's own first collision
            with an obstacle, even if that is not the run's first.

    Example:
        >>> import armwright as aw
        >>> from armwright.verification import write_example
        >>> (study,) = write_example("pick-and-place")
        >>> (step,) = aw.verify(study).cases[0].steps
        >>> step.name, step.end, step.passed
        ('move', 1.3, True)
    """

    checks: tuple[Check, ...] = field(repr=False)
    faults: tuple[Fault, ...]

    @property
    def passed(self) -> bool:
        """Whether the step has no fault, and meets each of its requirements."""
        return not self.faults and all(check.passed for check in self.checks)
