"""The supervisor among obstacles, judged by MuJoCo's distances on the simulated arm itself."""

import os
from dataclasses import replace

import numpy as np
import pytest
from support.rover_among_obstacles import STARTS, bench, distances, drive_at_random, example
from support.teleop import BARE, FOUR_JOINTS, PerfectDriver, path_of, rover, told, travel

from armwright.runtime import (
    Bench,
    ClearEStop,
    Jog,
    JointGoal,
    PoseGoal,
    Supervisor,
    Twist,
    load_config,
)
from armwright.runtime.diagnostics import WARN, Diagnostics
from armwright.runtime.signals import obstacle_in_the_way

SEEDS = int(os.environ.get("ARMWRIGHT_OBSTACLE_SEEDS", "3"))
TICKS = int(os.environ.get("ARMWRIGHT_OBSTACLE_TICKS", "1200"))
GROUND, BODY, MAST = range(3)
LOW = np.radians([0, 25, -60, 0, -55, 0, 0])  # The fingers point down, 51 mm above the ground.


def random_drives(engine, supervisor=None):
    """Return the least distance from each obstacle, and the obstacles that held the arm back."""
    least = []
    in_the_way = set()
    for seed in range(SEEDS):
        start = STARTS[seed % len(STARTS)]
        path, statuses = drive_at_random(bench(start, engine, supervisor), seed, TICKS)
        least.append(distances(path).min(axis=0))
        accelerations = np.array([status.setpoint.qdd for status in statuses])
        assert (abs(accelerations) <= example()[0].limits.acceleration + 1e-9).all()
        in_the_way |= {obstacle_in_the_way(status).rpartition(" ")[2] for status in statuses}
    return np.min(least, axis=0), in_the_way


@pytest.mark.parametrize("engine", ["sim", "mujoco"])
def test_random_driving_never_touches_the_ground_or_the_body(engine):
    least, in_the_way = random_drives(engine)
    assert least.min() > 0.005
    assert in_the_way >= {"ground", "body"} and (least[[GROUND, BODY]] < 0.011).all()


def test_the_same_driving_hits_both_without_the_guard():
    least, _ = random_drives("sim", supervisor=rover()[1])
    assert (least[[GROUND, BODY]] < -0.01).all()


@pytest.mark.parametrize(
    "command", [Jog({"shoulder": -1}), Twist([0, 0, -0.2]), Twist([0, 0, 0.2], frame="tool")]
)
def test_the_arm_stops_at_its_clearance_and_says_why(command):
    made = bench(example()[0].arm.poses["ground"])
    gaps = distances(path_of(made, 1.2, command))[:, GROUND]
    assert gaps.min() > 0.0099 and gaps[-1] < 0.011
    assert made.status.limits in {(f"obstacle: {x}_finger with ground",) for x in ("left", "right")}
    diagnostic, _ = Diagnostics(made.config).due(made.status)
    assert diagnostic.level == WARN and "finger with ground" in diagnostic.message
    assert travel(made, 0.5, JointGoal("home")) > 0.1


def test_the_arm_brakes_for_an_obstacle_once_and_within_its_limit():
    made = bench(LOW + np.eye(7)[1] * 0.5)
    statuses = made.run(2, Jog({"shoulder": -1}))
    held_back = [status.setpoint for status in statuses if obstacle_in_the_way(status)]
    shares = np.array([x.qdd[1] for x in held_back]) / made.config.limits.acceleration[1]
    assert held_back[0].qd[1] == pytest.approx(-made.config.limits.velocity[1])
    assert made.status.state == "holding"
    assert all(obstacle_in_the_way(status) for status in statuses[-len(held_back) :])
    assert shares.min() > -0.01 and 0.8 < shares.max() < 0.95


def test_the_tool_slides_along_the_ground():
    made = bench(LOW)
    made.run(0.8, Twist([0, 0, -0.2]))
    made.run(0.1, Twist())
    path = path_of(made, 1, Twist([-0.1, 0.1, 0]))
    assert np.ptp(made.config.arm.pose(path)[:, 0, 3]) > 0.09
    assert distances(path).min() > 0.0099


def test_a_stored_pose_stops_short_of_what_is_in_its_way():
    made = bench(STARTS[1])
    path = path_of(made, 1, JointGoal("ground"))
    assert obstacle_in_the_way(made.status).endswith("with body")
    assert 0.009 < distances(path).min() < 0.011


def test_a_goal_in_an_obstacle_is_rejected_with_its_depth():
    made = bench(LOW)
    below = LOW - [0, 0.15, 0, 0, 0, 0, 0]
    depth = -1000 * distances(below).min()
    (text,) = told(made.run(0.3, JointGoal(below)), "rejected")
    assert text.endswith(f"finger' is {depth:.3g} mm inside the obstacle 'ground'")
    goal = PoseGoal([0.8, 0, -0.2], [0, 0, 1, 0])
    made.run(1, Jog())
    assert "inside the obstacle 'ground'" in told(made.run(0.3, goal), "rejected")[0]
    assert abs(made.driver.q - LOW).max() < 1e-4


@pytest.mark.parametrize("lowered", [0.053, 0.1, 0.25])
@pytest.mark.parametrize("way_out", [Jog({"shoulder": 0.5}), Twist([0, 0, 0.2]), JointGoal("home")])
def test_an_arm_that_starts_too_near_or_inside_can_only_leave(lowered, way_out):
    made = bench(LOW - np.eye(7)[1] * lowered)
    start = distances(made.driver.q).min()
    assert start < 0.008
    assert distances(path_of(made, 0.3, Jog({"shoulder": -0.001}))).min() > start - 5e-5
    assert "with ground" in obstacle_in_the_way(made.status)
    assert distances(path_of(made, 1.2, way_out))[-1].min() > 0.02
    assert distances(path_of(made, 2, Jog({"shoulder": -1}))[::3]).min() > 0.0099


def test_one_overlap_gives_no_room_for_another(write):
    post = "{name: post, type: sphere, xyz: [0.05, 0, 0.15], radius: 0.03}"  # It is in the turret.
    changes = {"obstacles": f"[{post}, {{name: ground, type: plane, xyz: [0, 0, -0.1]}}]"}
    made = Bench(load_config(set=changes | {"driver.start": "ground"}))
    made.tick(Jog())
    assert travel(made, 0.5, Jog({"base_yaw": 1})) > 0.2  # That turns it no further in.
    gaps = distances(path_of(made, 1, Jog({"shoulder": -1})))[:, GROUND]
    assert 0.0099 < gaps.min() < 0.011


def test_an_arm_that_sags_is_kept_clear_where_it_really_is():
    config, supervisor = example()
    driver = PerfectDriver(LOW + np.eye(7)[1] * 0.2)
    made = Bench(config, driver, supervisor)
    made.tick(Jog())
    driver.offset = np.eye(7)[1] * -0.04  # About 35 mm at the fingers.
    measured = [status.q for status in made.run(1.5, Jog({"shoulder": -1}))]
    assert 0.007 < distances(measured).min() < 0.013
    assert made.run(0.5, Jog({"shoulder": 1}))[-1].q[1] > measured[-1][1] + 0.1


def test_a_lag_that_hides_the_sag_does_not_lead_to_the_ground():
    config, supervisor = example()
    driver = PerfectDriver(LOW + np.eye(7)[1] * 0.4)
    made = Bench(config, driver, supervisor)
    made.tick(Jog())
    measured = []
    for command in [Jog()] * 5 + [Jog({"shoulder": -1})] * 200:
        driver.offset = np.eye(7)[1] * -0.04 - 0.08 * made.status.setpoint.qd
        measured.append(made.tick(command).q)
    assert 0.005 < distances(measured).min() < 0.013


def sagging_at(q):
    """Return a bench whose shoulder has stood for a while, about 35 mm low at the fingers."""
    config, supervisor = example()
    made = Bench(config, PerfectDriver(q), supervisor)
    made.driver.offset = np.eye(7)[1] * -0.04
    made.run(0.5, Jog())
    return made


def after_a_fault_and_its_clear(made):
    made.driver.faults = ("too hot",)
    assert made.run(0.1)[-1].latched
    made.driver.faults = ()
    assert not made.run(0.05, ClearEStop())[-1].latched
    return made.status.q


def test_clears_beside_an_obstacle_leave_a_sagging_arm_where_it_is():
    made = sagging_at(LOW + np.eye(7)[1] * 0.2)
    before = made.run(1.5, Jog({"shoulder": -1}))[-1].q
    for _ in range(4):
        assert after_a_fault_and_its_clear(made) == pytest.approx(before, abs=1e-6)


def test_clears_in_the_open_restart_at_the_arm_until_an_obstacle_is_near():
    made = sagging_at(LOW + np.eye(7)[1] * 0.2)
    before = made.status.q
    measured = [after_a_fault_and_its_clear(made) for _ in range(10)]
    assert measured[0][1] == pytest.approx(before[1] - 0.04)
    assert 0.0099 < distances(measured).min() < 0.045


def test_a_clear_does_not_lift_an_arm_that_fell():
    made = sagging_at(LOW + np.eye(7)[1] * 0.2)
    made.run(1.5, Jog({"shoulder": -1}))
    made.driver.faults = ("too hot",)
    for _ in range(50):  # It slips while its drive is off.
        made.driver.offset = made.driver.offset - 0.001 * np.eye(7)[1]
        made.tick()
    made.driver.faults = ()
    fallen = made.run(0.5)[-1].q
    assert made.tick(ClearEStop()).setpoint.q == pytest.approx(fallen + 0.04 * np.eye(7)[1])


def test_a_pushed_joint_gives_way_beside_an_obstacle_and_the_others_stay():
    made = sagging_at(LOW + np.eye(7)[1] * 0.2)
    before = made.run(1.5, Jog({"shoulder": -1}))[-1].setpoint.q
    while not made.status.latched:
        made.driver.offset = made.driver.offset + 0.002 * np.eye(7)[0]
        made.tick(Jog())
    assert "following error: 'base_yaw'" in made.status.errors[0]
    assert made.status.setpoint.q[0] == pytest.approx(made.status.q[0])
    assert made.status.setpoint.q[1] == pytest.approx(before[1])


@pytest.mark.parametrize("start", np.linspace(-1.5, -1.2, 4))
def test_a_fast_point_does_not_jump_a_thin_plate_in_a_long_tick(write, start):
    write("four.yaml", FOUR_JOINTS)
    plate = "{name: plate, type: box, size: [2, 0.1 mm, 2], xyz: [1.1, 0, 0]}"
    changes = {
        "obstacles": f"[{plate}]",
        "limits": "{velocity: 5, acceleration: 100, clearance: unchecked}",
        "limits.obstacle_clearance": "2 mm",
        "safety.rate": "20 Hz",
        "driver.delay": "0 ms",
    }
    config = load_config(write("arm.yaml", BARE.format("four.yaml")), changes)
    config = replace(config, modes=replace(config.modes, enabled=("joint",)))
    made = Bench(config, PerfectDriver(np.array([start, 0.3, -0.3, 0])), Supervisor(config))
    made.tick(Jog())
    statuses = made.run(2, Jog({"waist": 5}))
    ticks = [(status.setpoint, status.time + np.linspace(0, 0.05, 20)) for status in statuses]
    waist = [setpoint.at(time)[0][0] for setpoint, times in ticks for time in times]
    assert -0.3 < max(waist) < 0 and max(abs(status.qd[0]) for status in statuses) > 4
    assert obstacle_in_the_way(made.status).endswith("with plate")


def test_the_examples_stored_poses_are_reachable_from_each_other():
    made = bench()
    for name in ("ground", "stowed", "ground", "home", "stowed", "home"):
        made.run(3.3, JointGoal(name))
        assert made.driver.q == pytest.approx(made.config.arm.poses[name], abs=1e-4)
