"""The metric `bounces`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import (
    Metric,
    size_of_contact_force,
    why_not_without_a_surface,
)
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Scalar


class _Losses(NamedTuple):
    """The last two are 1 or 0."""

    so_far: Scalar
    is_touching: Scalar
    may_lift_off: Scalar


class Bounces(Metric[_Losses]):
    """How often the tool's tip loses contact after it has made it.

    A step that begins in contact, moves and does not press may lift the tip off. If it ends in the
    air, its last loss of contact is no bounce.
    """

    unit = ""
    per_joint = False
    each_step = True

    @classmethod
    def why_not(cls, context: MetricContext) -> str | None:
        return why_not_without_a_surface("bounces", context)

    def initial_state(self, sample: Sample) -> _Losses:
        step = sample.job_step
        is_touching = _is_touching(sample)
        moves = np.linalg.norm(step.target - step.start) > 0
        is_free_to_leave = np.logical_and(moves, np.linalg.norm(step.press) == 0)
        return _Losses(0.0, is_touching, np.where(is_free_to_leave, is_touching, 0.0))

    def substep(self, state: _Losses, interval: Interval) -> _Losses:
        is_touching = _is_touching(interval.end)
        so_far = state.so_far + state.is_touching * (1 - is_touching)
        return _Losses(so_far, is_touching, state.may_lift_off)

    def result(self, state: _Losses) -> Scalar:
        return state.so_far - state.may_lift_off * (1 - state.is_touching)


def _is_touching(sample: Sample) -> Scalar:
    return np.where(size_of_contact_force(sample) > 0, 1.0, 0.0)
