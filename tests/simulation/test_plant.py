"""Stick-slip, flexible joints, noise and mass error: in closed form, and on both engines."""

import numpy as np
import pytest
from support.laws import MOVE, Constant, pid
from support.references import close
from support.trees import random_mjcf

import armwright as aw

WHEEL = "version: 1\nconvention: standard\njoints: [{mass: 1, inertia: [2, 2, 2], friction: 1}]"
STICKY = aw.Plant(friction_model="stick-slip")


def pushed(arm, torque, plant, seconds=1.0, **options):
    controller = aw.Controller(Constant, {"torque": torque})
    return aw.simulate(arm, aw.Move(0, 0, seconds), controller, plant=plant, **options)


@pytest.mark.parametrize("integrator", ["auto", "semi-implicit"])
def test_stick_slip_holds_below_its_level_and_slides_above(write, integrator):
    arm = aw.load_arm(write("arm.yaml", WHEEL))
    for torque in (0.5, -0.999):
        assert not pushed(arm, torque, STICKY, integrator=integrator).q.any()
    close(pushed(arm, -1.5, STICKY, integrator=integrator).qd[-1], -0.25)
    assert pushed(arm, 0.5, aw.Plant()).q[-1] > 5e-3


def test_stick_slip_on_mujoco(write):
    arm = aw.load_arm(write("arm.yaml", WHEEL))
    close(pushed(arm, 0.5, STICKY, 0.3, engine="mujoco").q, 0)
    close(pushed(arm, 1.5, STICKY, 0.3, engine="mujoco").qd[-1], 0.075, 1e-6)


def test_a_spring_with_dry_friction_loses_the_same_each_swing_and_then_sticks(write):
    arm = aw.load_arm(write("arm.yaml", WHEEL))
    controller = aw.Controller(aw.PD, {"kp": 200, "kd": 0, "compensate": "none"})
    move = aw.Move(0.0375, 0, settle=2, profile="step")
    run = aw.simulate(arm, move, controller, aw.Loop(rate=100_000), STICKY)
    close([run.q.min(), run.q[-1, 0]], [-0.0275, -0.0025], 2e-5)
    assert not run.qd[140_000:].any()


def test_a_coupled_arm_slips_and_sticks_as_in_a_fine_run_and_in_mujoco(two_link):
    move, free = aw.Move([-0.9, 0.9], [0, 0], 2), aw.Controller(Constant)
    ours = aw.simulate(two_link, move, free, plant=STICKY)
    fine = aw.simulate(two_link, move, free, plant=STICKY, integrator="semi-implicit", step=2e-6)
    theirs = aw.simulate(two_link, move, free, plant=STICKY, engine="mujoco", step=1e-4)
    close(ours.q, fine.q, 3e-4)
    close(ours.q, theirs.q, 1e-2)


@pytest.mark.parametrize("engine", ["native", "mujoco"])
@pytest.mark.parametrize("hertz", [7, 60])
def test_a_flexible_joint_rings_at_its_frequency_and_dies_away_at_its_ratio(write, engine, hertz):
    arm, omega = aw.load_arm(write("arm.yaml", WHEEL)), 2 * np.pi * hertz
    plant = aw.Plant(friction_scale=0, armature=0.5, flexibility=aw.Flexibility(omega, 0.03))
    run = pushed(arm, 1.0, plant, 5 / hertz, engine=engine)
    t, ringing = run.t, omega * np.sqrt(1 - 0.03**2)
    decay = np.exp(-0.03 * omega * t) * (
        np.cos(ringing * t) + 0.03 * omega / ringing * np.sin(ringing * t)
    )
    twist = 0.8 / (0.4 * omega**2)  # The link's share of the torque, over the spring.
    close((run.measured - run.q)[:, 0] / twist, 1 - decay, 1e-4)


@pytest.mark.parametrize("side", ["motor", "link"])
def test_the_springs_start_loaded_and_sag_is_predicted_through_them(two_link, side):
    plant = aw.Plant(0.2, 0, armature=[0.2, 0.05], flexibility=aw.Flexibility(200, 0.3, side))
    holding = aw.Controller(
        Constant, {"torque": two_link.with_payload(0.2).gravity_torque([0.3, 0.4])}
    )
    close(
        aw.simulate(two_link, aw.Move([0.3, 0.4], [0.3, 0.4], 0.2), holding, plant=plant).q[-1],
        [0.3, 0.4],
    )
    run = aw.simulate(
        two_link,
        aw.Move([0, 0], [0.3, 0.4], 1, 3),
        aw.Controller(aw.PD, {"omega": 12}),
        plant=plant,
    )
    close(run.metrics["predicted_sag"], run.reference[-1] - run.q[-1], 1e-7)


def test_noise_is_white_normal_and_repeats_by_its_seed(two_link):
    def noise(seed):
        loop = aw.Loop(noise=[1e-4, 3e-4], noise_seed=seed)
        run = aw.simulate(two_link, aw.Move(0, 0, 20), pid(), loop)
        return (run.measured - run.q) / [1e-4, 3e-4]

    first, second = noise(1), noise(2)
    np.testing.assert_array_equal(first, noise(1))
    close(np.cov(np.hstack([first[1:], first[:-1], second[1:]]).T), np.eye(6), 0.03)
    close([first.mean(), np.mean(first**4) / 3, np.mean(abs(first) > 2)], [0, 1, 0.0455], 0.03)


def test_mass_error_scales_the_links_alone(two_link):
    run = aw.simulate(two_link, aw.Move(0, 0, 1), pid(), plant=aw.Plant(0.5, mass_scale=1.2))
    close(
        run.metrics["required_torque"],
        9.81 * (1.2 * np.array([1.7, 0.3]) + 0.5 * np.array([0.7, 0.3])),
    )


@pytest.mark.parametrize(
    "plant",
    [
        aw.Plant(0.4, 1.2, 1.1),
        aw.Plant(0.4, 1.2, 1.1, armature=0.1, flexibility=aw.Flexibility(250, 0.2)),
    ],
)
@pytest.mark.parametrize("name", ["two-link", "tree.xml"])
def test_both_engines_give_the_same_run(write, name, plant):
    arm = aw.load_arm(write(name, random_mjcf(1, 4)) if "." in name else name)
    arguments = (
        arm,
        aw.Move(0.1, 0.4, 0.3),
        aw.Controller(aw.ComputedTorque, {"omega": 8}),
        aw.Loop(delay=0.001),
        plant,
    )
    ours, theirs = (
        aw.simulate(*arguments, integrator="rk4", step=2.5e-4, engine=e)
        for e in ("native", "mujoco")
    )
    assert (theirs.engine, ours.fault) == ("mujoco", None)
    close(ours.q, theirs.q)


def test_linked_joints_and_stiff_friction_on_mujoco_by_default():
    arm = aw.load_arm("rover")
    arguments = (arm, aw.Move(arm.poses["home"], arm.poses["home"] + 0.01, 0.4), pid(20))
    close(aw.simulate(*arguments).q, aw.simulate(*arguments, engine="mujoco").q, 1e-6)


def test_a_run_that_diverges_on_mujoco_says_so():
    arm = aw.load_arm("two-link-flat")
    assert (
        aw.simulate(arm, MOVE, pid(3000), aw.Loop(delay=0.002), engine="mujoco").fault.kind
        == "stability"
    )


def test_sag_with_cycles_is_that_of_the_worse_end(two_link):
    move = aw.Move([0, 0.5], [1.2, 1.8], 1, settle=4, cycles=1)
    controller = aw.Controller(aw.PD, {"omega": 15, "compensate": "none"})
    run = aw.simulate(two_link, move, controller, plant=aw.Plant(friction_scale=0))
    close(abs(run.metrics["predicted_sag"]), run.metrics["final_error"], 1e-4)
