"""What a campaign found."""

from __future__ import annotations

import dataclasses
import json
import math
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from armwright.type_aliases import Array, Json
from armwright.verification.campaign.outcome import Outcome
from armwright.verification.campaign.parameter_effects import Parameter
from armwright.verification.campaign.space import Space
from armwright.verification.case_result import CaseResult
from armwright.verification.coverage import CoverageGap
from armwright.verification.requirements import Check


@dataclass(frozen=True, eq=False)
class WorstCase:
    """A campaign's worst run for one requirement, or one of its runs with a kind of fault.

    Attributes:
        set: The values that replay the run alone, as in `aw.verify(study, worst.set)`.
        check: The requirement on its worst joint. A run that stands for a fault has None.
        result: The run, judged with every check.

    Example:
        >>> import armwright as aw
        >>> from armwright.verification import write_example
        >>> (study,) = write_example("pick-and-place")
        >>> changes = {"cases": None, "vary": "{plant.payload: [0 kg, 0.5 kg]}"}
        >>> worst = aw.verify(study, changes).campaign.worst["tracking_error"]
        >>> worst.set["plant.payload"], worst.check.passed
        ('0.5 kg', False)
        >>> aw.verify(study, worst.set).cases[0].failures
        ('tracking_error',)
    """

    set: dict[str, Json]
    check: Check | None
    result: CaseResult = field(repr=False)

    @classmethod
    def of(cls, name: str, settings: dict[str, Json], result: CaseResult) -> WorstCase:
        """Make the worst case from a judged run.

        Args:
            name: The requirement, or the kind of fault.
            settings: The `--set` values that replay the run.
            result: The run, judged.

        Returns:
            The run, with the check of that name that has the least margin, if it has one.
        """
        checks = [check for check in result.checks if check.requirement == name]
        return cls(settings, min(checks, key=margin_for_ranking, default=None), result)

    @property
    def options(self) -> str:
        """The values of `set`, as they are typed in a shell."""
        return shell_options(self.set)


def margin_for_ranking(check: Check) -> float:
    """Return a check's margin. One that has no value ranks below all others."""
    return -math.inf if math.isnan(check.margin) else check.margin


def shell_options(values: Mapping[str, Json]) -> str:
    """Return `--set` options as they are typed in a shell. A value that is text is YAML already."""
    options = []
    for key, value in values.items():
        text = value if isinstance(value, str) else json.dumps(value)
        options.append(f"--set {shlex.quote(f'{key}={text}')}")
    return " ".join(options)


class CampaignDetails(NamedTuple):
    """What the reports and the tuner need of a campaign, beyond what a user is given."""

    space: Space
    plotted_points: Array
    """Some of the runs, to plot: the first samples, then the corners and the worst runs."""
    plotted_outcome: Outcome
    """How those runs came out."""
    worst_points: Array
    """The point of each item of `Campaign.worst`."""
    gaps: tuple[CoverageGap, ...]
    """The items of `Campaign.not_checked`."""


@dataclass(frozen=True, eq=False)
class Campaign:
    """The results of running a study across the ranges and lists under its `vary`.

    Attributes:
        runs: How many runs count: the samples, the corners and the worst cases that the search
            ended on.
        failed: How many of those fail.
        samples: How many runs were spread evenly over the ranges.
        corners: How many runs had each range at one of its ends.
        searched: How many more runs the search for the worst cases made.
        seed: The seed of the samples.
        failing_share: The fraction of the evenly spread runs that fail, from 0 to 1.
        failures: How many of the runs fail each requirement, or have each kind of fault.
        worst: The worst run for each requirement and each kind of fault, the most serious first.
        parameters: The effects of each thing that was varied, the one that matters most first.
        stability_checked: How many of the runs were checked for stability and collisions.
        not_checked: What was waived or could not be checked.

    Example:
        >>> import armwright as aw
        >>> from armwright.verification import write_example
        >>> (study,) = write_example("pick-and-place")
        >>> changes = {"cases": None, "vary": "{plant.payload: [0 kg, 0.5 kg]}"}
        >>> campaign = aw.verify(study, changes).campaign
        >>> campaign.runs, campaign.failed, campaign.failures
        (2, 1, {'tracking_error': 1})
    """

    runs: int
    failed: int
    samples: int
    corners: int
    searched: int
    seed: int
    failing_share: float
    failures: dict[str, int]
    worst: dict[str, WorstCase] = field(repr=False)
    parameters: tuple[Parameter, ...] = field(repr=False)
    stability_checked: int = field(kw_only=True)
    not_checked: tuple[str, ...] = field(kw_only=True)
    _details: CampaignDetails = field(repr=False)

    @property
    def passed(self) -> bool:
        """Whether no run failed."""
        return not self.failed

    def to_dict(self) -> dict[str, Json]:
        """Return the campaign's part of what `armwright verify --json` prints.

        Returns:
            The attributes and `passed`, as plain data in SI.
        """
        return {
            "passed": self.passed,
            "runs": self.runs,
            "failed": self.failed,
            "samples": self.samples,
            "corners": self.corners,
            "searched": self.searched,
            "seed": self.seed,
            "failing_share": self.failing_share,
            "failures": self.failures,
            "stability_checked": self.stability_checked,
            "not_checked": self.not_checked,
            "worst": {name: _worst_to_dict(worst) for name, worst in self.worst.items()},
            "parameters": [dataclasses.asdict(parameter) for parameter in self.parameters],
        }


def details_of(campaign: Campaign) -> CampaignDetails:
    """Return the runs behind a campaign's figures."""
    return campaign._details  # noqa: SLF001


def _worst_to_dict(worst: WorstCase) -> dict[str, Json]:
    check = dataclasses.asdict(worst.check) if worst.check else {"passed": False}
    faults = [dataclasses.asdict(fault) for fault in worst.result.faults]
    return {**check, "faults": faults, "set": worst.set}
