"""What people put around a control law. Each wrapper takes any law, and `opaque` hides one."""

import numpy as np

import armwright as aw


class OwnPID:
    """It differences the position itself, and ignores the measured velocity."""

    def __init__(self, context, omega):
        self.arm, self.period, self.omega = context.arm, context.period, omega
        self.inertia = np.diag(self.arm.mass_matrix(context.move.start))

    def initial_state(self, measured):
        return {"error": 0 * measured.q, "integral": 0 * measured.q}

    def step(self, state, measured, reference):
        error = reference.q - measured.q
        slope = (error - state["error"]) / self.period
        integral = state["integral"] + self.period * error
        wanted = 2 * self.omega * slope + self.omega**2 * (error + 0.1 * self.omega * integral)
        torque = self.inertia * wanted + self.arm.gravity_torque(measured.q)
        return torque, {"error": error, "integral": integral}


LAWS = {
    "pd": aw.PD,
    "computed-torque": aw.ComputedTorque,
    "feedforward-pid": aw.FeedforwardPID,
    "own-pid": OwnPID,
}


class Plain:
    inner = None

    def __init__(self, context, omega):
        self.arm, self.period, self.move = context.arm, context.period, context.move
        self.law = self.inner(context, omega=omega)

    def initial_state(self, measured):
        return self.law.initial_state(measured), self.memory(measured)

    def step(self, state, measured, reference):
        torque, inner = self.law.step(state[0], self.before(measured, reference), reference)
        hold = self.arm.gravity_torque(reference.q)
        feedback, memory = self.after(torque - hold, state[1], measured, reference)
        return hold + feedback, (inner, memory)

    def memory(self, measured):
        return []

    def before(self, measured, reference):
        return measured

    def after(self, feedback, memory, measured, reference):
        return feedback, memory


class Rounded(Plain):
    def after(self, feedback, memory, measured, reference):
        return np.round(feedback, 3), memory


class Truncated(Plain):
    def after(self, feedback, memory, measured, reference):
        return feedback - feedback % 0.0005, memory


class Counted(Plain):
    def before(self, measured, reference):
        return measured._replace(q=measured.q // 2e-7 * 2e-7, qd=np.ceil(measured.qd * 1e4) / 1e4)


class WrappedAndRounded(Rounded):
    def before(self, measured, reference):
        error = (measured.q - reference.q + np.pi) % (2 * np.pi) - np.pi
        return measured._replace(q=reference.q + error)


class DeadError(Plain):
    def before(self, measured, reference):
        error = measured.q - reference.q
        return measured._replace(q=measured.q - np.clip(error, -1e-5, 1e-5))


class DeadTorque(Plain):
    def after(self, feedback, memory, measured, reference):
        return np.sign(feedback) * np.maximum(abs(feedback) - 0.002, 0), memory


class Gated(Plain):
    """No feedback at all while a joint is near its reference."""

    def after(self, feedback, memory, measured, reference):
        return np.where(abs(measured.q - reference.q) > 2e-6, feedback, 0.0), memory


class SoftStart(Plain):
    def memory(self, measured):
        return 0.3

    def after(self, feedback, share, measured, reference):
        return share * feedback, np.minimum(share + 2 * self.period, 1.0)


class StiffOnceThere(Plain):
    def after(self, feedback, memory, measured, reference):
        return np.where(measured.t > self.move.duration + 0.05, 1.0, 0.4) * feedback, memory


class StiffWhenFar(Plain):
    def after(self, feedback, memory, measured, reference):
        return np.where(abs(feedback) > 0.002, 1.0, 0.4) * feedback, memory


class Filtered(Plain):
    def memory(self, measured):
        return 0 * measured.q

    def after(self, feedback, last, measured, reference):
        smooth = last + 0.7 * (feedback - last)
        return smooth, smooth


class EveryOtherTick(Plain):
    def memory(self, measured):
        return 0.0, 0 * measured.q

    def after(self, feedback, memory, measured, reference):
        count, held = memory
        held = np.where(count % 2 == 0, feedback, held)
        return held, (count + 1, held)


WRAPPERS = (
    *(Plain, Rounded, Truncated, Counted, WrappedAndRounded, DeadError, DeadTorque, Gated),
    *(SoftStart, StiffOnceThere, StiffWhenFar, Filtered, EveryOtherTick),
)


def wrapped(wrapper, law):
    return type(wrapper.__name__, (wrapper,), {"inner": law})


def opaque(law):
    """The same law with its memory kept to itself, so that it can't be traced."""

    class Opaque:
        def __init__(self, context, omega):
            self.law = law(context, omega)

        def initial_state(self, measured):
            self.state = self.law.initial_state(measured)

        def step(self, state, measured, reference):
            torque, self.state = self.law.step(self.state, measured, reference)
            return np.array([float(x) for x in torque]), state

    return Opaque
