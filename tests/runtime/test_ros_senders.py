"""Commands and E-stops, however much or little ROS 2 tells of their senders."""

from types import SimpleNamespace as Fields

import pytest
from support import ros2
from support.ros2 import ESTOP, KINDS, goal, jog, say, vector

start = ros2.start
NAMING = ("fast-dds", "cyclone")
NAMELESS = ("jazzy", "humble")


def two_buttons(ros):
    """The first is pressed."""
    first = ros.publisher("first", ESTOP)
    second = ros.publisher("second", ESTOP)
    ros.run(0.1)
    first.publish(data=True)
    ros.run(0.1)
    assert ros.status.state == "estop"
    return first, second


@pytest.mark.parametrize("kind", KINDS)
def test_a_pose_and_the_gripper_beside_it_move_the_arm(start, kind):
    ros = start(kind)
    poses = ros.publisher("driver", "/arm/cmd_ee")
    joints = ros.publisher("driver", "/arm/cmd_joint")
    X_WT = ros.config.arm.pose(ros.status.q)
    pose = Fields(position=vector(z=0.03), orientation=Fields(w=1.0, x=0.0, y=0.0, z=0.0))
    ros.run(0.2, jog(joints, elbow=0.0))
    ros.run(
        1.5,
        lambda: poses.publish(header=Fields(frame_id="tool"), pose=pose),
        goal(joints, gripper=0.01),
    )
    reached = ros.config.arm.pose(ros.status.q)[2, 3]
    assert reached - X_WT[2, 3] == pytest.approx(0.03 * X_WT[2, 2], abs=1e-3)
    assert ros.joint("gripper") == pytest.approx(0.01, abs=1e-4)
    assert ros.status.holder == ("/driver" if kind in NAMING else "ros")
    poses.destroy()
    joints.destroy()
    ros.run(0.1)
    assert ros.told("disconnected")


@pytest.mark.parametrize("kind", NAMING)
@pytest.mark.parametrize("is_late", [False, True])
def test_one_node_does_not_ride_on_the_control_of_another(start, kind, is_late):
    ros = start(kind)
    first = ros.publisher("first", "/arm/cmd_joint")
    if is_late:
        ros.run(0.2, jog(first, elbow=0.0))
    second = ros.publisher("second", "/arm/cmd_joint")
    assert ros.run(0.5, jog(first, elbow=0.0), jog(second, elbow=0.5)) < 1e-6
    assert ros.run(0.5, jog(first, base_yaw=0.5)) > 0.1


def test_a_handle_that_the_graph_has_no_publisher_for_is_an_input_of_its_own(start):
    ros = start("cyclone")
    first = ros.publisher("first", "/arm/cmd_joint")
    ros.run(0.2, jog(first, elbow=0.0))
    second = ros.publisher("second", "/arm/cmd_joint")
    second.is_listed = False
    assert ros.run(0.5, jog(first, elbow=0.0), jog(second, elbow=0.5)) < 1e-6
    assert ros.told("/first has control")


@pytest.mark.parametrize("kind", KINDS)
def test_a_held_estop_is_not_cleared_until_it_is_released(start, kind):
    ros = start(kind)
    button = ros.publisher("button", ESTOP)
    button.publish(data=True)
    ros.run(3.0)
    assert "still active" in ros.clear().message
    button.publish(data=False)
    assert ros.status.latched
    assert ros.clear().success


@pytest.mark.parametrize("kind", KINDS)
def test_the_false_of_one_node_does_not_release_the_true_of_another(start, kind):
    ros = start(kind)
    _, second = two_buttons(ros)
    ros.run(3.0, say(second, False))
    assert not ros.clear().success


@pytest.mark.parametrize("kind", NAMING)
def test_each_of_two_buttons_releases_its_own(start, kind):
    ros = start(kind)
    ros.do_handles_differ = True
    first, second = two_buttons(ros)
    second.publish(data=True)
    first.publish(data=False)
    ros.run(1.5)
    assert not ros.clear().success
    second.publish(data=False)
    assert ros.clear().success


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("life", [0.1, 0.5])
def test_a_false_from_a_publisher_that_the_graph_lists_late_releases_nothing(start, kind, life):
    ros = start(kind)
    ros.publisher("first", ESTOP).publish(data=True)
    ros.run(1.5)
    second = ros.publisher("second", ESTOP)
    second.is_listed = False
    second.publish(data=False)
    ros.run(life)
    second.is_listed = True
    ros.run(0.1)
    second.destroy()
    ros.run(2.0)
    assert not ros.clear().success


@pytest.mark.parametrize("kind", [*NAMING, "jazzy"])
def test_a_false_from_a_publisher_that_is_never_listed_releases_nothing(start, kind):
    ros = start(kind)
    ros.publisher("first", ESTOP).publish(data=True)
    ros.run(1.5)
    second = ros.publisher("second", ESTOP)
    second.is_listed = False
    second.publish(data=False)
    second.destroy()
    ros.run(2.0)
    assert not ros.clear().success


@pytest.mark.parametrize("kind", KINDS)
def test_a_late_copy_of_an_old_false_does_not_release_a_new_true(start, kind):
    ros = start(kind)
    button = ros.publisher("button", ESTOP)
    ros.run(0.1)
    button.publish(only=[0, 1], data=False)
    button.publish(only=[0, 1], data=True)
    button.publish(only=[2], data=False)  # The best-effort subscription then loses the `true`.
    ros.run(1.5)
    assert not ros.clear().success
    button.publish(data=False)
    assert ros.clear().success


def test_a_matched_publisher_that_dies_releases_only_its_own(start):
    ros = start("fast-dds")
    first, second = two_buttons(ros)
    second.publish(data=True)
    first.destroy()
    ros.run(1.5)
    assert ros.clear().message.endswith(f"E-stop from /second on {ESTOP}")
    second.destroy()
    ros.run(0.1)
    assert ros.status.latched
    assert ros.clear().success


@pytest.mark.parametrize("kind", ["cyclone", *NAMELESS])
def test_a_sender_that_is_not_matched_holds_until_no_publisher_is_left(start, kind):
    ros = start(kind)
    first, second = two_buttons(ros)
    first.destroy()
    ros.run(3.0)
    refusal = ros.clear()
    assert not refusal.success
    assert "stop all the others" in refusal.message or "stop them all" in refusal.message
    second.destroy()
    ros.run(0.1)
    assert ros.status.latched
    assert ros.clear().success


@pytest.mark.parametrize("kind", NAMELESS)
def test_without_names_the_last_publisher_left_can_release(start, kind):
    ros = start(kind)
    first, second = two_buttons(ros)
    ros.run(1.5, say(first, False))
    assert not ros.clear().success
    assert ros.told("a release is ignored")
    second.destroy()
    ros.run(1.2, say(first, False))
    assert ros.clear().success


@pytest.mark.parametrize("kind", KINDS)
def test_a_latched_false_does_not_push_out_the_latched_true_of_another(start, kind):
    ros = start(kind)
    first = ros.publisher("first", ESTOP)
    second = ros.publisher("second", ESTOP)
    ros.deliver_latched((first, True), (second, False))
    ros.run(1.5)
    assert not ros.clear().success
