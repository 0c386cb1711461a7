"""Drives, motors and gears against results that can be worked out by hand."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.drives import (
    CASCADE,
    GEARED,
    LINK_INERTIA,
    WEIGHT,
    Ramp,
    Steady,
    SteadyPosition,
    SteadyVelocity,
    follow,
    pendulum,
    stay,
)

import armwright as aw
from armwright.simulation.simulator import runs_of

FAR = aw.Move([0.0], [50.0], duration=1.0, settle=1.0)
"""For laws that ignore the reference. The arm may go this far without counting as a runaway."""


def run_law(arm, law, move=FAR, loop=None, plant=None, **settings):
    return aw.simulate(arm, move, aw.Controller(law, settings), loop, plant)


def test_a_servo_sags_until_its_stiffness_carries_the_load(write):
    run = follow(pendulum(write, "drive: {type: servo, stiffness: 60, damping: 8}"), stay(0.3, 4))
    sagged = run.q[-1, 0]
    assert_allclose(60 * (0.3 - sagged), WEIGHT * math.cos(sagged), rtol=1e-8)
    assert_allclose(run.torque[-1, 0], WEIGHT * math.cos(sagged), rtol=1e-8)
    assert (run.command == 0.3).all()


def test_a_dead_band_adds_to_the_sag(write):
    drive = "drive: {type: servo, stiffness: 600, damping: 30, dead_band: 10 mrad}"
    sagged = follow(pendulum(write, drive), stay()).q[-1, 0]
    assert_allclose(600 * (-sagged - 0.01), WEIGHT * math.cos(sagged), rtol=1e-8)


def test_a_servo_rests_at_the_edge_of_a_count(write):
    """The load needs 16.4 mrad of error, which lies between one count and two."""
    drive = "drive: {type: servo, stiffness: 600, damping: 30, encoder: 10 mrad}"
    run = follow(pendulum(write, drive), stay())
    assert_allclose(run.q[-1, 0], -0.015, atol=2e-5)
    assert_allclose(run.measured / 0.01, np.rint(run.measured / 0.01), atol=1e-12)


def test_the_sts3215_turns_at_its_speed_with_no_load(write):
    arm = pendulum(write, "actuator: sts3215", gravity=0)
    run = run_law(arm, SteadyPosition, aw.Move([0.0], [100.0], 12.0), value=100.0)
    assert run.qd[-1, 0] == pytest.approx(5.26, abs=0.005)


def test_a_dc_motor_is_limited_by_its_current_and_then_by_its_voltage(write):
    motor = "motor: {torque_constant: 0.05, resistance: 2, voltage: 24, max_current: 4}"
    arm = pendulum(write, f"{GEARED}, {motor}", gravity=0)
    run = run_law(arm, Steady, value=1000.0)
    by_voltage = 100 * 0.05 * (24 - 0.05 * 100 * run.qd[:-1, 0]) / 2
    assert_allclose(run.torque[:-1, 0], np.minimum(20, by_voltage), rtol=1e-12, atol=1e-12)
    assert_allclose(run.qd[-1, 0], 24 / 0.05 / 100, rtol=1e-8)


def test_a_dc_motor_that_is_reversed_at_speed_brakes_with_more_than_its_stall_torque(write):
    motor = "motor: {torque_constant: 0.05, resistance: 2, voltage: 24}"
    arm = pendulum(write, f"{GEARED}, {motor}", gravity=0)
    law = aw.Controller(aw.PD, {"kp": 1e4, "kd": 0.0, "compensate": "none"})
    run = aw.simulate(arm, aw.Move([0.0], [3.0], settle=0.8, profile="step"), law)
    row = np.argmin(run.torque[:-1, 0])
    assert run.torque[row, 0] < -1.5 * arm.max_torque[0]
    assert_allclose(run.torque[row, 0], 100 * 0.05 * (-24 - 5 * run.qd[row, 0]) / 2, rtol=1e-12)


def test_a_motor_follows_its_curve_and_stops_driving_at_the_end(write):
    curve = "[[0, 0.2], [100, 0.2], [400, 0.05]]"
    arm = pendulum(write, f"{GEARED}, motor: {{speed_torque: {curve}}}", gravity=0)
    run = run_law(arm, Steady, value=1000.0)
    speed = 100 * run.qd[:-1, 0]
    expected = 100 * np.interp(speed, [0, 100, 400], [0.2, 0.2, 0.05], right=0)
    assert_allclose(run.torque[:-1, 0], expected, atol=1e-12)
    assert_allclose(speed[-1], 400, rtol=2e-3)
    assert run.metrics["saturation_time"] == pytest.approx(2.0)


def test_the_current_lags_by_its_bandwidth(write):
    arm = pendulum(write, "motor: {current_bandwidth: 20 rad/s}", gravity=0)
    run = run_law(arm, Steady, value=1.0)
    expected = (run.t - (1 - np.exp(-20 * run.t)) / 20) / LINK_INERTIA
    assert_allclose(run.qd[:, 0], expected, atol=1e-12)


@pytest.mark.parametrize("rate", [1000, 125])
@pytest.mark.parametrize(("feedforward", "lag"), [("0", 0.6 / 30), ("100 %", 0.0)])
def test_a_cascade_lags_by_speed_over_position_gain(write, rate, feedforward, lag):
    drive = f"drive: {{{CASCADE}, feedforward: {feedforward}}}"
    arm = pendulum(write, f"{GEARED}, damping: 2, friction: 1, {drive}", gravity=0)
    run = run_law(arm, Ramp, loop=aw.Loop(rate=rate), speed=0.6)
    assert_allclose(0.6 * run.t[-1] - run.q[-1, 0], lag, atol=1e-9)


def test_the_delay_is_before_the_drive_and_not_in_its_loop(write):
    """With 50 ms inside its loop, this cascade would be far from stable."""
    arm = pendulum(write, f"{GEARED}, drive: {{{CASCADE}}}", gravity=0)
    run = run_law(arm, Ramp, loop=aw.Loop(delay=0.05), speed=0.6)
    assert_allclose(0.6 * run.t[-1] - run.q[-1, 0], 0.6 * 0.05, atol=1e-9)


def test_a_cascade_takes_velocities(write):
    arm = pendulum(write, f"{GEARED}, damping: 2, drive: {{{CASCADE}}}", gravity=0)
    run = run_law(arm, SteadyVelocity, value=0.7)
    assert_allclose([run.qd[-1, 0], run.torque[-1, 0]], [0.7, 1.4], rtol=1e-9)


def test_a_cascade_does_not_wind_up(write):
    """Limited to 5 N m, it needs 0.32 s to reach the speed. A free integral would double it."""
    arm = pendulum(write, f"{GEARED}, max_torque: 5, drive: {{{CASCADE}}}", gravity=0)
    run = run_law(arm, SteadyVelocity, value=2.0)
    assert 2.0 < run.qd.max() < 2.02
    assert run.metrics["saturation_time"] == pytest.approx(0.8 * 2 / 5, rel=0.03)


@pytest.mark.parametrize("side", ["motor", "link"])
def test_a_gear_is_off_by_its_twist_and_half_its_backlash(write, side):
    gear = f"gear: {{stiffness: 16000, backlash: 4 mrad, encoder_side: {side}}}"
    run = follow(pendulum(write, f"{GEARED}, {gear}, drive: {{{CASCADE}}}"), stay())
    off = WEIGHT * math.cos(run.q[-1, 0]) / 16000 + 0.002 if side == "motor" else 0.0
    assert_allclose(run.q[:, 0], -off, atol=1e-9)  # From the first tick on.
    assert_allclose(run.measured[:, 0], 0, atol=1e-9)


def test_backlash_needs_no_stiffness(write):
    keys = f"{GEARED}, gear: {{backlash: 10 mrad}}, drive: {{{CASCADE}}}"
    twist = WEIGHT / (LINK_INERTIA * (math.tau * 100) ** 2)
    assert_allclose(follow(pendulum(write, keys), stay()).q[-1, 0], -0.005 - twist, rtol=1e-6)


def test_a_link_and_its_motor_ring_on_the_gear(write):
    arm = pendulum(write, f"{GEARED}, gear: {{stiffness: 4000, damping_ratio: 0}}", gravity=0)
    run = run_law(arm, Steady, value=1.0)
    frequency = math.sqrt(4000 * (1 / LINK_INERTIA + 1 / 0.3))
    twist = (1 - np.cos(frequency * run.t)) / (0.3 * frequency**2)
    assert_allclose(run.measured[:, 0] - run.q[:, 0], twist, atol=1e-3 * twist.max())


def test_the_damping_ratio_is_that_of_the_ringing(write):
    arm = pendulum(write, f"{GEARED}, gear: {{stiffness: 4000, damping_ratio: 0.1}}", gravity=0)
    run = run_law(arm, Steady, value=1.0)
    twist = run.measured[:, 0] - run.q[:, 0]
    overshoot = math.exp(-math.pi * 0.1 / math.sqrt(1 - 0.1**2))
    assert_allclose(twist.max() / twist[-1] - 1, overshoot, rtol=5e-3)


@pytest.mark.parametrize(
    ("keys", "raising", "lowering"),
    [
        ("gear: {efficiency: 75 %}", 1 / 0.75, 2 - 1 / 0.75),
        ("gear: {efficiency: 75 %, back_efficiency: 50 %, stiffness: 2e4}", 1 / 0.75, 0.5),
        ("gear: {efficiency: 40 %}", 1 / 0.4, 0.0),
        ("load_friction: 10 %", 1.1, 0.9),
    ],
)
def test_raising_and_lowering_a_load_slowly(write, keys, raising, lowering):
    arm = pendulum(write, f"{GEARED}, {keys}, drive: {{{CASCADE}}}")
    simulator = aw.Simulator(arm, FAR, aw.Controller(SteadyVelocity, {"value": 0.1}))
    for speed, factor in ((0.1, raising), (-0.1, lowering)):
        (run,) = runs_of(simulator, {"controller.settings.value": [speed]})
        load = WEIGHT * math.cos(run.q[-1, 0])
        assert_allclose(run.torque[-1, 0] / load, factor, atol=1e-3)


@pytest.mark.parametrize("keys", [GEARED, "damping: 0.1"])
def test_a_self_locking_gear_holds_with_no_power(write, keys):
    locked = pendulum(write, f"{keys}, gear: {{efficiency: 45 %}}")
    assert (run_law(locked, Steady, value=0.0).q == 0).all()
    free = pendulum(write, f"{keys}, gear: {{efficiency: 55 %}}", name="free.yaml")
    assert run_law(free, Steady, value=0.0).q.min() < -1


def test_losses_weigh_on_the_link_and_not_on_the_rotor(write):
    """The motor's torque is J a + L a / efficiency."""
    arm = pendulum(write, f"{GEARED}, gear: {{efficiency: 50 %}}", gravity=0)
    run = run_law(arm, Steady, value=1.0)
    assert_allclose(run.qd[-1, 0], 2.0 / (0.3 + LINK_INERTIA / 0.5), rtol=1e-6)


def test_the_required_torque_has_the_losses(write):
    arm = pendulum(write, f"{GEARED}, gear: {{efficiency: 80 %}}", gravity=0)
    move = aw.Move([0.0], [2.0], duration=3.0, profile="trapezoid")
    run = aw.simulate(arm, move, aw.Controller(aw.PD, {"omega": 20.0}))
    assert_allclose(run.metrics["required_torque"], 0.3 + LINK_INERTIA / 0.8, rtol=1e-9)


@pytest.mark.parametrize("model", ["smooth", "stick-slip"])
def test_stribeck_friction_fades_with_speed(write, model):
    keys = f"{GEARED}, friction: 1, stribeck: {{extra: 2, speed: 0.2}}, drive: {{{CASCADE}}}"
    arm = pendulum(write, keys, gravity=0)
    run = run_law(arm, SteadyVelocity, plant=aw.Plant(friction_model=model), value=0.15)
    assert_allclose(run.torque[-1, 0], 1 + 2 * math.exp(-((0.15 / 0.2) ** 2)), rtol=1e-7)


def test_stribeck_friction_adds_to_what_breaks_a_joint_away(write):
    arm = pendulum(write, "friction: 1, stribeck: {extra: 2, speed: 0.2}", gravity=0)
    plant = aw.Plant(friction_model="stick-slip")
    simulator = aw.Simulator(arm, FAR, aw.Controller(Steady, {"value": 1.0}), plant=plant)
    batch = simulator.run_batch({"controller.settings.value": [2.99, 3.01]})
    assert batch.metrics["peak_velocity"][0] == 0
    assert batch.metrics["peak_velocity"][1] > 1


def stepper(write, holding, ratio=1, keys=""):
    drive = f"drive: {{type: stepper, holding_torque: {holding}{keys}}}"
    return pendulum(write, f"gear_ratio: {ratio}, rotor_inertia: 1e-5, damping: 1, {drive}")


@pytest.mark.parametrize(("holding", "ratio"), [(20.0, 1), (10.0, 1), (2.0, 10)])
def test_a_stepper_lags_by_the_arcsine_of_its_load(write, holding, ratio):
    run = follow(stepper(write, holding, ratio), stay())
    shaft_torque = WEIGHT * math.cos(run.q[-1, 0]) / ratio
    assert run.fault is None
    assert_allclose(-ratio * run.q[-1, 0], math.asin(shaft_torque / holding) / 50, rtol=1e-6)


def test_a_stepper_loses_steps_above_its_holding_torque(write):
    simulator = aw.Simulator(stepper(write, 10.0), stay(), aw.Controller(aw.Setpoint))
    batch = simulator.run_batch({"plant.payload": [0.02, 0.06]})  # 9.91 and 10.1 N m.
    assert batch.has_lost_steps.tolist() == batch.faulted.tolist() == [False, True]
    assert not batch.fault_kinds.any()
    assert (batch.fault(1).kind, batch.fault(1).joint) == ("lost_steps", "hinge")
    assert np.isnan(batch.metrics["final_error"][1])


def test_a_stepper_loses_steps_where_its_curve_has_fallen(write):
    motor = "motor: {speed_torque: [[0, 3], [10, 3], [30, 0.5]]}"
    drive = "drive: {type: stepper, holding_torque: 3}"
    arm = pendulum(write, f"gear_ratio: 10, rotor_inertia: 1e-5, damping: 1, {motor}, {drive}")
    simulator = aw.Simulator(arm, aw.Move([-1.0], [1.0], 4.0), aw.Controller(aw.Setpoint))
    batch = simulator.run_batch({"move.duration": [4.0, 1.3]})  # Up to 9.4 and 29 rad/s.
    assert batch.has_lost_steps.tolist() == [False, True]


def test_a_stepper_stops_on_a_microstep(write):
    drive = "drive: {type: stepper, holding_torque: 20, microsteps: 4}"
    arm = pendulum(write, f"damping: 20, {drive}", gravity=0)
    run = follow(arm, aw.Move([0.0], [0.1], 1.0, 1.0))
    assert_allclose(run.q[-1, 0], 13 * math.tau / 800, rtol=1e-7)


def test_the_rms_torque_and_the_power_of_a_trapezoid(write):
    arm = pendulum(write, "damping: 0", gravity=0)
    move = aw.Move([0.0], [2.0], duration=3.0, profile="trapezoid")
    run = aw.simulate(arm, move, aw.Controller(aw.ComputedTorque, {"omega": 0.1}))
    acceleration = 1.0
    top_speed = 1.0
    peak = LINK_INERTIA * acceleration
    assert_allclose(run.metrics["rms_torque"], peak * math.sqrt(2 / 3), rtol=1e-3)
    assert_allclose(run.metrics["peak_power"], peak * top_speed, rtol=1e-3)
    assert "speed_torque_reserve" not in run.metrics


def test_the_reserves_are_least_at_the_end_of_the_acceleration(write):
    """There the motor turns at 100 rad/s, where it has 0.015 N m, and 0.008 are needed."""
    arm = pendulum(write, f"{GEARED}, motor: {{speed_torque: [[0, 0.03], [200, 0]]}}", gravity=0)
    move = aw.Move([0.0], [2.0], duration=3.0, profile="trapezoid")
    run = aw.simulate(arm, move, aw.Controller(aw.ComputedTorque, {"omega": 0.1}))
    assert_allclose(run.metrics["speed_torque_reserve"], 1 - 0.008 / 0.015, rtol=3e-3)
    assert_allclose(run.metrics["torque_reserve"], 1 - 0.008 / 0.015, rtol=3e-3)


@pytest.mark.parametrize(
    "motor",
    [
        "speed_torque: [[0, 2], [100 rad/s, 2]]",
        "torque_constant: 0.1, resistance: 0.1, voltage: 10",
    ],
)
def test_a_motor_that_its_load_drives_past_its_top_speed_has_no_reserve(write, motor):
    """The top speed is 1 rad/s at the joint, and the weight comes down at 1.25 rad/s."""
    arm = pendulum(write, f"{GEARED}, motor: {{{motor}}}, drive: {{{CASCADE}}}")
    run = follow(arm, aw.Move([0.75], [-0.75], duration=2.25))
    assert_allclose(run.metrics["torque_reserve"], -0.25, atol=1e-3)
    assert run.metrics["speed_torque_reserve"] < -0.24
    assert run.metrics["saturation_time"] > 0.6
