import numpy as np
import pytest
from support.studies import STUDY, run
from support.teleop import FOUR_JOINTS

from armwright import InputError
from armwright.runtime import load_config

LEAST = "version: 1\narm: rover\nsafety: {unpowered: brake}\n"


def test_limits_narrow_the_arms_own(write):
    text = "gripper: {joint: gripper}\nlimits:\n  margin: 5 deg\n  range: {elbow: [-90 deg, 0]}"
    text += "\n  velocity: {elbow: 50 %, gripper: 10 mm/s}"
    limits = load_config(write("arm.yaml", LEAST + text)).limits
    assert limits.range[[0, 2, 6]] == pytest.approx(
        np.array([[-2.91273354, 2.91273354], [-np.pi / 2, 0], [0, 0.04]])
    )
    assert limits.velocity[[0, 2, 6]] == pytest.approx([0.8, 0.4, 0.01])


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("limits: {acceleration: {elbow: 1.5}}", "'elbow' needs 0.558 s to stop"),
        ("limits: {velocity: {elbow: 2}}", "own limit is 0.8"),
        ("limits: {velocity: {elbow: 0}}", "more than zero"),
        ("limits: {range: {elbow: [-90, 90]}}", "radians"),
        ("limits: {margin: {elbow: -1 deg}}", "Keep it inside"),
        ("limits: {velocity: {elbw: 0.1}}", "elbow"),
        ("limits: {clearance: 0}", "unchecked"),
        ("gripper: {joint: elbow}", "moves the tool"),
        ("modes: {enabled: [cartesian]}", "end_effector"),
        ("joystick: {buttons: {estop: 0}}", "two jobs"),
        ("joystick: {buttons: {dead_man: none}}", "dead_man"),
        ("joystick: {end_effector: {x: stick 1}}", "not a control"),
        ("joystick: {dead_zone: 8}", "8 %"),
        ("driver: {type: odriv}", "odrive"),
        ("driver: {type: sim, port: x}", "unknown key 'port'"),
        ("driver: {type: pwm, port: x}", "driver.joints: is missing"),
        ("driver: {type: 'mine.py:Driver'}", "mine.py"),
        ("ros: {topics: {estop: 'e stop'}}", "not a name"),
        ("gate: {poses: [{xyz: [0.5, 0, 0.3]}, home]}", "where the arm starts"),
        ("gate: {poses: [home, stowd]}", "stowed"),
    ],
)
def test_a_wrong_line_is_refused_with_its_fix(write, line, words):
    with pytest.raises(InputError) as caught:
        load_config(write("arm.yaml", LEAST + line))
    assert words in str(caught.value) and caught.value.line in (3, 4)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (STUDY, "is a study"),
        (FOUR_JOINTS, "names no `arm`"),
        ("<robot/>", "not a teleoperation file"),
        ("version: 1\narm: rover", "safety.unpowered: is missing"),
        ("version: 2\narm: rover", "can't read version"),
        ("version: 1\narm: two-link", "has no velocity limit"),
        ("version: 1\narm: two-link\nlimits: {velocity: 1, acceleration: 4}", "not checked"),
    ],
)
@pytest.mark.parametrize("command", ["gate", "teleop"])
def test_a_wrong_file_exits_2(write, command, text, words):
    done = run(command, write("arm.yaml", text))
    assert done.exit_code == 2 and words in done.stderr


def test_teleop_takes_no_stray_option():
    assert "does not take --recrod" in run("teleop", "--recrod", "a.mcap").stderr
