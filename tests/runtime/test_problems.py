"""All of an arm.yaml's errors at once."""

import pytest

from armwright import InputError
from armwright.examples.catalog import example_files
from armwright.runtime import load_config
from armwright.runtime.config import find_problems

SOUND = example_files("teleop")[0].read_text()


def mistyped(*changes):
    text = SOUND
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    return text


def test_a_sound_file_has_none(write):
    assert find_problems(write("arm.yaml", SOUND)) == []


def test_each_mistake_is_told_once_as_it_would_be_alone(write):
    mistakes = [
        ("margin: 2 deg", "margin: 2 kg"),
        ("recovery:", "recovry:"),
        ("rate: 100 Hz", "rate: 5 Hz"),
        ("watchdog: 0.2 s", "watchdog: soon"),
        ("shoulder: brake", "shoulder: breaks"),
        ("linear_speed: 0.2 m/s", "linear_speed: -1"),
        ("{joint: gripper}", "{joint: claw}"),
        ("delay: 5 ms", "delay: 5 s"),
        ("joint_message: JointState", "joint_message: Joints"),
        ("- ground", "- floor"),
        ("latency: 50 ms", "latency: 50 mm"),
    ]
    alone = []
    for mistake in mistakes:
        with pytest.raises(InputError) as raised:
            load_config(write("arm.yaml", mistyped(mistake)))
        alone.append(str(raised.value))
    found = find_problems(write("arm.yaml", mistyped(*mistakes)))
    assert [str(error) for error in found] == alone


def test_two_joints_can_be_wrong_under_one_required_key(write):
    text = mistyped(("shoulder: brake", "shoulder: x"), ("elbow: brake", "elbow: y"))
    keys = [error.key for error in find_problems(write("arm.yaml", text))]
    assert keys == ["safety.unpowered.shoulder", "safety.unpowered.elbow"]


def test_a_missing_key_hides_no_mistake_after_it(write):
    text = example_files("teleop-pwm")[0].read_text().replace("  port: /dev/ttyACM0\n", "")
    text = text.replace("count: 0.088 deg", "count: 1 kg", 1).replace("0.9 rad/s", "fast")
    assert {error.key for error in find_problems(write("arm.yaml", text))} == {
        "driver.port",
        "driver.joints.base_yaw.count",
        "driver.joints.shoulder.full_speed",
    }


@pytest.mark.parametrize(
    ("example", "old", "new"),
    [
        ("teleop-pwm", "type: pwm", "type: pw"),
        ("teleop-pwm", "port:", "prot:"),
        ("teleop-pwm", "full_speed: 0.9", "ful_speed: 0.9"),
        ("teleop", "gripper: {", "gripperx: {"),
    ],
)
def test_one_slip_is_one_error(write, example, old, new):
    text = example_files(example)[0].read_text()
    assert len(find_problems(write("arm.yaml", text.replace(old, new)))) == 1


def test_without_its_arm_the_rest_is_checked_as_far_as_it_can_be(write):
    text = mistyped(("arm: rover ", "arm: rovver "), ("linear_speed:", "speed:"))
    assert [error.key for error in find_problems(write("arm.yaml", text))] == ["arm", "modes.speed"]


@pytest.mark.parametrize("text", ["", "arm: [", "<robot/>", "- 1", "version: 9\narm: rover\nx: 1"])
def test_a_file_that_cannot_be_read_has_the_error_of_loading_it(write, text):
    path = write("arm.yaml", text)
    with pytest.raises(InputError) as raised:
        load_config(path)
    assert [str(error) for error in find_problems(path)] == [str(raised.value)]
