"""The verdict on the stability of loops with drives."""

import math

import numpy as np
import pytest
from support.drives import CASCADE, GEARED, LINK_INERTIA, SteadyVelocity, pendulum, stay

import armwright as aw
from armwright import linear
from armwright.compiler.kernel import Kernel
from armwright.linear.batch_stability import batch_stability
from armwright.linear.stability import Stability
from armwright.simulation.linearization.runs import Runs
from armwright.simulation.simulator import runs_of

SETPOINT = aw.Controller(aw.Setpoint)
SERVO = "drive: {type: servo, stiffness: 500, damping: 30}"
SLOW_LOOP = aw.Loop(rate=100, delay=0.05)


def fault_of(arm, controller=SETPOINT, loop=None, at=0.0):
    """Return why the analysis fails a run which is too short to show anything, or None."""
    run = aw.simulate(arm, stay(at, seconds=0.04), controller, loop)
    assert not run.faults
    (fault,) = Stability(Runs.of(run), np.zeros(1)).faults
    return fault


class Correcting:
    """Adds a bounded integral of its error to its command, if that error is beyond a dead band."""

    output = "position"

    def __init__(self, context, ki, dead_band=0.0):
        self.ki = ki * context.period
        self.dead_band = dead_band

    def initial_state(self, measured):
        return 0 * measured.q

    def step(self, state, measured, reference):
        error = reference.q - measured.q
        error = error - np.clip(error, -self.dead_band, self.dead_band)
        state = self.bounded(state + self.ki * error)
        return reference.q + state, state

    def bounded(self, correction):
        return np.clip(correction, -0.2, 0.2)


class CorrectingInPython(Correcting):
    def bounded(self, correction):
        return np.array([max(-0.2, min(0.2, float(each))) for each in correction])


@pytest.mark.slow
@pytest.mark.parametrize("law", [Correcting, CorrectingInPython])
def test_a_law_that_is_unstable_around_a_stable_servo_fails_though_friction_hides_it(write, law):
    """Its command of 3 rad is above max_torque, which must not be taken for clipping."""
    arm = pendulum(write, f"{SERVO}, friction: 1, max_torque: 2", gravity=0)
    assert fault_of(arm, aw.Controller(law, {"ki": 5}), SLOW_LOOP, at=3) is None
    fault = fault_of(arm, aw.Controller(law, {"ki": 20, "dead_band": 1e-3}), SLOW_LOOP, at=3)
    assert "the law's own loop around the drives is unstable" in fault.reason
    assert "loop.delay" in fault.reason


@pytest.mark.slow
def test_a_law_in_python_has_the_margins_of_its_traced_twin(write):
    arm = pendulum(write, SERVO)
    found = []
    for law in (Correcting, CorrectingInPython):
        run = aw.simulate(arm, stay(seconds=0.04), aw.Controller(law, {"ki": 5}), SLOW_LOOP)
        assert run.compiled == (law is Correcting)
        found.append(linear.margins(run, [0]).metrics)
    for name, value in found[0].items():
        assert found[1][name] == pytest.approx(value, rel=1e-3)


class Homing:
    output = "velocity"

    def __init__(self, context, gain):
        self.gain = gain

    def initial_state(self, measured):
        return None

    def step(self, state, measured, reference):
        return reference.qd + self.gain * (reference.q - measured.q), state


@pytest.mark.slow
def test_under_velocity_commands_something_must_hold_the_position(write):
    blind = aw.Controller(SteadyVelocity, {"value": 0.0})
    with_integral = pendulum(write, f"{GEARED}, drive: {{{CASCADE}}}", gravity=0)
    without = pendulum(write, f"{GEARED}, drive: {{type: cascade, velocity_gain: 120}}", gravity=0)
    assert fault_of(with_integral, blind) is None
    assert "no feedback holds the position of 'hinge'" in fault_of(without, blind).reason
    assert fault_of(without, aw.Controller(Homing, {"gain": 5}), SLOW_LOOP) is None
    # An integrator behind a delay of 55 ms, and a lag of 7 ms, is unstable from about 26 /s.
    assert fault_of(without, aw.Controller(Homing, {"gain": 30}), SLOW_LOOP) is not None


def test_a_servo_that_is_too_soft_to_stand_upright_is_named(write):
    arm = pendulum(write, "drive: {type: servo, stiffness: 9, damping: 2}")
    assert fault_of(arm, at=-math.pi / 2) is None
    fault = fault_of(arm, at=math.pi / 2)
    assert fault.joint == "hinge"
    assert "too soft for the load, so raise its stiffness" in fault.reason


@pytest.mark.parametrize("prefix", ["joints", "plant.joints"])
def test_a_batch_finds_the_rows_that_routh_finds_unstable(write, prefix):
    """J s³ / ω + J s² + D s + K is stable while D ω > K."""
    arm = pendulum(write, f"{SERVO}, motor: {{current_bandwidth: 100 rad/s}}", gravity=0)
    damping = np.array([4.9, 5.1, 10, 10])
    bandwidth = np.array([100, 100, 49, 51])
    varied = {
        f"{prefix}.hinge.drive.damping": damping,
        f"{prefix}.hinge.motor.current_bandwidth": bandwidth,
    }
    batch = aw.Simulator(arm, stay(seconds=0.02), SETPOINT).run_batch(varied)
    found = batch_stability(batch, 1)
    assert found.fails.tolist() == [True, False, True, False]
    for row, decay in enumerate(found.decay):
        poles = np.roots([LINK_INERTIA / bandwidth[row], LINK_INERTIA, damping[row], 500])
        assert decay == pytest.approx(1 - math.exp(poles.real.max() / 1000), rel=1e-6)


@pytest.mark.slow
def test_the_unstable_drive_of_two_is_named(write):
    text = "version: 1\nfrom: two-link\njoints:\n"
    for name, gain in (("shoulder", 100), ("elbow", 2000)):
        text += f"- {{name: {name}, {GEARED}, "
        text += f"drive: {{type: cascade, position_gain: 20, velocity_gain: {gain}}}}}\n"
    arm = aw.load_arm(write("arm.yaml", text))
    run = aw.simulate(arm, aw.Move([0, 1], [0, 1], duration=0.002), SETPOINT)
    (fault,) = Stability(Runs.of(run)).faults
    assert fault.joint == "elbow"


OWN = """
import numpy as np

class Drive:
    def __init__(self, context):
        self.period = context.period
        self.limit = context.max_torque

    def initial_state(self, measured):
        return measured.q

    def step(self, last_q, measured, command):
        t = measured.t
        error = command - measured.q
        qd = (measured.q - last_q) / self.period
        return np.clip(TORQUE, -self.limit, self.limit), measured.q
"""


def own_drive(write, torque):
    write("mine.py", OWN.replace("TORQUE", torque))
    return pendulum(write, "max_torque: 50, friction: 2, drive: {type: mine.py:Drive}", gravity=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("torque", "reason"),
    [
        ("500 * (error - np.clip(error, -1e-3, 1e-3)) - 20 * qd", None),
        ("np.minimum(t / 0.1, 1) * 500 * error - 20 * qd", None),
        ("5 * np.sign(error) - 40 * qd", None),
        ("500 * error + np.where(t > 0.1, 1, -20) * qd", "change its settings"),
        ("500 * error - np.where(abs(qd) < 0.01, 20, -5) * qd", "a knock"),
    ],
    ids=["dead band", "soft start", "relay", "unstable later", "unstable when knocked"],
)
def test_a_users_drive_is_differentiated_and_knocked(write, torque, reason):
    fault = fault_of(own_drive(write, torque), loop=aw.Loop(rate=250))
    if reason is None:
        assert fault is None
    else:
        assert reason in fault.reason


@pytest.mark.parametrize(
    "keys",
    [
        "drive: {type: cascade, position_gain: 30, velocity_gain: 1e6, rate: 8000}",
        "drive: {type: stepper, holding_torque: 20}, motor: {current_bandwidth: 100 Hz}",
    ],
    ids=["would overflow within a tick", "undamped behind a lag"],
)
def test_an_unstable_drive_is_named_and_has_no_margins(write, keys):
    run = aw.simulate(pendulum(write, keys), stay(seconds=0.2), SETPOINT, aw.Loop(rate=10))
    (fault,) = Stability(Runs.of(run), np.zeros(1)).faults
    assert "of 'hinge' is unstable" in fault.reason
    assert np.isnan(linear.margins(run, [0]).metrics["phase_margin"]).all()


DRIFTING = """
import numpy as np

class Drive:
    def __init__(self, context):
        self.gain = -2000 * context.period

    def initial_state(self, measured):
        return measured.torque

    def step(self, integral, measured, command):
        error = command - measured.q
        integral = integral + self.gain * (error - np.clip(error, -2e-3, 2e-3))
        return 2e4 * error - 150 * measured.qd + integral, integral
"""


def test_a_stiff_drive_is_pushed_out_of_the_dead_band_that_hides_its_wrong_integral(write):
    write("mine.py", DRIFTING)
    arm = pendulum(write, "drive: {type: mine.py:Drive}")
    run = aw.simulate(arm, stay(seconds=0.2), SETPOINT)
    (fault,) = Stability(Runs.of(run), np.zeros(1)).faults
    assert "drifts" in fault.reason


def test_the_runs_of_a_campaign_are_linearised_without_compiling_for_each(write, monkeypatch):
    arm = pendulum(write, "drive: {type: servo, stiffness: 200, damping: 5}", gravity=0)
    simulator = aw.Simulator(arm, stay(seconds=0.2), SETPOINT)
    first, second = runs_of(simulator, {"plant.joints.hinge.drive.damping": [5, 8]})
    Stability(Runs.of(first))
    monkeypatch.setattr(Kernel, "__init__", lambda *_: pytest.fail("It compiled again."))
    radius = Stability(Runs.of(second)).radius
    assert radius == pytest.approx(np.exp(-8 / (2 * 0.5) * 1e-3), abs=1e-9)
