"""Going to a stored pose. The page's, the joystick's and ROS's ways are with their own tests."""

import numpy as np
import pytest
from support.teleop import bench, path_of, told, travel

from armwright.runtime import ClearEStop, EStop, Jog, JointGoal, Leave, Teleop, TeleopError


@pytest.mark.parametrize("speed", [1.0, 0.3])
def test_a_stored_pose_is_reached_along_a_line_at_the_speed_asked_for(speed):
    made = bench()
    start = made.driver.q
    goal = made.config.arm.poses["stowed"]
    path = path_of(made, 3 / speed, JointGoal("stowed", speed=speed))
    assert path[-1] == pytest.approx(goal, abs=1e-5)
    shares = abs(np.diff(path, axis=0)).max(axis=0) / 0.01 / made.config.limits.velocity
    assert shares.max() == pytest.approx(speed, rel=0.01)
    done = (path - start)[:, [1, 2, 4]] / (goal - start)[[1, 2, 4]]
    assert np.ptp(done, axis=1).max() < 1e-3


@pytest.mark.parametrize("letting_go", [(Jog(),), (Leave(),), ()])
def test_it_moves_only_while_it_is_streamed(letting_go):
    made = bench()
    made.run(0.4, JointGoal("stowed"))
    made.run(0.5, *letting_go)
    assert travel(made, 0.5) < 1e-5
    assert made.config.arm.poses["stowed"][1] - made.driver.q[1] > 0.7


@pytest.mark.parametrize("seconds", [0.4, 1.85])  # Far from the pose, and within two degrees.
def test_one_that_is_held_through_an_estop_does_not_set_the_arm_off(seconds):
    made = bench()
    stow = JointGoal("stowed")
    made.run(seconds, stow)
    made.tick(EStop(), EStop(False), stow)
    made.run(0.5, stow)
    assert not made.tick(ClearEStop(), stow).latched
    assert travel(made, 1, stow) < 1e-5 and made.status.holder is None


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        (JointGoal("parked"), "no stored pose 'parked': the arm has home, stowed, ground"),
        (JointGoal("stowed", speed=0), "the speed is 0"),
        (JointGoal("stowed", speed=30), "the speed is 30"),
        (JointGoal("stowed", speed=float("nan")), "not finite"),
    ],
)
def test_a_bad_one_is_rejected(goal, words):
    made = bench()
    start = made.driver.q
    assert words in told(made.run(0.2, goal), "rejected")[0]
    assert abs(made.driver.q - start).max() < 1e-9


@pytest.mark.real_time
def test_a_script_holds_the_control_for_a_while_or_until_the_arm_is_there():
    with Teleop() as teleop:
        arm = teleop.client()
        poses = teleop.config.arm.poses
        partway = arm.stream(JointGoal("ground", speed=0.2), seconds=0.3).setpoint.q
        assert poses["ground"][1] + 0.3 < partway[1] < poses["home"][1]
        assert arm.move_joints("home", speed=0.5).setpoint.q == pytest.approx(
            poses["home"], abs=2e-4
        )
        with pytest.raises(TeleopError, match="the speed is 2"):
            arm.move_joints("ground", speed=2)
