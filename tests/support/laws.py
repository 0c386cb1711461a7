import numpy as np

import armwright as aw


class Constant:
    def __init__(self, context, torque=0.0):
        self.torque = torque * np.ones(len(context.arm.joint_names))

    def initial_state(self, measured):
        return []

    def step(self, state, measured, reference):
        return self.torque, state


class Spring:
    def __init__(self, context, stiffness=300.0):
        self.arm, self.stiffness = context.arm, stiffness

    def initial_state(self, measured):
        return []

    def step(self, state, measured, reference):
        torque = self.stiffness * (reference.q - measured.q) - np.array([20, 3]) * measured.qd
        return torque + self.arm.gravity_torque(measured.q), state


def pid(omega=30, **options):
    return aw.Controller(aw.FeedforwardPID, {"omega": omega}, **options)


MOVE = aw.Move([0, 0.5], [1.2, 1.8], duration=1, settle=0.3)
REAL_LOOP = aw.Loop(rate=1000, delay=0.001, encoder=1e-4, velocity_filter=0.25)
