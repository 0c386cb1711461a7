import numpy as np


class Effort:
    """The integral of each joint's absolute torque."""

    unit = "N m s"

    def __init__(self, context):
        self.period = context.period

    def initial_state(self, sample):
        return 0 * sample.q

    def step(self, state, sample):
        return state + abs(sample.torque) * self.period

    def result(self, state):
        return state


def effort_of(run):
    return np.abs(run.torque[:-1]).sum(axis=0) * (run.t[1] - run.t[0])
