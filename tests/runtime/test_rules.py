import copy
import math

import numpy as np
import pytest
from support.teleop import bench, path_of, rover, told, travel

from armwright import InputError
from armwright.description.transforms import translation, wxyz_of
from armwright.runtime import (
    Bench,
    ClearEStop,
    EStop,
    Feedback,
    Jog,
    JointGoal,
    Leave,
    PoseGoal,
    Twist,
    load_config,
)
from armwright.runtime.drivers.simulated import SimulatedDriver

YAW = Jog({"base_yaw": 0.8})


def goal_at(pose, **more):
    return PoseGoal(pose[:3, 3], wxyz_of(pose), **more)


def test_a_step_changes_neither_its_state_nor_its_result():
    config, supervisor, _ = rover()
    feedback = Feedback(0.0, config.gate.start, np.zeros(7))
    state = supervisor.step(supervisor.start(0.0, feedback), 0.0, feedback, [("a", Jog())]).state
    before = dict(vars(state)), copy.deepcopy(state.setpoint)
    messages = [("a", Twist([0.1, 0, 0])), ("b", Jog())]
    first = supervisor.step(state, 0.01, feedback, messages).status
    supervisor.step(state, 0.01, feedback, [("a", EStop())])
    again = supervisor.step(state, 0.01, feedback, messages).status
    assert all(vars(state)[key] is value for key, value in before[0].items())
    assert (state.setpoint.q == before[1].q).all()
    assert (first.setpoint.qdd == again.setpoint.qdd).all() and first.events == again.events
    assert first.setpoint.qdd.any()


def test_a_joint_goal_takes_the_time_of_a_trapezoid_and_does_not_overshoot():
    made = bench()
    path = path_of(made, 2.5, JointGoal({"base_yaw": 1.0, "wrist_roll": 0.5}))
    arrived = np.argmax(path[:, 0] > 0.999) / 100
    assert arrived == pytest.approx(1 / 0.8 + 0.8 / 3, abs=0.08)
    assert path[:, 0].max() < 1 + 1e-5 and abs(path[:, 5] - path[:, 0] / 2).max() < 1e-4


@pytest.mark.parametrize("frame", ["base", "tool"])
def test_a_twist_moves_the_tool_in_its_frame_and_the_gripper_with_it(frame):
    made = bench()
    arm = made.config.arm
    made.run(0.5, twist := Twist([0, 0.05, 0.05], [0.1, 0, 0], frame, gripper=-0.01))
    jacobian = arm.jacobian(made.driver.q, expressed_in="world" if frame == "base" else "tool")
    assert jacobian @ made.driver.qd == pytest.approx([*twist.linear, *twist.angular], abs=1e-3)
    assert made.driver.qd[6] == pytest.approx(-0.01, abs=1e-4)


def test_a_goal_in_the_tools_frame_moves_the_arm_once_along_a_line():
    made = bench()
    start = made.config.arm.pose(made.driver.q)
    path = made.config.arm.pose(path_of(made, 3, PoseGoal([0.1, 0, 0], [1, 0, 0, 0], "tool", 0.03)))
    moved = np.linalg.inv(start) @ path
    assert moved[-1] == pytest.approx(translation([0.1, 0, 0]), abs=1e-5)
    assert abs(moved[:, 1:3, 3]).max() < 1e-3 and made.driver.q[6] == pytest.approx(0.03, abs=1e-6)


def test_switching_modes_in_motion_causes_no_jump():
    made = bench()
    statuses = [s for c in (YAW, Twist([0, 0, 0.2]), YAW, Twist()) for s in made.run(0.3, c)]
    speeds = np.array([status.qd for status in statuses])
    assert (abs(np.diff(speeds, axis=0)) <= 0.0101 * made.config.limits.acceleration).all()
    assert [status.mode for status in statuses[::30]] == ["joint", "end_effector"] * 2


def test_a_twist_that_is_too_fast_for_a_joint_keeps_its_direction():
    made = Bench(load_config(None, {"limits.velocity": {"elbow": 0.05}}))
    made.tick(Twist())
    path = made.config.arm.pose(path_of(made, 2, Twist([-0.12, 0, 0.16])))[:, :3, 3]
    assert "velocity: elbow" in made.status.limits and abs(made.driver.qd[2]) < 0.0501
    assert abs((path - path[0]) @ [0.8, 0, 0.6]).max() < 2e-4 < 0.03 < path[-1, 2] - path[0, 2]


def test_the_arm_stops_short_of_itself_and_can_leave():
    made = bench()
    distances = made.config.arm.clearance(path_of(made, 3, Jog({"elbow": -1}))).distance
    assert 0.0098 < distances.min() < 0.0105
    assert made.status.limits[0].startswith("collision: base with")
    assert travel(made, 0.5, Jog({"elbow": 1})) > 0.2


def test_an_arm_found_in_collision_may_only_leave_it():
    made = bench([0, 1.134, -2.69, 0, -0.698, 0, 0.02])
    assert made.config.arm.clearance(made.driver.q).distance < 0
    assert travel(made, 0.3, Jog({"elbow": -1})) < 1e-6
    assert travel(made, 1, Jog({"elbow": 1})) > 0.4


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (PoseGoal([1.67, 0, 0.22]), "out of reach by 500.0 mm"),
        (JointGoal({"shoulder": 2.6 + math.radians(8)}), "'shoulder' is 10 deg outside"),
        (JointGoal({"elbow": -2.66}), "overlap by"),
        (Jog([math.nan] * 7), "not finite"),
        (JointGoal({"elbow": math.nan}), "not finite"),
        (Jog({"elbow": math.inf}), "not finite"),
        (Twist([0, math.nan, 0]), "not finite"),
        (Twist(gripper=math.nan), "not finite"),
        (PoseGoal([0.5, 0, 0.3], [math.nan, 0, 0, 0]), "not finite"),
        (Jog([0.1] * 6), "6 values, not 7"),
        (Jog([[0.1] * 7]), "not a list of numbers"),
        (Jog({"elbow": "1"}), "not a list of numbers"),
        (Jog({"Elbow": 0.1}), "no joint 'Elbow'"),
        (Twist(frame="map"), "no frame 'map'"),
        (PoseGoal([0.5, 0, 0.3], [0, 0, 0, 0]), "length 0"),
        ("stop", "not a command"),
    ],
)
def test_a_bad_command_is_rejected_once_moves_nothing_and_feeds_no_watchdog(command, words):
    made = bench()
    start = made.driver.q
    statuses = made.run(0.5, command)
    (text,) = told(statuses, "rejected")
    assert words in text and len(told(statuses, "watchdog")) == 1
    assert abs(made.driver.q - start).max() < 1e-9


def test_the_watchdog_trips_on_time_warns_once_and_lets_a_fresh_command_resume():
    made = bench()
    last = made.run(1, YAW)[-1].time
    statuses = made.run(1)
    tripped = next(status for status in statuses if status.state == "watchdog")
    assert 0.2 <= tripped.time - last <= 0.21 + 1e-9 and len(told(statuses, "watchdog")) == 1
    assert abs(made.driver.qd).max() < 1e-5 and travel(made, 0.3, YAW) > 0.05


def test_commands_just_inside_the_watchdog_never_trip_it():
    made = bench()
    assert not told([s for _ in range(10) for s in (made.tick(YAW), *made.run(0.18))], "watchdog")


def test_one_input_holds_control_and_any_can_stop():
    made = bench()
    statuses = made.run(0.5, Jog(), ("other", Jog()), ("other", YAW))
    assert (
        told(statuses, "ignored") == ["ignored: bench has control"]
        and made.status.state == "holding"
    )
    made.tick(Leave())
    assert travel(made, 0.3, ("other", YAW)) < 1e-9
    made.tick(("other", Jog()))
    assert travel(made, 0.3, ("other", YAW), Jog()) > 0.05
    assert made.tick(EStop(), ("other", YAW)).state == "estop"


def test_an_input_that_fell_silent_does_not_resume_once_another_has_had_control():
    made = bench()
    made.run(0.3)
    made.tick(("other", Jog()))
    made.run(0.3)
    assert travel(made, 0.3, YAW) < 1e-9


def test_leaving_brakes_on_the_same_tick():
    made = bench()
    made.run(0.5, YAW)
    assert made.tick(YAW, Leave(gone=True)).setpoint.qdd[0] == pytest.approx(-3)


def test_an_estop_cannot_be_cleared_while_any_source_is_active():
    made = bench()
    made.tick(("a", EStop()), ("b", EStop()))
    made.driver.estop = True
    for release in (("a", EStop(False)), ("b", Leave()), ("b", Leave(gone=True))):
        assert "still active" in told(made.run(0.02, release, ClearEStop()), "not_cleared")[0]
    made.driver.estop = False
    assert made.tick(ClearEStop(), EStop(), EStop(False)).latched
    assert made.run(0.5)[-1].latched
    made.tick(ClearEStop())
    assert not made.run(0.05, Jog())[-1].latched and travel(made, 0.3, YAW) > 0.05


@pytest.mark.parametrize("goal", [JointGoal({"base_yaw": 2}), PoseGoal([0.4, 0.5, 0.4]), YAW])
def test_a_client_that_streams_its_old_goal_through_an_estop_does_not_set_the_arm_off(goal):
    made = bench()
    made.run(0.4, goal)
    made.run(0.6, ("button", EStop()), goal)
    start = made.driver.q
    statuses = [made.tick(("button", EStop(False)), ClearEStop(), goal), *made.run(2.5, goal)]
    assert not made.status.latched and abs(made.driver.q - start).max() < 1e-5
    assert "until it sends zero velocity" in told(statuses, "ignored")[0]
    made.tick(goal_at(made.config.arm.pose(made.status.q)))
    assert travel(made, 0.3, goal) > 0.02


@pytest.mark.parametrize(
    ("fault", "value", "words"),
    [("is_connected", False, "no valid feedback"), ("faults", ("too hot",), "too hot")],
)
def test_a_fault_stops_latches_and_is_cleared_only_once_it_is_gone(fault, value, words):
    made = bench()
    made.run(0.5, YAW)
    usual = getattr(made.driver, fault)
    setattr(made.driver, fault, value)
    assert words in told(made.run(1, YAW), "fault")[0] and abs(made.driver.qd).max() < 1e-3
    assert told([made.tick(ClearEStop()), *made.run(1.2)], "not_cleared")
    setattr(made.driver, fault, usual)
    assert made.run(0.3, Jog())[-1].state == "fault"
    assert (
        travel(made, 0.02, ClearEStop()) + travel(made, 0.5, YAW) < 1e-3 and not made.status.latched
    )
    made.tick(Jog())
    assert travel(made, 0.3, YAW) > 0.05


def test_a_payload_that_the_arm_cannot_lift_is_a_following_error():
    made = Bench(load_config(None, {"driver.payload": "25 kg"}))
    assert "following error" in told(made.run(2, Jog()), "fault")[0]


def test_one_wild_reading_latches_and_does_not_move_the_arm():
    made = bench()
    read = made.driver.read
    made.driver.read = lambda now: Feedback(now, read(now).q + 1, np.zeros(7))
    made.tick()
    made.driver.read = read
    assert made.status.state == "fault" and travel(made, 0.5) < 1e-6


def test_stopped_it_holds_under_power_and_a_joint_that_falls_does_so_without():
    made = Bench(load_config(None, {"safety.unpowered": "falls"}))
    assert travel(made, 1, EStop()) < 1e-6
    made.driver.is_connected = False
    assert travel(made, 0.19) < 1e-6 and travel(made, 0.5) > 0.3


@pytest.mark.parametrize("timeout", [None, 0.0, 5.0, math.nan])
def test_it_refuses_to_arm_without_the_drives_own_timeout(timeout):
    config, supervisor, plant = rover()
    driver = SimulatedDriver(config, plant.at(plant.q))
    driver.connect, driver.enable = lambda: timeout, None
    with pytest.raises(InputError, match="not armed"):
        Bench(config, driver, supervisor)


def test_a_mode_that_is_not_enabled_is_rejected():
    made = Bench(load_config(None, {"modes.enabled": "joint"}))
    assert "not enabled" in told(made.run(0.1, Twist()), "rejected")[0]


def test_a_goal_in_the_tools_frame_is_not_renewed_by_noise_or_by_the_gripper():
    made, noise = bench(), np.random.default_rng(0).normal(0, 1e-6, 200)
    start = made.config.arm.pose(made.driver.q)[:3, 3]
    for i, wobble in enumerate(noise):
        goal = PoseGoal([0, 0, wobble - 0.02], [1, 0, 0, 0], "tool")
        made.tick(goal if i % 10 else JointGoal({"gripper": 0.02}))
    moved = made.config.arm.pose(made.driver.q)[:3, 3] - start
    assert np.linalg.norm(moved) == pytest.approx(0.02, abs=1e-4)


def test_a_line_that_raises_an_error_latches_and_brakes_under_power():
    made = bench()
    made.run(0.5, YAW)
    read = made.driver.read

    def broken(now):
        read(now)
        raise OSError

    made.driver.read = broken
    assert made.run(0.5, YAW)[-1].state == "fault" and abs(made.driver.qd).max() < 1e-4
