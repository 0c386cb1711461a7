"""The metric `force_error`."""

from __future__ import annotations

import numpy as np

from armwright.motion import Job
from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import Metric, larger
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Scalar


class ForceError(Metric[Scalar]):
    """Largest gap between the contact force and `press` while a step settles.

    It is taken along the direction of `press`, so friction is no error. It is zero in a step that
    does not press. A step with no `settle` is judged at its end.
    """

    unit = "N"
    per_joint = False
    each_step = True

    @classmethod
    def why_not(cls, context: MetricContext) -> str | None:
        job = context.move
        if isinstance(job, Job) and any(step.press is not None for step in job.steps):
            return None
        return "force_error needs a job with a step that has `press`"

    def initial_state(self, sample: Sample) -> Scalar:
        return 0.0

    def substep(self, state: Scalar, interval: Interval) -> Scalar:
        step = interval.end.job_step
        return np.where(step.elapsed >= step.duration, larger(state, _gap(interval.end)), state)

    def finish(self, state: Scalar, sample: Sample) -> Scalar:
        return larger(state, _gap(sample))


def _gap(sample: Sample) -> Scalar:
    press = sample.job_step.press
    size = np.linalg.norm(press)
    direction = press / np.where(size > 0, size, 1.0)
    return abs(size + direction @ sample.contact_force)
