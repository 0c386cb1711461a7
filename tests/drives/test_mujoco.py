"""Drives and gears against MuJoCo: its own actuators, and as the engine of a study."""

import pytest
from numpy.testing import assert_allclose
from support.drives import CASCADE, GEARED, follow, pendulum, stay
from support.mjcf_servos import arm_and_model, stepped_by_mujoco

import armwright as aw

ENDS = {
    "koch_low_cost": ([0, 0, 0, 0, -0.5], [0.8, 0.6, -0.6, 0.7, -1.3]),
    "xarm7": ([0, -0.247, 0, 0.909, 0, 1.156, 0], [0.8, 0.3, -0.5, 1.5, 0.7, 0.5, -0.8]),
    "iiwa14": ([0, 0, 0, -1.57, 0, 1.57, 0], [0.8, 0.6, -0.5, -0.9, 0.7, 0.8, -0.8]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ENDS)
def test_setpoint_follows_mujoco_stepping_a_files_own_actuators(real, write, name):
    arm, model = arm_and_model(real, write, name)
    loop = aw.Loop(rate=1 / model.opt.timestep)
    model.opt.timestep = 5e-5  # Its methods are of the first order.
    model.opt.noslip_iterations = 20  # Without these, a joint that friction holds creeps.
    for duration in (0.7, 0.25):
        move = aw.Move(*ENDS[name], duration=duration, settle=0.5)
        run = follow(arm, move, loop, aw.Plant(friction_model="stick-slip"))
        assert abs(run.q - stepped_by_mujoco(model, move, run.t)).max() < 1e-3
        assert abs(run.q - move.at(run.t).q).max() > 5e-3
    assert run.metrics["saturation_time"].any() == (name == "xarm7")


MIXED = """
version: 1
from: two-link
joints:
  - name: shoulder
    armature: 0.1
    friction: 0.5
    stribeck: {extra: 0.6, speed: 0.3}
    drive: {type: servo, stiffness: 600, damping: 25}
  - name: elbow
    armature: 0.1
    friction: 0.2
    stribeck: {extra: 0.4, speed: 0.3}
    gear: {stiffness: 1500, damping_ratio: 0.2, encoder_side: link, backlash: 0.01}
    drive: {type: servo, stiffness: 150, damping: 8}
"""
UNLIKE_THE_MODEL = {
    "payload": {"mass": 0.4, "com": [0.05, 0.02, 0.0], "inertia": [0.01, 0.01, 0.015]},
    "friction_scale": [2.0, 0.5],
    "mass_scale": [0.8, 1.3],
    "joints": {"shoulder": {"armature": 0.3}, "elbow": {"gear": {"stiffness": 900.0}}},
}
OVER_THE_TOP = aw.Move([0.6, 0.4], [1.2, 0.9], duration=0.3, settle=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("friction_model", "integrator", "tolerance"),
    [("smooth", "rk4", 5e-5), ("stick-slip", "auto", 3e-4)],
)
def test_the_engines_agree_on_a_partly_flexible_arm(write, friction_model, integrator, tolerance):
    arm = aw.load_arm(write("arm.yaml", MIXED))
    plant = aw.Plant(friction_model=friction_model, **UNLIKE_THE_MODEL)
    native = follow(arm, OVER_THE_TOP, plant=plant)
    second = follow(
        arm, OVER_THE_TOP, plant=plant, engine="mujoco", integrator=integrator, step=5e-5
    )
    assert not native.has_stopped
    assert_allclose(second.q, native.q, rtol=0, atol=tolerance)


@pytest.mark.parametrize("losses", ["gear: {efficiency: 80 %}", "load_friction: 10 %"])
def test_mujoco_refuses_the_losses_that_it_lacks(write, losses):
    arm = pendulum(write, f"{GEARED}, drive: {{{CASCADE}}}, {losses}")
    with pytest.raises(aw.InputError, match=r"MuJoCo engine can't solve for.*Use native"):
        follow(arm, stay(), engine="mujoco")
