"""MJCF's position actuators, and drivetrains in converted files and in `inspect`."""

import json

import mujoco
import numpy as np
import pytest
from typer.testing import CliRunner

import armwright as aw
from armwright.cli.options import app
from armwright.description.assembly import warnings_under
from armwright.description.drivetrain import Servo
from armwright.description.reader import read_description
from armwright.verification.study import read_study

POSITION = '<position joint="j1" kp="30" kv="2" ctrlrange="-1 1"/>'
DRIVEN = """\
version: 1
convention: standard
joints:
  - {name: wrist, a: 0.1, mass: 0.1, actuator: sts3215}
  - name: roll
    a: 0.1
    mass: 0.1
    gear_ratio: 5
    gear: {backlash: 1 deg}
    drive: {type: stepper, holding_torque: 0.4}
    stribeck: {extra: 0.1, speed: 0.1}
    load_friction: 5 %
"""


def mjcf(actuators, more=""):
    return f"""<mujoco><compiler angle="radian"/><worldbody>
<body><joint name="j1" axis="0 1 0" ref="0.2"/><geom size=".1" pos=".2 0 0"/>
<body pos=".4 0 0"><joint name="j2" axis="0 1 0"/><geom size=".1" pos=".2 0 0"/>
</body></body></worldbody><actuator>{actuators}</actuator>{more}</mujoco>"""


def amended(write, keys):
    write("arm.xml", mjcf(POSITION))
    text = f"version: 1\nfrom: arm.xml\njoints:\n  - {{name: j1, {keys}}}\n"
    return read_description(write("arm.yaml", text))


def torque_in_mujoco(path, control, q, qd):
    model = mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(model)
    data.ctrl[0] = control
    data.qpos[0] = q
    data.qvel[0] = qd
    mujoco.mj_forward(model, data)
    return data.qfrc_actuator[0]


@pytest.mark.parametrize(
    ("attributes", "target_of"),
    [
        ('position kp="30" kv="2" ctrlrange="-1 0.5"', lambda u: u),
        ('position kp="30" dampratio="0.7" forcerange="-20 20"', lambda u: u),
        ('position kp="30" dampratio="1" gear="-2" ctrlrange="-1 0.5"', lambda u: -u / 2),
        (
            'general biastype="affine" gainprm="5" biasprm="3 -20 -1" gear="3" ctrlrange="-1 2"',
            lambda u: (5 * u + 3) / 60,
        ),
    ],
)
def test_a_servo_gives_mujoco_s_torque(write, attributes, target_of):
    path = write("arm.xml", mjcf(f'<{attributes} joint="j1"/>'))
    joint = read_description(path).joints["j1"]
    servo = joint.position_actuator
    assert joint.drive is None
    for control, q, qd in np.random.default_rng(0).uniform(-1.5, 1.5, (8, 3)):
        target = np.clip(target_of(control), *(servo.range or (-np.inf, np.inf)))
        torque = servo.stiffness * (target - q) - servo.damping * qd
        limited = np.clip(torque, -joint.max_torque, joint.max_torque)
        assert limited == pytest.approx(torque_in_mujoco(path, control, q, qd))


@pytest.mark.parametrize(
    ("actuators", "more"),
    [
        ('<intvelocity joint="j1" kp="9" actrange="-1 1"/>', ""),
        (POSITION + '<motor joint="j1"/>', ""),
        ('<general joint="j1" biastype="affine" biasprm="0 5 0"/>', ""),
        (POSITION, '<equality><joint joint1="j1" joint2="j2"/></equality>'),
        (POSITION + '<motor joint="j2"/>', '<equality><joint joint1="j2" joint2="j1"/></equality>'),
    ],
)
def test_what_is_no_plain_servo_stays_a_stated_omission(write, actuators, more):
    arm = read_description(write("arm.xml", mjcf(actuators, more)))
    assert arm.joints["j1"].position_actuator is None
    assert "position servo" in " ".join(warnings_under(arm, "position"))


def test_a_servo_s_filter_stays_a_stated_omission(write):
    arm = read_description(write("arm.xml", mjcf('<position joint="j1" timeconst="0.1"/>')))
    warnings = " ".join(warnings_under(arm, "position"))
    assert "dyntype" in warnings
    assert "position servo" not in warnings


def test_a_study_warns_of_the_servo_only_under_torque_commands(write):
    write("arm.xml", mjcf(POSITION + '<position joint="j2" kp="9" kv="1"/>'))
    text = "version: 1\narm: arm.xml\nmove: {from: 0, to: 0.1, duration: 0.2}\ncontroller: "
    under_torque = read_study(write("a.yaml", text + "{type: pd, kp: 9, kd: 1}"), {}).notices
    under_position = read_study(write("b.yaml", text + "{type: setpoint}"), {}).notices
    (only_under_torque,) = set(under_torque) - set(under_position)
    assert "position servo" in only_under_torque
    assert set(under_position) < set(under_torque)


def test_drive_keys_with_no_type_amend_the_file_s_servo(write):
    joint = amended(write, "drive: {stiffness: 50}").joints["j1"]
    assert joint.drive is None
    assert joint.position_actuator == Servo(stiffness=50, damping=2, range=(-1, 1))


def test_an_actuator_ends_the_warnings_about_the_servo_and_the_torque_limit(write):
    before = [warning for warning in amended(write, "mass: 1").warnings if "'j1'" in warning]
    assert len(before) == 2
    assert "'j1'" not in " ".join(amended(write, "actuator: mx-64").warnings)


def test_a_real_file_s_servo(real):
    iiwa = read_description(real / "arms/iiwa14.xml").joints["joint2"]
    assert iiwa.position_actuator == Servo(stiffness=2000, damping=200, range=(-2.0944, 2.0944))


@pytest.mark.parametrize("name", ["arm.urdf", "arm.xml"])
def test_a_converted_file_has_the_torque_limit_and_names_what_it_lacks(write, tmp_path, name):
    arm = aw.load_arm(write("arm.yaml", DRIVEN))
    losses = "\n".join(arm.save(tmp_path / name))
    assert aw.load_arm(tmp_path / name).max_torque == pytest.approx(arm.max_torque)
    for part in ("motors", "gears", "steppers", "Stribeck", "load friction", "servo"):
        assert part in losses


def test_a_servo_on_a_dc_motor_becomes_a_position_actuator(write, tmp_path):
    aw.load_arm(write("arm.yaml", DRIVEN)).save(tmp_path / "arm.xml")
    duty = 5.312 * 0.05
    expected = 1.2116 * (7.4 * duty - 1.2116 * 0.5) / 2.6762
    assert torque_in_mujoco(tmp_path / "arm.xml", 0.15, 0.1, 0.5) == pytest.approx(expected)


def test_inspect_shows_each_part(write):
    path = str(write("arm.yaml", DRIVEN))
    text = CliRunner().invoke(app, ["inspect", path]).stdout
    assert "Motor      wrist: torque_constant 1.2116, resistance 2.6762, voltage 7.4\n" in text
    assert "Gear       roll: ratio 5, efficiency 1, backlash 0.017453" in text
    assert "Drive      roll: type stepper, holding_torque 0.4, steps 200\n" in text
    printed = CliRunner().invoke(app, ["inspect", path, "--json"]).stdout
    _, roll = json.loads(printed)["joints"]
    assert (roll["max_torque"], roll["drive"]["type"], roll["motor"]) == (2, "stepper", None)
