"""The metric `bounces`."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.simulation.metrics.context import MetricContext
from armwright.simulation.metrics.metric import (
    Metric,
    why_not_without_a_surface,
)
from armwright.simulation.sample import Interval, Sample
from armwright.type_aliases import Array, Scalar


class _Losses(NamedTuple):
    """All but the counts are 1 or 0.

    Attributes:
        so_far: How often the tip has lost all contact.
        touches: How often it has come to touch each surface.
        is_touching: Whether it touches each now.
        may_lift_off: Whether the step may take it off on purpose.
    """

    so_far: Scalar
    touches: Array
    is_touching: Array
    may_lift_off: Scalar


class Bounces(Metric[_Losses]):
    """How often the tool's tip loses contact after it has made it.

    A step that begins in contact, moves and does not press may lift the tip off. If it ends in the
    air, its last loss of contact is no bounce. A tip that rests on one surface may still bounce on
    another.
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
        return _Losses(
            0.0, is_touching, is_touching, np.where(is_free_to_leave, np.max(is_touching), 0.0)
        )

    def substep(self, state: _Losses, interval: Interval) -> _Losses:
        is_touching = _is_touching(interval.end)
        return state._replace(
            so_far=state.so_far + np.max(state.is_touching) * (1 - np.max(is_touching)),
            touches=state.touches + is_touching * (1 - state.is_touching),
            is_touching=is_touching,
        )

    def result(self, state: _Losses) -> Scalar:
        of_all_contact = state.so_far - state.may_lift_off * (1 - np.max(state.is_touching))
        return np.maximum(of_all_contact, np.max(state.touches) - 1)


def _is_touching(sample: Sample) -> Array:
    return np.where(sample.surface_forces > 0, 1.0, 0.0)
