"""Parts together: against equations written out for SciPy, in batches, and where they clash."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from support.drives import CASCADE, GEARED, Steady, SteadyVelocity, follow, pendulum

import armwright as aw

MOVE = aw.Move([0.0], [0.8], duration=0.8, settle=0.2)
SERVO = "drive: {type: servo, stiffness: 900, damping: 40}"
CURVE = "motor: {speed_torque: [[0, 0.3], [100, 0.3], [300, 0.1]], current_bandwidth: 300 Hz}"

DRIVES = {
    "torque": f"{GEARED}, {CURVE}, gear: {{efficiency: 80 %}}",
    "servo": f"{GEARED}, {CURVE}, {SERVO}, gear: {{backlash: 2 mrad}}",
    "cascade": f"{GEARED}, {CURVE}, gear: {{efficiency: 45 %, stiffness: 9000}}, "
    f"drive: {{{CASCADE}, rate: 2 kHz, notch: {{frequency: 200 Hz}}}}",
    "stepper": "gear_ratio: 20, rotor_inertia: 3e-5, damping: 2, "
    "drive: {type: stepper, holding_torque: 2, microsteps: 16}",
}


def test_a_flexible_joint_beside_a_rigid_one_with_losses_follows_its_equations(write, two_link):
    """The shoulder has a spring, backlash and a lag. Both gears lose a share of their loads."""
    text = """
version: 1
from: two-link
joints:
  - name: shoulder
    armature: 0.3
    motor: {current_bandwidth: 100 rad/s}
    gear: {stiffness: 3000, damping_ratio: 0, backlash: 4 mrad, efficiency: 80 %}
  - {name: elbow, armature: 0.05, gear: {efficiency: 70 %, back_efficiency: 60 %}}
"""
    start = np.array([0.2, 0.4])
    torques = np.array([25.0, 1.0])
    law = aw.Controller(Steady, {"value": torques})
    run = aw.simulate(aw.load_arm(write("arm.yaml", text)), aw.Move(start, start, 0.3), law)

    def loss(load, speed, efficiency, back_efficiency):
        share = 1 / efficiency - 1 if load * speed > 0 else 1 - back_efficiency
        return share * abs(load) * np.tanh(speed / 0.01)

    def slope(_, state):
        q, motor, qd, motor_speed, torque = state[:2], state[2], state[3:5], state[5], state[6]
        twist = motor - q[0]
        spring = 3000 * (twist - np.clip(twist, -0.002, 0.002))
        friction = two_link.friction_torque([motor_speed, qd[1]])
        mass = two_link.mass_matrix(q)
        bias = two_link.inverse_dynamics(q, qd, [0, 0], friction=False)

        def accelerations(of_elbow):
            return np.array([(spring - bias[0] - mass[0, 1] * of_elbow) / mass[0, 0], of_elbow])

        def unbalanced(of_elbow):
            load = mass[1] @ accelerations(of_elbow) + bias[1]
            return 0.05 * of_elbow + load + loss(load, qd[1], 0.7, 0.6) + friction[1] - torques[1]

        of_motor = (torque - spring - loss(spring, motor_speed, 0.8, 0.75) - friction[0]) / 0.3
        qdd = accelerations(brentq(unbalanced, -1e3, 1e3, xtol=1e-12))
        return [*qd, motor_speed, *qdd, of_motor, 100 * (torques[0] - torque)]

    holding = two_link.gravity_torque(start)[0]
    first = [*start, start[0] + holding / 3000 + 0.002, 0, 0, 0, holding]
    exact = solve_ivp(slope, (0, run.t[-1]), first, "LSODA", run.t, rtol=1e-8, atol=1e-10).y.T
    assert np.ptp(run.q, axis=0).min() > 0.05
    assert_allclose(run.q, exact[:, :2], atol=5e-6)
    assert_allclose(run.trace.motor_qd[:, 0], exact[:, 5], atol=5e-4)


@pytest.mark.parametrize("name", DRIVES)
def test_a_batch_gives_what_single_runs_give(write, name):
    arm = pendulum(write, DRIVES[name])
    law = aw.Controller(aw.PD, {"omega": 20.0}) if name == "torque" else aw.Controller(aw.Setpoint)
    payloads = [0.0, 0.1, 0.2, 0.3, 0.4]
    batch = aw.Simulator(arm, MOVE, law).run_batch({"plant.payload": payloads}, lanes=4)
    alone = aw.simulate(arm, MOVE, law, plant=aw.Plant(payload=0.3))
    assert batch.compiled
    assert alone.fault is None
    for metric, values in batch.metrics.items():
        assert_array_equal(values[3], alone.metrics[metric], err_msg=metric)


def test_the_metrics_see_what_a_drive_does_between_the_ticks(write):
    """At 50 Hz, the ticks miss the peak with which a fast drive meets a change of speed."""
    arm = pendulum(write, f"{GEARED}, drive: {{{CASCADE}, feedforward: 0}}", gravity=0)
    run = follow(arm, aw.Move([0.0], [0.8], 0.3, 0.2, "trapezoid"), aw.Loop(rate=50))
    impulse = 2 * 0.8 * run.qd.max()
    assert run.metrics["rms_torque"] * 0.5 > impulse
    assert run.metrics["peak_torque"] >= abs(run.demand).max()
    assert abs(run.metrics["rms_torque"] / np.sqrt(np.mean(run.torque[:-1] ** 2)) - 1) > 0.05


def test_a_trace_gives_the_metrics_of_its_run(write):
    motor = "motor: {speed_torque: [[0, 0.2], [250, 0.1]]}"
    arm = pendulum(write, f"{GEARED}, {motor}, drive: {{{CASCADE}}}")
    simulator = aw.Simulator(arm, MOVE, aw.Controller(aw.Setpoint), step=1e-3)
    run = simulator.run()
    for metric, value in simulator.measure(run.trace).items():
        assert_allclose(value, run.metrics[metric], rtol=1e-9, atol=1e-12, err_msg=metric)


def test_a_command_that_is_not_finite_ends_the_run(write):
    arm = pendulum(write, f"{GEARED}, drive: {{{CASCADE}}}")
    law = aw.Controller(SteadyVelocity, {"value": np.nan})
    run = aw.simulate(arm, MOVE, law, aw.Loop(delay=0.005))
    assert str(run.fault) == "the law's command for 'hinge' is not finite at 0 s"


SETPOINT = aw.Controller(aw.Setpoint)


@pytest.mark.parametrize(
    ("keys", "law", "options", "problem"),
    [
        ("damping: 1", SETPOINT, {}, "commands position, and 'hinge' has no drive that takes it"),
        (SERVO, aw.Controller(aw.PD, {"omega": 9.0}), {}, "the servo of 'hinge' takes position"),
        (
            SERVO,
            aw.Controller(SteadyVelocity, {"value": 1}),
            {},
            "commands velocity, and the servo",
        ),
        (SERVO, aw.Controller(aw.Setpoint, observer=30.0), {}, "an observer adds a torque"),
        ("drive: {type: cascade, velocity_gain: 9}", SETPOINT, {}, "has no position_gain"),
        (f"drive: {{{CASCADE}, rate: 2.5 kHz}}", SETPOINT, {}, "not a whole multiple"),
        (f"drive: {{{CASCADE}, notch: {{frequency: 600 Hz}}}}", SETPOINT, {}, "samples at 1000 Hz"),
        (f"{SERVO}, gear: {{backlash: 1 mrad}}", SETPOINT, {}, "and its motor no inertia"),
        (
            f"{GEARED}, {SERVO}, gear: {{stiffness: 1e4}}",
            SETPOINT,
            {"plant": aw.Plant(flexibility=aw.Flexibility(200.0))},
            "would be a second spring in 'hinge'",
        ),
    ],
)
def test_what_cannot_work_together_is_refused(write, keys, law, options, problem):
    with pytest.raises(aw.InputError, match=problem):
        aw.Simulator(pendulum(write, keys), MOVE, law, **options)
