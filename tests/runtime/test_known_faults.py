"""Faults that users of other servo stacks have reported. The joystick's, those of NaN and those of
an old goal are with the tests of their own parts."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.teleop import BARE, FOUR_JOINTS, bench, path_of, rover, travel

from armwright.description.transforms import wxyz_of
from armwright.mechanics.sweep import Sweep
from armwright.runtime import Bench, ClearEStop, EStop, Jog, JointGoal, PoseGoal, Twist
from armwright.runtime.supervisor.servo import pose_error


def test_pure_rotation_does_not_drift_the_tip():
    made = bench()
    arm, random = made.config.arm, np.random.default_rng(1)
    turns = [sign * w for w in random.normal(0, 0.5, (10, 3)) for sign in (1, 0, -1, 0)]
    path = arm.pose(np.vstack([path_of(made, 0.7, Twist(angular=w)) for w in turns]))
    assert Rotation.from_matrix(path[:, :3, :3] @ path[0, :3, :3].T).magnitude().max() > 0.5
    drift = np.linalg.norm(path[:, :3, 3] - path[0, :3, 3], axis=1)
    assert drift.max() < 0.003 and drift[-1] < 0.002


def test_idle_joints_do_not_creep():
    made = bench()
    start = made.status.setpoint.q
    for i in range(20):
        made.run(0.5, Jog({"wrist_roll": (-1) ** i}))
    made.run(5, Twist())
    assert (np.delete(made.status.setpoint.q - start, 5) == 0).all()
    assert abs(np.delete(made.driver.q - start, 5)).max() < 1e-6


@pytest.mark.parametrize("velocity", 0.1 * np.vstack([np.eye(3), -np.eye(3)]))
def test_a_four_joint_arm_is_not_singular(write, velocity):
    write("four.yaml", FOUR_JOINTS)
    made = Bench(write("arm.yaml", BARE.format("four.yaml")))
    start = made.config.arm.pose(made.driver.q)[:3, 3]
    statuses = made.run(0.02, Twist()) + made.run(0.8, Twist(velocity)) + made.run(0.3, Twist())
    assert not any("singularity" in s.limits or "direction" in s.limits for s in statuses)
    assert made.config.arm.pose(made.driver.q)[:3, 3] - start == pytest.approx(
        0.8 * velocity, abs=0.003
    )
    assert made.driver.q[1:].sum() == pytest.approx(-0.8, abs=0.01)  # The hand keeps its pitch.


@pytest.mark.parametrize(
    ("start", "twist"),
    [
        ([0, 0, 0, 0, 0, 0, 0], Twist([-0.1, 0, 0])),
        ([0, 0.8, 0, 0, 0.5, 0, 0], Twist([-0.07, 0, -0.07])),
        ([0, 1, -1, 0, 0, 0, 0], Twist(angular=[0, 0, 0.3])),
    ],
)
def test_a_singular_start_can_be_left(start, twist):
    made = bench(start)
    arm, asked = made.config.arm, np.array([*twist.linear, *twist.angular])
    assert np.linalg.matrix_rank(arm.jacobian(start), 1e-9) < 6
    moved = pose_error(arm.pose(path_of(made, 3, twist)[-1]), arm.pose(start))
    along = moved @ asked / (asked @ asked)
    assert along > 1 and abs(moved - along * asked).max() < 0.03


def test_reaching_outward_ends_at_rest_and_on_its_line():
    made = bench()
    path = made.config.arm.pose(path_of(made, 4, Twist([0.2, 0, 0])))[:, :3, 3]
    assert made.status.limits == ("singularity",) and abs(made.driver.qd).max() < 1e-3
    assert abs(path - path[0])[:, 1:].max() < 1e-3 and made.driver.q[2] < 0
    assert travel(made, 0.5, Twist([-0.2, 0, 0])) > 0.1


def test_a_straight_move_passes_through_a_flat_wrist():
    made = bench([0, 1, -1.5, 0, -0.2, 0, 0])
    path_of(made, 1.5, Twist(angular=[0, -0.4, 0]))
    assert made.driver.q[4] > 0.2 and abs(made.driver.q[[3, 5]]).max() < 1e-3


@pytest.mark.parametrize("by_goal", [False, True])
def test_a_straight_move_stops_at_a_joint_limit_on_its_line(by_goal):
    made = bench([2.7, 1.134, -1.658, 0, -0.698, 0, 0.02])
    arm = made.config.arm
    goal = arm.pose([-2.7, 1.134, -1.658, 0, -0.698, 0, 0.02])
    joints = path_of(
        made, 4, PoseGoal(goal[:3, 3], wxyz_of(goal)) if by_goal else Twist([0, -0.2, 0])
    )
    assert joints[:, 0].max() == pytest.approx(3 - np.radians(2), abs=1e-4)
    assert "range: base_yaw" in made.status.limits
    assert np.ptp(arm.pose(joints)[:, [0, 2], 3], axis=0).max() < 1e-3


def test_a_joint_outside_its_limit_does_not_snap_back():
    made = bench([3.2, 1.134, -1.658, 0, -0.698, 0, 0.02])
    assert travel(made, 0.5, JointGoal(made.status.q)) < 1e-6 and made.status.holder
    assert travel(made, 0.5, Jog({"base_yaw": 1})) < 1e-6
    path = path_of(made, 5, JointGoal({"base_yaw": 2.5}))[:, 0]
    speeds = -np.diff(path) * 100
    assert speeds[path[1:] > 2.97].max() == pytest.approx(0.08, rel=0.01) and speeds.max() > 0.7


def test_the_arm_does_not_lunge_when_an_estop_that_cut_the_power_clears():
    made = bench()
    made.run(0.6, Jog({"shoulder": 0.6}))
    made.driver.estop = True
    made.run(1)
    assert abs(made.status.setpoint.q - made.driver.q).max() > 0.05
    made.driver.estop = False
    assert travel(made, 0.01, ClearEStop()) + travel(made, 1, Jog()) < 1e-4
    assert made.status.state == "holding"


def test_an_old_goal_does_not_survive_an_estop():
    made = bench()
    made.run(0.3, JointGoal({"base_yaw": 2}))
    made.tick(EStop(), EStop(False))
    made.run(0.4)
    assert travel(made, 0.01, ClearEStop()) + travel(made, 1, JointGoal({})) < 1e-5


def test_joint_order_is_not_assumed():
    made = bench()
    goal = dict(zip(made.config.arm.joint_names, made.config.arm.poses["ground"], strict=True))
    made.run(3, JointGoal(dict(reversed(goal.items()))))
    assert made.driver.q == pytest.approx(list(goal.values()), abs=1e-5)


def test_the_quick_clearance_is_the_full_one():
    arm = rover()[0].arm
    sweep, poses = Sweep(arm), np.random.default_rng(0).uniform(*arm.range.T, (3000, 7))
    full = arm.clearance(poses).distance
    assert (full < 0.03).sum() > 20
    assert [sweep.find_violation(q, q, 1, 0.03)[0] for q in poses] == pytest.approx(
        full.clip(None, 0.03), abs=1e-6
    )
