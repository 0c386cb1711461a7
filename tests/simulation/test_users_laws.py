"""However a law is written, its run equals that of a tidy twin, or it gets a clear message."""

import array
import inspect
import itertools
import math
import queue

import numpy as np
import pytest
from support.laws import Spring
from support.references import close

import armwright as aw

MOVE = aw.Move([0, 0.5], [0.6, 1.0], duration=1, settle=0.5)
LATE = 1200  # More ticks than the comparison of traced and plain calls covers.


class Extra(Spring):
    """The spring, and some more torque on both joints."""

    def step(self, state, measured, reference):
        return super().step(state, measured, reference)[0] + self.extra(measured), state


class TidySine(Extra):
    def extra(self, measured):
        return np.sin(measured.q[0])


class MathSine(Extra):
    def extra(self, measured):
        return math.sin(measured.q[0])  # here


class FloatArray(Extra):
    def extra(self, measured):
        extra = np.zeros(2)
        extra[:] = np.sin(measured.q[0])  # here
        return extra


class TidySwitch(Extra):
    def extra(self, measured):
        return np.where(measured.t > LATE / 1000 - 1e-6, 2.0, 0.0)


class If(Extra):
    def extra(self, measured):
        if measured.t > LATE / 1000 - 1e-6:  # here
            return 2.0
        return 0.0


class InSelf(Extra):
    count = 0

    def extra(self, measured):
        self.count += 1  # here
        return 2.0 * (self.count > LATE)


class InAList(Extra):
    def __init__(self, context):
        super().__init__(context)
        self.memory = {"seen": []}

    def extra(self, measured):
        self.memory["seen"].append(measured.t)  # here
        return 2.0 * (len(self.memory["seen"]) > LATE)


class InAnArray(Extra):
    def __init__(self, context):
        super().__init__(context)
        self.count = np.zeros(1)

    def extra(self, measured):
        self.count[0] += 1  # here
        return 2.0 * (self.count[0] > LATE)


class InAnIterator(Extra):
    def __init__(self, context):
        super().__init__(context)
        self.count = itertools.count(1)

    def extra(self, measured):
        return 2.0 * (next(self.count) > LATE)  # here


calls = 0


class InAGlobal(Extra):
    def extra(self, measured):
        global calls
        calls += 1  # here
        return 2.0 * (calls > LATE)


def simulate(arm, law, **settings):
    return aw.simulate(arm, MOVE, aw.Controller(law, settings))


@pytest.mark.parametrize(
    ("law", "twin"),
    [
        *((law, TidySine) for law in (MathSine, FloatArray)),
        *((law, TidySwitch) for law in (If, InSelf, InAList, InAnArray, InAnIterator, InAGlobal)),
    ],
)
def test_a_law_that_cannot_be_traced_runs_right_and_its_line_is_named(two_link, law, twin):
    run, expected = simulate(two_link, law), simulate(two_link, twin)
    lines, first = inspect.getsourcelines(law)
    line = first + next(i for i, text in enumerate(lines) if "# here" in text)
    assert (run.compiled, expected.compiled, expected.notices) == (False, True, ())
    assert f"test_users_laws.py:{line}: " in run.notices[0]
    close(run.q, expected.q)
    assert abs(run.q - simulate(two_link, Spring).q).max() > 1e-3


def keeping(make, count):
    """A law that counts its ticks in an object of a library's."""

    def __init__(self, context):
        Extra.__init__(self, context)
        self.kept = make(self)

    return type(
        "Keeps",
        (Extra,),
        {
            "__init__": __init__,
            "extra": lambda self, _: 2.0 * (count(self.kept) > LATE),
            "__module__": __name__,
        },
    )


def extra(function):
    return type(
        "Adds", (Extra,), {"extra": lambda _, measured: function(measured), "__module__": __name__}
    )


def swallowing(measured):
    try:
        return 5.0 if measured.t == 1.2345 or measured.qd[0] == 0 else 0.0
    except TypeError:
        return 0.0


@pytest.mark.parametrize(
    "law",
    [
        extra(swallowing),
        extra(lambda m: isinstance(m.t, float) * 1.0),
        extra(lambda m: 0.1 * np.nan_to_num(m.qd / abs(m.qd))),
        extra(lambda m: 2.0 * ((m.qd == 0) + (m.q < 9))),
        extra(lambda m: np.copysign(1, 0 - m.qd)),
        keeping(lambda _: array.array("d"), lambda kept: kept.append(0) or len(kept)),
        keeping(lambda _: queue.Queue(), lambda kept: kept.put(0) or kept.qsize()),
        keeping(lambda _: np.random.default_rng(0), lambda kept: kept.uniform(0, 2 * LATE)),
        keeping(
            lambda law: law.arm, lambda arm: setattr(arm, "n", getattr(arm, "n", 0) + 1) or arm.n
        ),
    ],
    ids=range(9),
)
def test_a_trace_that_would_be_silently_wrong_is_not_used(two_link, law):
    run = simulate(two_link, law)
    assert (run.compiled, len(run.notices)) == (False, 1)
    close(run.q, aw.Simulator(two_link, MOVE, aw.Controller(law), compile_law=False).run().q)


class Elaborate:
    """Nested state, a change to its own arguments, a column, and the arm's methods."""

    def __init__(self, context, gains, mode):
        self.context, self.gains = context, gains if mode == "on" else 0 * gains

    def initial_state(self, measured):
        self.home = self.context.arm.pose(measured.q)[:3, 3]
        return {"z": [0.0, 0.0], "past": (measured.q, None)}

    def step(self, state, measured, reference):
        arm, error = self.context.arm, reference.q
        error -= measured.q
        pull = arm.jacobian(measured.q)[:3].T @ (self.home - arm.pose(measured.q)[:3, 3])
        speed = (measured.q - state["past"][0]) / self.context.period
        wanted = (self.gains * np.array([error, -speed]).T[:, :, None][..., 0]).sum(axis=1)
        torque = arm.inverse_dynamics(measured.q, speed, wanted + state["z"]) + pull
        z = state["z"] + error + 1e-3 * np.tanh(measured.torque)
        return list(torque), {"past": (measured.q, None), "z": z}


def test_an_elaborate_law_is_compiled_and_equals_its_plain_call(two_link):
    controller = aw.Controller(Elaborate, {"gains": [[400, 40], [300, 30]], "mode": "on"})
    run = aw.simulate(two_link, MOVE, controller)
    assert (run.compiled, run.fault) == (True, None)
    close(run.q, aw.Simulator(two_link, MOVE, controller, compile_law=False).run().q)


class Fussy(Spring):
    def __init__(self, context, stiffness):
        super().__init__(context, math.sqrt(stiffness) if stiffness > 0 else 0)


def test_a_law_that_looks_at_a_setting_is_compiled_unless_that_setting_varies(two_link):
    simulator = aw.Simulator(two_link, MOVE, aw.Controller(Fussy, {"stiffness": 9e4}))
    loaded = simulator.run_batch({"plant.payload": [0.0]})
    tuned = simulator.run_batch({"controller.settings.stiffness": [9e4, 4e4]})
    assert (simulator.run().compiled, loaded.compiled, tuned.compiled) == (True, True, False)
    expected = [simulate(two_link, Spring, stiffness=k).metrics["final_error"] for k in (300, 200)]
    close(loaded.metrics["final_error"], expected[:1])
    close(tuned.metrics["final_error"], expected)


def test_state_shared_by_a_class_does_not_leak_between_the_runs_of_a_batch(two_link):
    class Shared(Extra):
        seen = []  # noqa: RUF012

        def extra(self, measured):
            self.seen.append(measured.t)
            return 2.0 * (len(self.seen) > LATE)

    batch = aw.Simulator(two_link, MOVE, aw.Controller(Shared)).run_batch({"plant.payload": [0, 0]})
    close(
        batch.metrics["tracking_error"],
        [simulate(two_link, TidySwitch).metrics["tracking_error"]] * 2,
    )


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (lambda self, s, m, r: (m.q[0], s), r"torque of shape \(\)"),
        (lambda self, s, m, r: (m.q[:, None] * m.q, s), r"torque of shape \(2, 2\)"),
        (lambda self, s, m, r: m.q, "return torque, state"),
        (lambda self, s, m, r: (m.position, s), "AttributeError.*position"),
        (lambda self, s, m, r: (m.q / (1 // int(m.t < 1)), s), "ZeroDivisionError"),
        (lambda self, s, m, r: (self.arm.gravity_torque([0]), s), "Give 2 values"),
    ],
)
def test_a_broken_law_is_an_error_at_its_line(two_link, step, cause):
    with pytest.raises(aw.InputError, match=cause) as caught:
        simulate(two_link, type("Broken", (Spring,), {"step": step, "__module__": __name__}))
    assert (caught.value.file, caught.value.line) == (__file__, step.__code__.co_firstlineno)
