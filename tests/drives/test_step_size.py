"""The default step against converged runs, and the steps that are refused."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.drives import CASCADE, GEARED, follow, pendulum

import armwright as aw
from armwright.simulation.batch_stepping import common_stepping
from armwright.simulation.results import setup_of

ELBOW_CASCADE = "type: cascade, position_gain: 30, velocity_gain: 30, integral_time: 25 ms"
SMALL = "gear_ratio: 50, rotor_inertia: 3e-5, max_torque: 90"
STEPPER = "gear_ratio: 20, rotor_inertia: 3e-5, drive: {type: stepper, holding_torque: 2"

JOINTS = {
    "backlash": (
        f"{GEARED}, gear: {{stiffness: 16000, backlash: 10 arcmin}}, drive: {{{CASCADE}}}",
        f"{SMALL}, gear: {{backlash: 5 arcmin}}, drive: {{{ELBOW_CASCADE}}}",
    ),
    "self-locking": (
        f"{GEARED}, max_torque: 190, gear: {{efficiency: 40 %}}, drive: {{{CASCADE}}}",
        f"{SMALL}, gear: {{efficiency: 35 %}}, drive: {{{ELBOW_CASCADE}}}",
    ),
    "self-locking servos": (
        f"{GEARED}, max_torque: 190, gear: {{efficiency: 40 %}}, "
        "drive: {type: servo, stiffness: 2000, damping: 70}",
        f"{SMALL}, gear: {{efficiency: 35 %}}, drive: {{type: servo, stiffness: 300, damping: 9}}",
    ),
    "steppers": (f"{STEPPER}}}", f"{STEPPER}, microsteps: 16}}, max_torque: 90"),
}
MOVE = aw.Move([2.0, 1.75], [0.0, 0.5], duration=1.5, settle=0.5)


def two_link_with(write, shoulder, elbow):
    text = f"""
version: 1
from: two-link
joints:
  - {{name: shoulder, {shoulder}}}
  - {{name: elbow, {elbow}}}
"""
    return aw.load_arm(write("arm.yaml", text))


@pytest.mark.parametrize("name", JOINTS)
def test_the_default_step_is_within_2_percent_of_a_converged_run(write, name):
    arm = two_link_with(write, *JOINTS[name])
    run = follow(arm, MOVE)
    converged = follow(arm, MOVE, step=run.step / 8)
    assert run.fault is None
    for metric, value in converged.metrics.items():
        assert np.isfinite(value).all()
        assert_allclose(run.metrics[metric], value, rtol=0.02, atol=1e-12, err_msg=metric)


def test_a_very_short_step_solves_the_losses_as_well_as_a_long_one(write):
    """The arm stops short of its target, where friction holds it."""
    arm = two_link_with(write, *JOINTS["self-locking"])
    coarse, fine = (follow(arm, MOVE, step=step).q[-1] - MOVE.target for step in (6.25e-5, 4e-6))
    assert_allclose(fine, coarse, rtol=2e-3, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "effect"),
    [("backlash", "backlash"), ("self-locking", "a gear that sticks"), ("steppers", "a stepper")],
)
@pytest.mark.parametrize("integrator", ["auto", "implicit"])
def test_a_step_that_is_too_long_is_refused_with_one_that_works(write, name, effect, integrator):
    arm = two_link_with(write, *JOINTS[name])
    controller = aw.Controller(aw.Setpoint)
    with pytest.raises(aw.InputError, match=f"1 ms is too long for {effect}") as refusal:
        aw.Simulator(arm, MOVE, controller, step=1e-3, integrator=integrator)
    milliseconds = float(refusal.value.fix.split()[1])
    aw.Simulator(arm, MOVE, controller, step=milliseconds / 1000, integrator=integrator)


def test_a_step_must_not_span_two_samples_of_a_drive(write):
    arm = pendulum(write, f"{GEARED}, drive: {{{CASCADE}, rate: 4 kHz}}")
    move = aw.Move([0.0], [0.5], 0.5)
    assert follow(arm, move).step == pytest.approx(0.25e-3)
    with pytest.raises(aw.InputError, match=r"does not divide the 0\.25 ms between the drives'"):
        follow(arm, move, step=0.2e-3)


@pytest.mark.parametrize("integrator", ["rk4", "semi-implicit"])
def test_only_the_implicit_integrator_takes_losses(write, integrator):
    arm = pendulum(write, f"{GEARED}, gear: {{efficiency: 80 %}}, drive: {{{CASCADE}}}")
    with pytest.raises(aw.InputError, match="can't solve for a gear's efficiency"):
        follow(arm, aw.Move([0.0], [0.5], 0.5), integrator=integrator)


def test_a_servo_that_is_too_stiff_for_rk4_is_solved_implicitly(write):
    """Its damping has a time constant of 25 µs, and it saturates on the way."""
    arm = pendulum(write, "max_torque: 12, drive: {type: servo, stiffness: 2e5, damping: 2e4}")
    move = aw.Move([0.0], [0.5], 0.6, 1.0)
    run = follow(arm, move)
    assert run.integrator == "implicit"
    assert run.metrics["saturation_time"] > 0.2
    assert_allclose(run.q, follow(arm, move, step=1e-5, integrator="rk4").q, atol=5e-5)
    with pytest.raises(aw.InputError, match="rk4 is unstable"):
        follow(arm, move, step=2.5e-4, integrator="rk4")


def test_a_batch_gets_the_step_and_the_integrator_of_its_hardest_run(write):
    arm = pendulum(write, f"{GEARED}, gear: {{stiffness: 2000}}, drive: {{{CASCADE}}}")
    simulator = aw.Simulator(arm, aw.Move([0.0], [0.5], 0.5), aw.Controller(aw.Setpoint))
    batch = simulator.run_batch(
        {
            "plant.joints.hinge.gear.stiffness": [2000, 2e5],
            "plant.joints.hinge.gear.efficiency": [0.8, 1.0],
        }
    )
    assert batch.integrator == "implicit"
    assert batch.step <= 0.1 / np.sqrt(2e5 * (1 / 0.5 + 1 / 0.3))


def test_a_batch_is_as_careful_as_its_run_with_opposite_ends_of_two_ranges(write):
    """Much damping on a small rotor is too stiff for RK4."""
    servo = "drive: {type: servo, stiffness: 200, damping: 10}"
    arm = pendulum(write, f"gear_ratio: 1, rotor_inertia: 1e-3, {servo}")
    setup = setup_of(follow(arm, aw.Move([0.0], [0.1], 0.1)))
    vary = {"joints.hinge.gear_ratio": [1, 300], "joints.hinge.drive.damping": [1e5, 10]}
    assert common_stepping(setup, vary, "auto", None, "native").integrator == "implicit"


def test_a_batch_gets_the_step_of_the_hard_teeth_of_its_heaviest_link(write):
    arm = pendulum(write, f"{GEARED}, gear: {{backlash: 5 arcmin}}, drive: {{{CASCADE}}}")
    setup = setup_of(follow(arm, aw.Move([0.0], [0.1], 0.1)))
    step = common_stepping(setup, {"joints.hinge.mass": [0.2, 60]}, "auto", None, "native").step
    assert step <= 0.04 / (math.tau * 100 * math.sqrt(1 + 60 * 0.5**2 / 0.3))


def test_the_metrics_have_the_ripple_of_a_servos_targets(write):
    """At a steady speed the torque is a sawtooth, which jumps by stiffness × speed × tick."""
    arm = pendulum(write, "drive: {type: servo, stiffness: 2e4, damping: 200}", gravity=0)
    move = aw.Move([0.0], [4.0], 3.0, profile="trapezoid")
    run = follow(arm, move)
    speed = run.metrics["peak_velocity"]
    jump = 2e4 * speed * 1e-3
    mean_square = jump**2 / 12 * (1 / 3 + 2 / 9) + (0.5 * 2.0) ** 2 * 2 / 3
    assert_allclose(run.metrics["rms_torque"], np.sqrt(mean_square), rtol=0.02)
    assert_allclose(run.metrics["peak_power"], (jump / 2 + 0.5 * 2.0) * speed, rtol=0.05)
    in_one_step = follow(arm, move, step=1e-3)
    assert_allclose(in_one_step.metrics["rms_torque"], np.sqrt(mean_square), rtol=0.1)


def test_coupled_self_locking_gears_need_no_rotor_inertia(write):
    """With the elbow nearly straight, each joint's acceleration loads the other heavily."""
    gear = "gear: {efficiency: 35 %}"
    arm = two_link_with(
        write,
        f"max_torque: 100, {gear}, drive: {{type: servo, stiffness: 20000, damping: 200}}",
        f"max_torque: 30, {gear}, drive: {{type: servo, stiffness: 3000, damping: 20}}",
    )
    run = follow(arm, aw.Move([1.0, -1.0], [-0.5, 1.5], 1.0, 0.3), aw.Loop(rate=250))
    assert (run.metrics["final_error"] < 0.005).all()


def test_a_servo_that_does_not_ring_still_needs_a_short_step(write):
    """It is critically damped at 300 rad/s, and so reaches each target early in the tick."""
    arm = pendulum(write, "drive: {type: servo, stiffness: 45000, damping: 300}", gravity=0)
    move = aw.Move([0.0], [0.5], 0.5)
    loop = aw.Loop(rate=50)
    run = follow(arm, move, loop)
    converged = follow(arm, move, loop, step=run.step / 8)
    for metric in ("peak_velocity", "rms_torque", "peak_power"):
        assert_allclose(run.metrics[metric], converged.metrics[metric], rtol=0.02, err_msg=metric)
    with pytest.raises(aw.InputError, match="20 ms is too long for the servos' response"):
        follow(arm, move, loop, step=0.02)
