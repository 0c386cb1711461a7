"""How a set of runs is computed."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field

from armwright.cache import Cache
from armwright.mechanics import Arm
from armwright.simulation.columns import Columns
from armwright.simulation.metrics.definition import MetricDefinition
from armwright.simulation.step_size import Stepping


@dataclass(frozen=True, kw_only=True)
class RunMethod:
    """How a set of runs is computed.

    Attributes:
        arm: The arm as described.
        metrics: All the metrics that are wanted, by name.
        compiled_metrics: Those of them that the kernel computes. The others come from a trace.
        stepping: The engine, the integrator and its step.
        compiled: Whether the law is inside the kernel, and not called from Python.
        notices: Why anything is left to Python.
        obstacle: What keeps a user's law from being traced, and where, if anything does.
        parameters: The keys of the numbers that the kernel takes as inputs.
        series: The layout of a single run's record.
        outputs: The layout of a run's results.
        step_outputs: The layout of the results of one step of a job.
        kernels: The stability check's kernels, for a law whose trace no other simulator may use.
    """

    arm: Arm
    metrics: Mapping[str, MetricDefinition]
    compiled_metrics: Mapping[str, MetricDefinition]
    stepping: Stepping
    compiled: bool
    notices: tuple[str, ...]
    obstacle: str | None
    parameters: tuple[str, ...]
    series: Columns
    outputs: Columns
    step_outputs: Columns
    kernels: Cache[object] = field(compare=False)

    @functools.cached_property
    def is_native(self) -> bool:
        """Whether the kernel calls no Python."""
        return self.compiled and self.stepping.engine == "native"
