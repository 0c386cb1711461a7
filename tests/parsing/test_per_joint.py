"""Values by the type of joint, in every file that has per-joint values."""

import re

import numpy as np
import pytest
from support.references import close

from armwright.lab.setup import load_setup
from armwright.parsing import InputError, units
from armwright.parsing.yaml_file import parse_yaml
from armwright.runtime import load_config
from armwright.verification.campaign.axes import read_axes
from armwright.verification.study import read_study

ARM = """\
version: 1
convention: standard
joints:
  - {name: a, a: 0.3, mass: 1, inertia: [0.01, 0.01, 0.01]}
  - {name: b, a: 0.3, mass: 1, inertia: [0.01, 0.01, 0.01]}
  - {name: finger, a: 0.3, mass: 1, inertia: [0.01, 0.01, 0.01], type: prismatic}
"""
STUDY = """\
version: 1
arm: arm.yaml
move: {from: 0, to: {revolute: 0.5, prismatic: 10 mm}, duration: 1}
controller: {type: feedforward-pid, omega: {revolute: 20, prismatic: 30 rad/s}}
requirements: {tracking_error: {revolute: 5 mrad, b: 1 mrad, prismatic: 10 %}}
"""
TELEOP = """\
version: 1
arm: arm.yaml
limits:
  velocity: {revolute: 30 deg/s, prismatic: 20 mm/s}
  acceleration: {revolute: 5, prismatic: 1 m/s^2}
  range: {revolute: [-1, 1], prismatic: [0, 50 mm]}
  clearance: unchecked
safety:
  following_error: {revolute: 0.2, prismatic: 3 mm}
  unpowered: {revolute: brake, prismatic: self-locking}
"""


@pytest.fixture
def study(write):
    write("arm.yaml", ARM)
    return write("study.yaml", STUDY)


def values(text, names, types):
    return [entry.value for entry in parse_yaml(text, "f").per_joint(names, types)]


def test_a_study_takes_them_and_a_name_goes_before_its_type(study):
    case = read_study(study, {"loop.encoder": "{revolute: 0.1 mrad, prismatic: 0.01 mm}"}).cases[0]
    close(case.setup.loop.encoder, [1e-4, 1e-4, 1e-5], 1e-18)
    close(case.setup.move.target, [0.5, 0.5, 0.01], 1e-15)
    close(case.setup.controller.settings["omega"], [20, 20, 30], 0)
    assert case.limits["tracking_error"] == pytest.approx({"a": 5e-3, "b": 1e-3, "finger": 1e-3})


def test_a_range_to_vary_takes_them(study):
    ends = "{from: 0, to: {revolute: 1 mrad, prismatic: 2 mm}}"
    read = read_study(study, {"vary": f"{{loop.encoder: {ends}}}"})
    close(read_axes(read.vary, read, 4)[0].high, [1e-3, 1e-3, 2e-3], 1e-18)


def test_teleoperation_and_the_lab_take_them(study, write):
    config = load_config(write("teleop.yaml", TELEOP))
    close(config.limits.velocity, [np.pi / 6, np.pi / 6, 0.02], 1e-15)
    close(config.limits.range, [[-1, 1], [-1, 1], [0, 0.05]], 1e-15)
    close(config.safety.following_error, [0.2, 0.2, 0.003], 1e-15)
    assert config.safety.unpowered == ("brake", "brake", "self-locking")
    lab = write("lab.yaml", "version: 1\narm: arm.yaml\nstart: {revolute: 1, prismatic: 5 mm}")
    close(load_setup(lab).start, [1, 1, 0.005], 1e-15)


@pytest.mark.parametrize("name", ["a", "revolute"])
@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("loop.encoder", "0.1 mrad"),
        ("loop.encoder", "0.01 mm"),
        ("loop.noise", "0.001 kg"),
        ("plant.armature", "0.1 kg m^2"),
        ("controller.integral_limit", "2 Nm"),
        ("requirements.peak_velocity", "30 deg/s"),
    ],
)
def test_one_unit_for_both_types_gets_advice_that_works(study, write, name, key, value):
    write("arm.yaml", ARM.replace("name: a,", f"name: {name},"))
    others = {"move.to": 0.1, "controller.omega": 20}
    with pytest.raises(InputError) as caught:
        read_study(study, others | {key: value})
    read_study(study, others | {key: re.search(r"\{.*\}", caught.value.fix)[0]})


def test_a_joint_that_is_named_after_a_type_keeps_its_key():
    types = ["revolute", "revolute", "prismatic"]
    assert values("{revolute: 1, prismatic: 2}", ["Revolute", "b", "c"], types) == ["1", None, "2"]


def test_a_type_that_the_arm_lacks_is_refused_only_if_nothing_else_is_given():
    assert values("{revolute: 1, prismatic: 2}", ["a"], ["revolute"]) == ["1"]
    with pytest.raises(InputError, match="the arm has no prismatic joint"):
        values("{prismatic: 2}", ["a"], ["revolute"])


def test_an_arm_of_one_type_is_still_advised_of_its_units():
    (entry,) = parse_yaml("5 mm", "f").per_joint(["a"], ["revolute"])
    with pytest.raises(InputError, match="Give it in rad"):
        entry.quantity(units.ANGLE)
