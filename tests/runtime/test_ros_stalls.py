"""No E-stop is lost to a node that stalls, or to a request to clear that has to wait."""

import pytest
from support import ros2
from support.ros2 import ESTOP, EXTREME, joy, say

from armwright.runtime import EStop

start = ros2.start


def pressed_and_released(ros):
    button = ros.publisher("button", ESTOP)
    button.publish(data=True)
    ros.run(1.5)
    button.publish(data=False)
    return button


def tap(button):
    button.publish(data=True)
    button.publish(data=False)


def test_the_heartbeat_ceases_while_the_thread_that_hears_estops_is_stalled(start):
    ros = start()
    ros.run(0.5)
    heartbeats = ros.heartbeats
    assert heartbeats > 5
    ros.is_executor_stalled = True
    ros.run(0.5)
    assert ros.heartbeats == heartbeats


def test_the_loop_expects_heartbeats_from_a_node_that_is_stalled_from_the_start(start):
    ros = start(is_executor_stalled=True)
    ros.run(0.5)
    assert ros.heartbeats == 1


@pytest.mark.parametrize("kind", ["jazzy", "humble"])
def test_a_waiting_request_does_not_clear_a_later_tap(start, kind):
    ros = start(kind)
    button = pressed_and_released(ros)
    assert "a stop was heard while" in ros.clear(lambda: tap(button)).message
    ros.run(2.0)
    assert ros.status.latched
    assert ros.clear().success


def test_a_waiting_request_does_not_clear_a_later_tap_from_outside_ros(start):
    ros = start("jazzy")
    pressed_and_released(ros)

    def tap_the_joystick():
        ros.send(("joystick", EStop()))
        ros.send(("joystick", EStop(active=False)))

    assert "a stop was heard while" in ros.clear(tap_the_joystick).message
    assert ros.told("E-stop from joystick")
    ros.run(2.0)
    assert ros.status.latched


@pytest.mark.parametrize("has_resumed", [False, True])
def test_after_a_stall_a_request_waits_for_an_estop_that_is_still_unread(start, has_resumed):
    ros = start()
    button = pressed_and_released(ros)
    ros.is_executor_stalled = True
    ros.run(0.8)
    ros.is_executor_stalled = False
    if has_resumed:
        ros.run(0.1)
    assert not ros.clear(say(button, False), say(button, True)).success
    assert ros.status.latched
    button.publish(data=False)
    assert ros.clear().success


def test_a_request_is_refused_if_the_node_stalls_for_as_long_as_it_can_wait(start):
    ros = start()
    pressed_and_released(ros)
    ros.is_executor_stalled = True
    ros.run(0.3)
    assert "the node has stalled" in ros.clear().message
    assert ros.status.latched


@pytest.mark.parametrize("has_resumed", [False, True])
def test_a_joysticks_clear_from_the_backlog_does_not_undo_a_later_tap(start, has_resumed):
    ros = start(changes={"ros.topics.joy": "/arm/joy", "joystick": "extreme-3d-pro"})
    button = ros.publisher("button", ESTOP)
    stick = ros.publisher("joy_node", "/arm/joy")

    def press_clear():
        ros.run(0.02, joy(stick, EXTREME))
        ros.run(0.02, joy(stick, EXTREME, 7))

    ros.run(0.1)
    ros.is_executor_stalled = True
    ros.run(0.3)
    ros.is_executor_stalled = not has_resumed
    tap(button)
    ros.run(0.1)
    press_clear()
    assert ros.status.latched
    assert ros.told("the node has stalled")
    ros.is_executor_stalled = False
    ros.run(0.6)
    press_clear()
    assert not ros.status.latched


def test_a_held_estop_is_reported_once_however_often_it_is_sent(start):
    ros = start()
    first = ros.publisher("first", ESTOP)
    second = ros.publisher("second", ESTOP)
    ros.run(0.5, say(first, True))
    ros.run(0.5, say(first, True), say(second, True))
    stops = [event.text for event in ros.events if event.kind == "estop"]
    assert stops == [f"E-stop from /first on {ESTOP}", f"E-stop from /second on {ESTOP}"]


def test_an_error_in_the_thread_that_hears_messages_is_raised(start):
    ros = start()
    ros.break_the_executor(ValueError("broken"))
    with pytest.raises(ValueError, match="broken"):
        ros.run(0.1)
