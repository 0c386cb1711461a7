"""The `gamepad` mapping on pads that number their controls differently."""

import contextlib
from collections import Counter

import pytest
from support.desk import desk_with
from support.virtual_joystick import (
    BLUETOOTH_XBOX,
    SWITCH_POWERA,
    TRIGGERS,
    WIRED_XBOX,
    VirtualJoystick,
    VirtualPad,
    sdl_started,
    table,
)

from armwright import InputError
from armwright.runtime import ClearEStop, EStop, Jog, JointGoal, load_config
from armwright.runtime.joystick.input import CommandMapper, Joystick
from armwright.runtime.joystick.mapping import Reading

# What the manual says of each control, under the dead-man switch. The names are SDL's.
EFFECTS = [
    ({"leftx": 1}, {"base_yaw": -1}),
    ({"lefty": 1}, {"shoulder": 1}),
    ({"righty": -1}, {"elbow": 1}),
    ({"rightx": 1}, {}),
    ({"rightshoulder": 1, "leftx": 1}, {"forearm_roll": 1}),
    ({"rightshoulder": 1, "lefty": -1}, {"wrist_pitch": -1}),
    ({"rightshoulder": 1, "rightx": 1}, {"wrist_roll": 1}),
    ({"x": 1}, {"gripper": 1}),
    ({"a": 1}, {"gripper": -1}),
    ({"b": 1}, {"estop": 1}),
    ({"start": 1}, {"clear": 1}),
    ({"dpup": 1}, {"home": 1}),
    ({"dpdown": 1}, {"stowed": 1}),
    ({"dpleft": 1}, {}),
    ({"dpright": 1}, {}),
]
# A file that was fitted to the Bluetooth Xbox pad when `gamepad` went by numbers. Its author left
# `frame` on button 3, which is X on that pad, and the left stick and the E-stop as they were.
RENUMBERED = {
    "mapping": "gamepad",
    "buttons": {"dead_man": 6, "shift": 7, "clear_estop": 11, "mode": 15},
    "gripper": "button 4 - button 0",
    "joints": {"elbow": "-axis 3", "wrist_roll": "shift axis 2", "forearm_roll": "hat y"},
    "end_effector": {"z": "-axis 3", "yaw": "-axis 2"},
}


def gamepad(**keys):
    return {"mapping": "gamepad", **keys}


def meaning(commands):
    """Return what the commands ask for, as signs by joint or by the name of the action."""
    asked = {}
    for command in commands:
        if isinstance(command, Jog):
            asked |= {joint: 1 if v > 0 else -1 for joint, v in command.velocity.items() if v}
        elif isinstance(command, JointGoal):
            asked[command.position] = 1
        elif command == EStop():
            asked["estop"] = 1
        elif command == ClearEStop():
            asked["clear"] = 1
    return asked


def test_letting_go_of_a_trigger_on_a_bluetooth_xbox_pad_moves_nothing():
    with desk_with("gamepad") as desk:
        desk.plug_pad(BLUETOOTH_XBOX)
        # Y has the number that the left bumper has on the wired pad, so both are held.
        desk.run(0.05, leftshoulder=1, y=1, righttrigger=0.5)
        assert desk.arm.status.holder == "joystick"
        assert desk.travel(0.5, righttrigger=0) < 1e-6
        assert desk.moving(righty=-1) == {"elbow": 1}


def try_pad(joystick, pad):
    """Return "whole", "partial" or "refused" if the pad does as the manual says, else "wrong"."""
    notes = []

    def asked(**controls):
        pad.set(**controls)
        messages, events = joystick.poll(0.0)
        notes.extend(event.text for event in events)
        return [command for _, command in messages]

    for _ in range(3):
        asked()
    if not {"leftshoulder", "b"} <= pad.bindings.keys():
        buttons = [name for name, binding in pad.bindings.items() if binding[1] == "b"]
        is_unused = not asked(**dict.fromkeys(buttons, 1)) and "lacks" in notes[-1]
        return "refused" if is_unused else "wrong"
    if asked() or not asked(leftshoulder=1):
        return "wrong"
    effects = [*EFFECTS, *(({name: pull}, {}) for name in TRIGGERS for pull in (0.5, 1))]
    for controls, effect in effects:
        if controls.keys() <= pad.bindings.keys():
            if meaning(asked(**controls)) != effect:
                return "wrong"
            if meaning(asked(**dict.fromkeys(controls, 0))):
                return "wrong"
    if {"back", "y"} <= pad.bindings.keys():
        for button, words in [("back", "end_effector"), ("y", "tool"), ("y", "base")]:
            asked(**{button: 1})
            asked(**{button: 0})
            if words not in notes[-1]:
                return "wrong"
    needed = {name for controls, _ in EFFECTS for name in controls if not name.startswith("dp")}
    if needed | {"back", "y"} <= pad.bindings.keys():
        return "whole"
    return "partial" if "it has no" in notes[-1] else "wrong"


def test_every_pad_in_sdls_table_does_as_the_manual_says_or_says_what_it_lacks():
    config = load_config(None, {"joystick": "gamepad"})
    verdicts = {}
    with sdl_started():
        for line in table():
            with contextlib.closing(Joystick(config)) as joystick:
                pad = VirtualPad(line)
                verdicts[line] = try_pad(joystick, pad)
                pad.unplug()
    counts = Counter(verdicts.values())
    print(f"Of {len(verdicts)} pads: {dict(counts)}")
    assert [line for line, verdict in verdicts.items() if verdict == "wrong"] == []
    assert counts["whole"] > 200


@pytest.mark.parametrize("guid", [WIRED_XBOX, BLUETOOTH_XBOX, SWITCH_POWERA])
def test_names_in_a_file_mean_the_same_on_each_pad(guid):
    section = gamepad(
        buttons={"dead_man": "Left Trigger", "shift": "left_bumper"},
        gripper="right_bumper - a",
        joints={"elbow": "-right_trigger", "shoulder": "dpad_y", "base_yaw": "Right Stick X"},
    )
    with desk_with(section) as desk:
        desk.plug_pad(guid)
        assert desk.moving(rightx=1) == {}
        desk.run(0.05, lefttrigger=1)
        assert desk.moving(rightx=1) == {"base_yaw": 1}
        assert desk.moving(righttrigger=1) == {"elbow": -1}
        assert desk.moving(dpup=1) == {"shoulder": 1}
        assert desk.moving(rightshoulder=1) == {"gripper": 1}
        assert desk.tap("b").state == "estop"


@pytest.mark.parametrize("is_known", [True, False])
def test_a_file_that_was_renumbered_for_its_pad_keeps_every_control_where_it_was(is_known):
    with desk_with(RENUMBERED) as desk:
        desk.plug_pad(BLUETOOTH_XBOX, is_known=is_known)
        desk.run(0.05, leftshoulder=1)
        assert desk.moving(righty=-1) == {"elbow": 1}
        assert desk.moving(leftx=1) == {"base_yaw": -1}
        assert desk.moving(dpup=1) == {"forearm_roll": 1}
        assert desk.moving(y=1) == {"gripper": 1}
        desk.tap("back")
        desk.tap("x")
        assert "end_effector mode and the tool frame" in desk.note
        assert desk.tap("b").state == "estop"
        assert desk.tap("start").state == "holding"


@pytest.mark.parametrize(
    ("is_known", "words"), [(True, "the E-stop is button 1"), (False, "SDL does not know it")]
)
def test_the_operator_is_told_when_a_pad_is_read_by_number(is_known, words):
    with desk_with(RENUMBERED) as desk:
        desk.plug_pad(BLUETOOTH_XBOX, is_known=is_known)
        assert desk.note.startswith("using") and words in desk.note


def test_numbers_for_the_wired_pad_work_on_it_as_before():
    section = gamepad(
        buttons={"dead_man": 5, "shift": 4},
        gripper="axis 5 - axis 2",
        joints={"elbow": "axis 4", "shoulder": "hat x"},
    )
    with desk_with(section) as desk:
        desk.plug_pad(WIRED_XBOX)
        assert desk.note.endswith("in joint mode")
        desk.run(0.05, rightshoulder=1)
        assert desk.moving(righty=1) == {"elbow": 1}
        assert desk.moving(dpright=1) == {"shoulder": 1}
        full_speed = desk.config.limits.velocity[6]
        assert desk.run(0.25, righttrigger=0.5).qd[6] == pytest.approx(full_speed, rel=0.01)


def test_a_numbered_file_does_not_leave_the_presets_sticks_on_a_trigger():
    with desk_with(gamepad(buttons={"dead_man": 6, "mode": 15})) as desk:
        desk.plug_pad(BLUETOOTH_XBOX)
        assert desk.run(0.05, leftshoulder=1, righttrigger=0.5).holder == "joystick"
        assert desk.travel(0.5, righttrigger=0) < 1e-6
        assert desk.moving(righty=-1) == {"elbow": 1}


@pytest.mark.parametrize("reports_triggers", [True, False])
@pytest.mark.parametrize(
    "control", ["axis 5", "axis 5 - axis 2", "right_trigger", "right_trigger - left_trigger"]
)
def test_a_trigger_moves_a_joint_while_it_is_pulled_and_never_at_rest(control, reports_triggers):
    with desk_with(gamepad(joints={"elbow": control})) as desk:
        desk.plug_pad(WIRED_XBOX, reports_triggers=reports_triggers)
        assert desk.run(0.05, leftshoulder=1).holder == "joystick"
        assert desk.moving(righttrigger=1) == {"elbow": 1}
        assert desk.travel(0.3) < 1e-4


def test_an_axis_that_rests_at_its_end_on_an_unknown_pad_is_left_out_and_named():
    with desk_with(gamepad(buttons={"dead_man": 6, "mode": 15})) as desk:
        desk.plug_pad(BLUETOOTH_XBOX, is_known=False)
        desk.run(0.05, leftshoulder=1, righttrigger=0.5)
        assert desk.travel(0.5, righttrigger=0) < 1e-6
        assert desk.moving(leftx=1) == {"base_yaw": -1}
        assert "axis 4 is not used" in desk.note


@pytest.mark.parametrize("speed", ["right_trigger", "-right_trigger"])
def test_a_named_trigger_is_a_lever_over_its_whole_travel(speed):
    with desk_with(gamepad(speed=speed)) as desk:
        desk.plug_pad(BLUETOOTH_XBOX)
        desk.run(0.05, leftshoulder=1, righttrigger=0.25)
        share = 0.25 if speed == "right_trigger" else 0.75
        assert desk.run(0.4, leftx=-1).qd[0] == pytest.approx(0.8 * share, abs=2e-3)


def test_names_are_not_guessed_on_a_pad_that_sdl_does_not_know():
    with desk_with("gamepad") as desk:
        desk.plug_pad(WIRED_XBOX, is_known=False)
        assert desk.run(0.1, leftshoulder=1).holder is None
        assert "is not a gamepad that SDL knows" in desk.note


def test_a_flight_stick_is_passed_over_for_the_pad_beside_it():
    with desk_with("gamepad") as desk:
        VirtualJoystick(axes=6)
        desk.plug_pad(BLUETOOTH_XBOX)
        assert desk.run(0.05, leftshoulder=1).holder == "joystick"


def test_a_number_that_is_the_estops_button_on_this_pad_is_refused_and_works_on_another():
    section = gamepad(buttons={"estop": "right_stick_button", "frame": 14})
    with desk_with(section) as desk:
        desk.plug_pad(BLUETOOTH_XBOX)
        assert "`buttons.estop` and `buttons.frame` on one button" in desk.note
        assert desk.run(0.05, leftshoulder=1).holder is None
    with desk_with(gamepad(buttons={"estop": "right_stick_button", "frame": 12})) as desk:
        desk.plug_pad(SWITCH_POWERA)
        assert desk.tap("rightstick").state == "estop"


@pytest.mark.parametrize(
    ("keys", "key", "words"),
    [
        ({"buttons": {"dead_man": "b"}}, "buttons.dead_man", "b has two jobs"),
        ({"buttons": {"dead_man": 1}}, "buttons.dead_man", "button 1 has two jobs"),
        ({"buttons": {"estop": "a"}}, "buttons.estop", "`gripper`"),
        ({"buttons": {"estop": "none"}}, "buttons.estop", "has no button"),
        ({"buttons": {"estop": "strat"}}, "buttons.estop", "Did you mean 'start'"),
        ({"buttons": {"estop": "left_stick_x"}}, "buttons.estop", "not a button"),
        ({"joints": {"elbow": "-rigth_stick_y"}}, "joints.elbow", "Did you mean 'right_stick_y'"),
        ({"joints": {"elbow": "left_trigger x"}}, "joints.elbow", "not a control"),
        ({"poses": {"home": "b"}}, "poses.home", "`buttons.estop`"),
        ({"poses": {"home": 2}}, "poses.home", "`gripper`"),
        ({"poses": {"hoem": "guide"}}, "poses.hoem", "Did you mean 'home'"),
    ],
)
def test_a_wrong_mapping_is_refused_at_its_key(keys, key, words):
    with pytest.raises(InputError) as caught:
        load_config(None, {"joystick": gamepad(**keys)})
    assert f"joystick.{key}" in str(caught.value) and words in str(caught.value)


def test_readings_can_be_built_from_raw_numbers_or_in_sdls_order():
    config = load_config(None, {"joystick": "gamepad"})
    buttons = [0] * 15
    buttons[9] = 1
    in_order = Reading.from_game_controller([0, 0, 0, -1, 0, 0], buttons)
    raw = Reading([0, 0, -1, 0, -1, -1], [0, 0, 0, 0, 1, 0, 0, 0], [0, 0])
    for reading in (in_order, raw):
        assert meaning(CommandMapper(config, config.joystick).commands(reading)) == {"elbow": 1}
    needs = [config.joystick.needs(kind) for kind in ("axis", "button", "hat")]
    assert needs == [5, 8, 0]
