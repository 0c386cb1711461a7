"""Twists, stored poses and joysticks from ROS. Both versions share what is tested here."""

import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from support import ros2
from support.ros2 import ESTOP, EXTREME, GAME_CONTROLLER, KINDS, XBOX, goal, jog, joy, say, vector
from support.studies import run

from armwright import InputError, load_arm
from armwright.runtime import load_config
from armwright.runtime.joystick.mapping import AXES
from armwright.runtime.ros.motions import Motions

start = ros2.start
TWIST = "/arm/cmd_twist"
STORED = "/arm/cmd_stored_pose"
STICK = {"ros.topics.joy": "/arm/joy"}
PAD = STICK | {"joystick.mapping": "gamepad"}
MAST = """\
<robot name="mast">
  <link name="base"/>
  <link name="mast"/>
  <link name="hand"/>
  <joint name="mount" type="fixed">
    <parent link="base"/><child link="mast"/><origin xyz="1 2 3" rpy="0 0 1.5707963267948966"/>
  </joint>
  <joint name="turn" type="revolute">
    <parent link="mast"/><child link="hand"/><axis xyz="0 0 1"/>
    <limit lower="-1" upper="1" effort="1" velocity="1"/>
  </joint>
</robot>
"""


def twist_message(linear=(), angular=(), frame=""):
    twist = Fields(linear=vector(*linear), angular=vector(*angular))
    return {"header": Fields(frame_id=frame), "twist": twist}


def twist(publisher, linear=(), angular=(), frame=""):
    return lambda: publisher.publish(**twist_message(linear, angular, frame))


def tool_pose(ros):
    return ros.config.arm.pose(ros.status.q)


def stop_and_clear(ros, *streams):
    button = ros.publisher("button", ESTOP)
    button.publish(data=True)
    ros.run(0.6, *streams)
    button.publish(data=False)
    ros.run(1.1, *streams)
    assert ros.clear().success


@pytest.mark.parametrize("frame", ["", "base", "/base", "tool"])
def test_a_twist_moves_the_tool_along_its_frame(start, frame):
    ros = start()
    twists = ros.publisher("driver", TWIST)
    before = tool_pose(ros)
    assert ros.run(0.2, twist(twists, (0, 0, 0.05), frame=frame)) < 1e-6
    ros.run(0.1, twist(twists))
    ros.run(1.0, twist(twists, (0, 0, 0.05), frame=frame))
    ros.run(0.3, twist(twists))
    way = before[:3, 2] if frame == "tool" else np.array([0, 0, 1])
    assert tool_pose(ros)[:3, 3] - before[:3, 3] == pytest.approx(0.05 * way, abs=2e-3)


def test_a_fixed_link_lends_a_twist_its_axes_and_not_its_origin(tmp_path):
    (tmp_path / "mast.urdf").write_text(MAST)
    config = Fields(arm=load_arm(tmp_path / "mast.urdf"), safety=Fields(watchdog=0.2))
    message = Fields(**twist_message((0.1, 0, 0), (0, 0.2, 0), "mast"))
    command = Motions(config, np.zeros(1)).from_twist("node", message, 0.0, None, has_control=True)
    assert command.frame == "base"
    assert command.linear == pytest.approx([0, 0.1, 0])
    assert command.angular == pytest.approx([-0.2, 0, 0])


@pytest.mark.parametrize(
    ("linear", "frame", "grip", "reason"),
    [
        ((math.nan, 0, 0), "base", 0.02, "not finite"),
        ((math.inf, 0, 0), "base", 0.02, "not finite"),
        ((0.1, 0, 0), "map", 0.02, "no frame 'map'"),
        ((0.1, 0, 0), "base", math.nan, "not finite"),
        ((0.1, 0, 0), "base", 0.05, "outside its range"),
    ],
)
def test_a_bad_twist_is_rejected(start, linear, frame, grip, reason):
    ros = start()
    twists = ros.publisher("driver", TWIST)
    joints = ros.publisher("driver", "/arm/cmd_joint")
    ros.run(0.1, twist(twists))
    assert ros.run(0.3, goal(joints, gripper=grip), twist(twists, linear, frame=frame)) < 1e-6
    assert ros.told(reason)
    assert ros.status.state == "watchdog"


@pytest.mark.parametrize("kind", KINDS)
def test_the_gripper_goes_beside_a_twist(start, kind):
    ros = start(kind)
    twists = ros.publisher("driver", TWIST)
    joints = ros.publisher("driver", "/arm/cmd_joint")
    height = tool_pose(ros)[2, 3]
    ros.run(0.1, twist(twists), goal(joints, gripper=0.021))
    ros.run(2.0, twist(twists, (0, 0, 0.02)), goal(joints, gripper=0.005))
    assert ros.joint("gripper") == pytest.approx(0.005, abs=1e-4)
    ros.run(1.0, twist(twists, (0, 0, 0.02)), jog(joints, gripper=0.01))
    assert ros.joint("gripper") == pytest.approx(0.015, abs=1e-3)
    assert tool_pose(ros)[2, 3] - height == pytest.approx(0.06, abs=2e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_pose_is_approached_only_while_it_is_streamed(start, kind):
    ros = start(kind)
    names = ros.publisher("driver", STORED)
    assert ros.run(0.3, say(names, "ground")) < 1e-6
    ros.run(0.1, say(names, ""))
    assert ros.run(0.3, say(names, "ground")) > 0.05
    ros.run(0.6)
    assert ros.run(0.3) < 1e-4
    assert ros.run(0.3, say(names, "grond")) < 1e-4
    assert ros.told("no stored pose 'grond'")
    ros.run(2.0, say(names, "ground"))
    assert ros.status.q == pytest.approx(ros.config.arm.poses["ground"], abs=1e-3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("topic", [STORED, TWIST])
def test_a_node_that_streams_through_a_stop_does_not_set_the_arm_off(start, kind, topic):
    ros = start(kind)
    publisher = ros.publisher("driver", topic)
    joints = ros.publisher("driver", "/arm/cmd_joint")
    other = ros.publisher("other", "/arm/cmd_joint")
    neutral = say(publisher, "") if topic == STORED else twist(publisher)
    moving = say(publisher, "stowed") if topic == STORED else twist(publisher, (0, 0, 0.05))
    ros.run(0.1, neutral)
    streams = (moving, jog(joints, gripper=0.0))
    assert ros.run(0.3, *streams) > 0.01
    stop_and_clear(ros, *streams)
    assert ros.run(0.5, *streams) < 1e-4
    assert ros.run(0.5, jog(other, elbow=0.0), *streams) < 1e-4
    ros.run(0.3, neutral)
    assert ros.run(0.3, *streams) > 0.01


def test_publishers_that_cannot_be_told_apart_are_rejected(start):
    ros = start("jazzy")
    first = ros.publisher("first", STORED)
    ros.run(0.1, say(first, ""))
    second = ros.publisher("second", STORED)
    assert ros.run(0.5, say(first, ""), say(second, "stowed")) < 1e-6
    assert ros.told("has 2 publishers")


@pytest.mark.parametrize(
    ("changes", "shape", "dead_man", "rest", "axes", "buttons", "joint", "sign"),
    [
        # In a message, left and up are positive. So is base_yaw to the left, and the elbow up.
        (STICK, EXTREME, 0, {}, {2: 1.0}, (), "base_yaw", 1),
        (STICK, EXTREME, 0, {}, {1: 1.0}, (), "shoulder", -1),
        (STICK, EXTREME, 0, {}, {5: 1.0}, (), "elbow", 1),
        (STICK | {"joystick.joints.elbow": "hat x"}, EXTREME, 0, {}, {4: -1.0}, (), "elbow", 1),
        (PAD, GAME_CONTROLLER, 9, {}, {0: 1.0}, (), "base_yaw", 1),
        (PAD, GAME_CONTROLLER, 9, {}, {3: 1.0}, (), "elbow", 1),
        (PAD, GAME_CONTROLLER, 9, {}, {}, (2,), "gripper", 1),
        (PAD, XBOX, 4, {2: 1.0, 5: 1.0}, {1: 1.0}, (), "shoulder", -1),
        (PAD, XBOX, 4, {2: 1.0, 5: 1.0}, {4: 1.0}, (), "elbow", 1),
        (PAD | {"joystick.joints.elbow": "dpad_x"}, XBOX, 4, {}, {6: 1.0}, (), "elbow", -1),
    ],
)
def test_each_control_has_its_sign(
    start, changes, shape, dead_man, rest, axes, buttons, joint, sign
):
    ros = start(changes=changes)
    stick = ros.publisher("joy_node", "/arm/joy")
    assert ros.run(0.2, joy(stick, shape, *buttons, axes=rest | axes)) < 1e-6
    assert ros.run(0.2, joy(stick, shape, dead_man, axes=rest)) < 1e-6
    before = ros.status.q
    ros.run(0.4, joy(stick, shape, dead_man, *buttons, axes=rest | axes))
    moved = dict(zip(ros.config.arm.joint_names, ros.status.q - before, strict=True))
    assert sign * moved.pop(joint) > 0.01
    assert max(map(abs, moved.values())) < 1e-4
    ros.run(0.3, joy(stick, shape, *buttons, axes=rest | axes))
    assert ros.status.state == "holding"


@pytest.mark.parametrize(
    ("shape", "dead_man", "axis", "first", "rest"),
    [(GAME_CONTROLLER, 9, 5, 0.0, 0.0), (XBOX, 4, 5, 1.0, 1.0), (XBOX, 4, 5, 0.0, 1.0)],
    ids=["game_controller_node", "ROS 2's joy_node", "ROS 1's joy_node"],
)
def test_a_trigger_at_rest_moves_nothing(start, shape, dead_man, axis, first, rest):
    ros = start(changes=PAD | {"joystick.joints.elbow": "right_trigger"})
    pad = ros.publisher("joy_node", "/arm/joy")
    assert ros.run(0.3, joy(pad, shape, dead_man, axes={axis: first})) < 1e-6
    assert ros.run(0.3, joy(pad, shape, dead_man, axes={axis: -1.0})) > 0.05
    ros.run(0.3, joy(pad, shape, dead_man, axes={axis: rest}))
    assert ros.run(0.3, joy(pad, shape, dead_man, axes={axis: rest})) < 1e-4


@pytest.mark.parametrize("kind", KINDS)
def test_a_joystick_stops_clears_and_goes_to_a_stored_pose(start, kind):
    ros = start(kind, PAD)
    pad = ros.publisher("joy_node", "/arm/joy")

    def hold(seconds, *buttons):
        return ros.run(seconds, joy(pad, GAME_CONTROLLER, *buttons))

    dead_man, estop, clear, mode, stowed = 9, 1, 6, 4, 12
    hold(0.1, dead_man)
    assert hold(0.4, dead_man, stowed) > 0.05
    hold(1.5, dead_man, stowed, estop)
    hold(0.1, dead_man, stowed, estop, clear)
    assert ros.status.state == "estop"
    hold(1.1, dead_man, stowed)
    hold(0.1, dead_man, stowed, clear)
    assert not ros.status.latched
    assert hold(0.3, dead_man, stowed) < 1e-4
    hold(0.1, dead_man, mode)
    assert ros.status.mode == "end_effector"
    pad.destroy()
    ros.run(0.1)
    assert ros.told("disconnected")


@pytest.mark.parametrize("kind", KINDS)
def test_two_joysticks_share_neither_control_nor_an_estop(start, kind):
    ros = start(kind, STICK)
    first = ros.publisher("joy_node", "/arm/joy")
    second = ros.publisher("joy_node", "/arm/joy")
    assert ros.run(0.3, joy(first, EXTREME, 0), joy(second, EXTREME, 0, axes={2: 1.0})) < 1e-6
    ros.run(0.1, joy(first, EXTREME, 6))
    ros.run(0.1, joy(second, EXTREME, 6))
    ros.run(2.0, joy(second, EXTREME))
    assert not ros.clear().success


@pytest.mark.parametrize(
    ("changes", "shape", "axes", "reason"),
    [
        (STICK, (0, 12), {}, "0 axes and 12 buttons, and the mapping needs 6 and 12"),
        (STICK, (6, 8), {}, "6 axes and 8 buttons, and the mapping needs 6 and 12"),
        (STICK, (8, 13), {}, "unlike the `joystick.device`"),
        (STICK, EXTREME, {1: math.nan}, "axis 1 is nan"),
        (STICK, EXTREME, {4: math.inf}, "axis 4 is inf"),
        (STICK, EXTREME, {1: 100.0}, "axis 1 is 100"),
        (STICK, EXTREME, {5: 0.5}, "not the mapping's hat"),
        (PAD, (8, 15), {}, "use game_controller_node"),  # A Bluetooth Xbox pad's own numbers.
        (PAD, GAME_CONTROLLER, {4: 1.0}, "a trigger reads over 0"),
    ],
)
def test_a_bad_joy_message_is_rejected_but_can_stop_the_arm(start, changes, shape, axes, reason):
    ros = start(changes=changes)
    stick = ros.publisher("joy_node", "/arm/joy")
    ros.run(0.1, joy(stick, shape, 0, 4, 9, axes=axes))
    assert ros.told(reason)
    assert ros.status.holder is None
    ros.run(0.1, joy(stick, shape, 1, 6, axes=axes))
    ros.run(0.1, joy(stick, shape, axes=axes))
    assert "still active" in ros.clear().message


def test_a_trigger_is_not_taken_for_the_dpad_of_a_stored_pose(start):
    joints = ("shoulder", "elbow", "forearm_roll", "wrist_pitch", "wrist_roll")
    numbered = {f"joystick.joints.{joint}": "none" for joint in joints}
    numbered |= {f"joystick.end_effector.{axis}": "none" for axis in AXES}
    ros = start(changes=PAD | numbered | {"joystick.joints.base_yaw": "axis 0"})
    pad = ros.publisher("joy_node", "/arm/joy")
    ros.run(0.1, joy(pad, GAME_CONTROLLER, 4))
    assert ros.status.holder
    assert ros.run(0.3, joy(pad, GAME_CONTROLLER, 4, axes={5: -1.0})) < 1e-6


def test_no_joy_topic_is_heard_unless_the_file_names_one(start):
    assert set(start().subscriptions) == {"/arm/cmd_ee", "/arm/cmd_joint", TWIST, STORED, ESTOP}


def test_a_default_topic_gives_way_to_the_file():
    topics = load_config(set={"ros.topics.cmd_ee": TWIST}).ros.topics
    assert topics["cmd_ee"] == TWIST
    assert "cmd_twist" not in topics
    assert "cmd_twist" not in load_config(set={"ros.topics.cmd_twist": "none"}).ros.topics
    with pytest.raises(InputError, match="also the topic of `cmd_ee`"):
        load_config(set={"ros.topics.joy": "/arm/cmd_ee"})


def test_a_joy_topic_needs_a_mapping():
    done = run("teleop", "--ros", 2, "--set", "ros.topics.joy=/joy", "--set", "joystick=none")
    assert done.exit_code == 2
    assert "needs a joystick's mapping" in done.stderr
