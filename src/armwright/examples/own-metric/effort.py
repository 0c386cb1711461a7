"""A metric is a class with a unit and these methods. Use NumPy, and keep its memory in `state`."""

import numpy as np

from armwright.simulation import MetricContext, Sample


class Effort:
    """The integral of each joint's absolute torque."""

    unit = "N m s"  # Its requirement is an upper bound, unless `at_least = True`.

    def __init__(self, context: MetricContext) -> None:
        self.period = context.period

    def initial_state(self, sample: Sample) -> np.ndarray:
        return 0 * sample.q

    def step(self, state: np.ndarray, sample: Sample) -> np.ndarray:
        return state + abs(sample.torque) * self.period

    def result(self, state: np.ndarray) -> np.ndarray:
        return state
