"""The margins of loops with drives, against models built by hand and against simulated runs."""

import math

import control
import numpy as np
import pytest
from support.drives import GEARED, LINK_INERTIA, WEIGHT, follow, pendulum, stay
from support.references import close

import armwright as aw
from armwright import linear

MOTOR_INERTIA = 0.3
GEAR = 20_000.0
CURRENT = math.tau * 400
NOTCH = math.tau * 55
NUDGE = aw.Move([0.0], [0.001], duration=0.04, settle=3)


def cascade(rate, velocity_gain=40, position_gain=20):
    return (
        f"motor: {{current_bandwidth: 400 Hz}}, gear: {{stiffness: {GEAR}, damping_ratio: 0.03}}, "
        f"drive: {{type: cascade, position_gain: {position_gain}, velocity_gain: {velocity_gain}, "
        f"integral_time: 50 ms, rate: {rate}, notch: {{frequency: 55 Hz, width: 0.8, depth: 0.3}}}}"
    )


def flexible_arm_by_hand(links, at_zero, period):
    """From each motor's demand to the motors' positions and then their velocities.

    `links` is their mass matrix, and `at_zero` its diagonal in the pose that sets the damping.
    """
    n = len(links)
    one = np.eye(n)
    reduced = at_zero * MOTOR_INERTIA / (at_zero + MOTOR_INERTIA)
    twist = np.hstack([one, -one])
    mobility = np.linalg.inv(np.block([[links, 0 * one], [0 * one, MOTOR_INERTIA * one]]))
    damping = twist.T @ np.diag(2 * 0.03 * np.sqrt(GEAR * reduced)) @ twist
    A = np.block(
        [
            [np.zeros((2 * n, 2 * n)), np.eye(2 * n)],
            [-mobility @ (GEAR * twist.T @ twist), -mobility @ damping],
        ]
    )
    B = np.vstack([np.zeros((2 * n, n)), mobility[:, n:]])
    C = np.eye(4 * n)[[*range(n, 2 * n), *range(3 * n, 4 * n)]]
    lag = control.ss(-CURRENT * one, CURRENT * one, one, 0 * one)
    return (control.ss(A, B, C, 0) * lag).sample(period)


def cascade_by_hand(n, period):
    """From the motors' positions and velocities to minus their demands."""
    s = control.tf("s")
    integral = (40 * (1 + 1 / (0.05 * s))).sample(period, "tustin")
    notch = (s**2 + 0.3 * 0.8 * NOTCH * s + NOTCH**2) / (s**2 + 0.8 * NOTCH * s + NOTCH**2)
    one = control.ss(notch.sample(period, "tustin", prewarp_frequency=NOTCH)) * control.ss(integral)
    return control.append(*[one] * n) * np.hstack([20 * np.eye(n), np.eye(n)])


def assert_margins_of(loop, by_hand, nyquist):
    """Compare with python-control's margins of a dense frequency response."""
    frequencies = np.geomspace(1, 0.999 * nyquist, 2500)
    gains, phases, _, _, crossovers, _ = control.stability_margins(
        control.frd(by_hand.frequency_response(frequencies).complex, frequencies), returnall=True
    )
    decibels = 20 * np.log10(gains)
    assert loop.crossovers == pytest.approx(crossovers, rel=2e-3)
    close(np.degrees(loop.phase_margins), np.abs(phases), 0.1)
    close(loop.upper_gain_margin, decibels[decibels > 0].min(), 0.02)
    close(loop.gain_margin, np.abs(decibels).min(), 0.02)
    assert loop.frequencies[-1] == pytest.approx(nyquist)


@pytest.mark.parametrize("rate", [1000, 4000])
def test_a_cascade_has_the_margins_of_a_model_built_by_hand(write, rate):
    arm = pendulum(write, f"{GEARED}, {cascade(rate)}", gravity=0)
    ((loop,),) = linear.margins(follow(arm, stay(seconds=0.02)), [0]).loops
    plant = flexible_arm_by_hand(np.array([[LINK_INERTIA]]), np.array([LINK_INERTIA]), 1 / rate)
    assert_margins_of(loop, cascade_by_hand(1, 1 / rate) * plant, math.pi * rate)


@pytest.mark.slow
def test_two_coupled_cascades_have_the_margins_of_a_model_built_by_hand(write):
    joint = f"a: 0.5, mass: 2 kg, {GEARED}, {cascade(2000)}"
    text = "version: 1\nconvention: standard\ngravity: [0, 0, 0]\njoints:\n"
    arm = aw.load_arm(write("arm.yaml", f"{text}- {{name: a, {joint}}}\n- {{name: b, {joint}}}"))
    run = follow(arm, aw.Move([0, 1], [0, 1], duration=0.02), aw.Loop(rate=500))
    (loops,) = linear.margins(run, [0]).loops
    coupling = LINK_INERTIA * (1 + math.cos(1))
    links = np.array([[LINK_INERTIA + 2 * coupling, coupling], [coupling, LINK_INERTIA]])
    at_zero = LINK_INERTIA * np.array([5, 1])
    both = cascade_by_hand(2, 1 / 2000) * flexible_arm_by_hand(links, at_zero, 1 / 2000)
    for j, loop in enumerate(loops):
        other_closed = control.feedback(both, np.diag([j, 1.0 - j]))
        assert_margins_of(loop, other_closed[j, j], math.pi * 2000)


def grows(run, joint=0):
    speed = abs(run.qd[:, joint])
    third = len(speed) // 3
    return run.has_stopped or speed[2 * third :].max() > speed[third : 2 * third].max()


@pytest.mark.slow
def test_a_gain_past_the_margin_makes_the_run_grow_and_the_study_fail(write):
    arm = pendulum(write, f"{GEARED}, {cascade(1000)}", gravity=0)
    margin = linear.margins(follow(arm, NUDGE), [0]).loops[0][0].upper_gain_margin
    study = write(
        "study.yaml",
        "version: 1\narm: pendulum.yaml\ncontroller: {type: setpoint}\n"
        "move: {from: [0], to: [0.001], duration: 0.04, settle: 0.3}\n"
        "requirements: {final_error: 0.1}",
    )
    for decibels, is_unstable in ((-0.05, False), (0.05, True)):
        gain = 40 * 10 ** ((margin + decibels) / 20)
        changed = pendulum(write, f"{GEARED}, {cascade(1000, gain)}", gravity=0)
        assert grows(follow(changed, NUDGE)) == is_unstable
        (case,) = aw.verify(study).cases
        assert case.failures == (("stability",) if is_unstable else ())
    (fault,) = case.faults
    assert fault.joint == "hinge"
    assert "the loop of the cascade of 'hinge' is unstable" in fault.reason
    assert "lower its velocity_gain" in fault.reason


def test_a_servo_has_the_margins_of_its_closed_form(write):
    """L = (K + D s) / (J s² - W), where the link is upright and W is its weight's moment."""
    arm = pendulum(write, "drive: {type: servo, stiffness: 200, damping: 8}")
    found = linear.margins(follow(arm, stay(math.pi / 2, 0.1), aw.Loop(rate=50)), [0])
    ((loop,),) = found.loops
    square = np.roots([LINK_INERTIA**2, 2 * LINK_INERTIA * WEIGHT - 8**2, WEIGHT**2 - 200**2]).max()
    assert loop.crossovers == pytest.approx([math.sqrt(square)], rel=1e-4)
    assert loop.phase_margin == pytest.approx(math.atan(8 * math.sqrt(square) / 200), rel=1e-4)
    assert loop.lower_gain_margin == pytest.approx(20 * math.log10(WEIGHT / 200), rel=1e-4)
    assert loop.upper_gain_margin == math.inf
    assert found.radius == pytest.approx(math.exp(-8 / (2 * LINK_INERTIA) / 50))
    assert found.command_loops == [[]]


def test_a_load_softens_a_stepper_by_the_cosine_of_its_lag(write):
    arm = pendulum(write, "gear_ratio: 10, drive: {type: stepper, holding_torque: 1.5}")
    found = linear.margins(follow(arm, stay(seconds=0.02)), [0])
    stiffness = 15 * 500 * math.cos(math.asin(WEIGHT / 15))
    assert found.metrics["crossover"] == pytest.approx(math.sqrt(stiffness / LINK_INERTIA), 1e-5)
    # With no damping it rings for ever, which is not unstable, and leaves no margin.
    assert found.is_stable
    close(found.metrics["phase_margin"], 0, 1e-6)


@pytest.mark.parametrize("observer", [None, pytest.param(30, marks=pytest.mark.slow)])
def test_a_current_lag_is_in_the_loop_of_a_torque_law(write, observer):
    controller = aw.Controller(aw.FeedforwardPID, {"omega": 20}, observer=observer)

    def loop_with(keys):
        run = aw.simulate(pendulum(write, keys), stay(0.3, 0.02), controller, aw.Loop(delay=0.001))
        return linear.margins(run, [0]).loops[0][0]

    ideal = loop_with(GEARED)
    fast = loop_with(f"{GEARED}, motor: {{current_bandwidth: 1e7 rad/s}}")
    close([fast.phase_margin, fast.gain_margin], [ideal.phase_margin, ideal.gain_margin], 2e-3)
    if observer is None:
        slow = loop_with(f"{GEARED}, motor: {{current_bandwidth: 200 rad/s}}")
        at = slow.frequencies[slow.frequencies < 100]
        of_ideal = np.interp(np.log(at), np.log(ideal.frequencies), np.log(abs(ideal.response)))
        close(np.log(abs(slow.response[: len(at)] * (1 + 1j * at / 200))), of_ideal, 0.01)
        lost = ideal.phase_margin - slow.phase_margin
        assert lost == pytest.approx(math.atan(slow.crossover / 200), rel=0.1)


class Correcting:
    """Adds the integral of its error to the position that it commands."""

    output = "position"

    def __init__(self, context, ki):
        self.ki = ki
        self.period = context.period

    def initial_state(self, measured):
        return 0 * measured.q

    def step(self, state, measured, reference):
        state = state + self.ki * self.period * (reference.q - measured.q)
        return reference.q + state, state


def test_a_stiff_drive_does_not_hide_a_marginal_law(write):
    arm = pendulum(write, f"{GEARED}, {cascade(1000, 100)}", gravity=0)
    loop = aw.Loop(rate=100, delay=0.1)

    def run(ki):
        return aw.simulate(arm, NUDGE, aw.Controller(Correcting, {"ki": ki}), loop)

    found = linear.margins(run(12), [0])
    ((at_the_torque,),) = found.loops
    ((at_the_command,),) = found.command_loops
    assert at_the_command.gain_margin < 2 < 6 < at_the_torque.gain_margin
    assert found.metrics["gain_margin"] == at_the_command.gain_margin
    assert found.metrics["phase_margin"] == at_the_command.phase_margin
    assert found.metrics["crossover"] == at_the_torque.crossover
    critical = 12 * 10 ** (at_the_command.upper_gain_margin / 20)
    assert not grows(run(0.95 * critical))
    assert grows(run(1.05 * critical))


class Damping:
    """Takes a share of the measured velocity off the position that it commands."""

    output = "position"

    def __init__(self, context, lead):
        self.lead = lead

    def initial_state(self, measured):
        return None

    def step(self, state, measured, reference):
        return reference.q - self.lead * measured.qd, state


def mixed_arm(write, gain=1.0):
    """A cascade at 1 kHz, one at 1.5 kHz whose gain is scaled, and a servo."""
    drives = [
        "cascade, position_gain: 10, velocity_gain: 100, integral_time: 50 ms, rate: 1000",
        f"cascade, position_gain: 10, velocity_gain: {60 * gain}, integral_time: 0.1, rate: 1500",
        "servo, stiffness: 300, damping: 5",
    ]
    text = "version: 1\nconvention: standard\ngravity: [0, 0, 0]\njoints:\n"
    for j, drive in enumerate(drives):
        text += f"- {{name: j{j}, a: 0.2, mass: 1, {GEARED}, drive: {{type: {drive}}}, "
        text += "motor: {current_bandwidth: 200 Hz}}\n"
    return aw.load_arm(write("mixed.yaml", text))


@pytest.mark.slow
def test_with_mixed_rates_and_a_slower_law_the_gain_margin_is_where_stability_ends(write):
    controller = aw.Controller(Damping, {"lead": 0.002})
    move = aw.Move([0, 1, 1], [0, 1, 1], duration=0.02)

    def margins(gain):
        run = aw.simulate(mixed_arm(write, gain), move, controller, aw.Loop(rate=250, delay=0.004))
        return linear.margins(run, [0])

    (loops,) = margins(1).loops
    assert [loop.frequencies[-1] / math.pi for loop in loops[:2]] == pytest.approx([1000, 1500])
    assert margins(10 ** ((loops[1].upper_gain_margin - 0.1) / 20)).is_stable
    assert not margins(10 ** ((loops[1].upper_gain_margin + 0.1) / 20)).is_stable


@pytest.mark.slow
def test_a_law_that_aliases_the_drives_ringing_does_not_inflate_the_gain_margin(write):
    controller = aw.Controller(Damping, {"lead": 0.004})

    def run(gain):
        arm = pendulum(write, f"{GEARED}, {cascade(1000, gain)}", gravity=0)
        return aw.simulate(arm, NUDGE, controller, aw.Loop(rate=250))

    ((loop,),) = linear.margins(run(40), [0]).loops
    assert not grows(run(40 * 10 ** ((loop.upper_gain_margin - 0.05) / 20)))
    assert grows(run(40 * 10 ** ((loop.upper_gain_margin + 0.05) / 20)))
    by_response = -20 * np.log10(abs(loop.response[1:][np.diff(loop.response.imag > 0)]))
    assert abs(by_response - loop.upper_gain_margin).min() > 0.5
