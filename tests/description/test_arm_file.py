import math

import pytest
from support.studies import LIMITED_ARM, STUDY, edited

import armwright as aw


def test_limits_and_poses(write):
    text = edited(LIMITED_ARM, "[-1, 1.5]", "[-90 deg, 1 rev]", "velocity: 3", "velocity: 30 rpm")
    arm = aw.load_arm(write("arm.yaml", text))
    assert arm.range.ravel() == pytest.approx([-math.pi / 2, math.tau, 0, 2])
    assert arm.max_velocity == pytest.approx([math.pi, math.inf])
    assert arm.max_torque.tolist() == [math.inf, 12]
    assert arm.poses["home"].tolist() == [0, 0.5]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("convention: standard\n", "", "convention: is missing"),
        ("version: 1\n", "", "version: is missing"),
        ("version: 1\n", "version: 2\nnovelty: 1\n", ":1: version: this release can't read"),
        ("a: 0.4", "a: 0.4, alpha: 90", ":5: joints.0..alpha: '90' has no unit.*'90 deg'"),
        ("[0, 2]", "[-170, 170]", ":6: .*'-170 deg'"),
        ("[0, 2]", "[2, 0]", "lower end first"),
        ("mass: 3", "mas: 3", ":5: .*Did you mean 'mass'"),
        ("mass: 3", "mass: 3,5", ":5: .*a comma splits a number"),
        ("mass: 3", "mass: -3", "zero or more"),
        ("mass: 3, ", "", "mass: is missing"),
        ("mass: 3", "mass: 3, friction: {positive: 1, negative: -1}", "zero or more"),
        ("mass: 3", "mass: 3, armature: 1, gear_ratio: 5", "Keep one"),
        ("mass: 3", "mass: 3, rotor_inertia: 1", "gear_ratio: is missing"),
        ("mass: 3", "mass: 3, inertia: [1, 1]", "not 3 or 6"),
        ("mass: 3", "mass: 3, type: prismatic, max_torque: 4 Nm", "not a force"),
        ("name: elbow", "name: shoulder", "already a joint named"),
        ("home: [0, 0.5]", "home: [0, 2.5]", ":8: .*outside the range of 'elbow'"),
    ],
)
def test_mistakes_are_located(write, old, new, cause):
    with pytest.raises(aw.InputError, match=cause):
        aw.load_arm(write("arm.yaml", edited(LIMITED_ARM, old, new)))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("arm.yaml", STUDY, "a study, not an arm"),
        ("arm.xml", "<sdf/>", "<sdf> file"),
        ("arm.step", "ISO-10303-21;", "not a kind of arm file"),
        (
            "arm.yaml",
            "version: 1\nconvention: standard\njoints:\n" + "- {a: 1}\n" * 65,
            "limit of 64",
        ),
        ("arm.urdf", " " * (16 * 2**20 + 1), "16 MB"),
    ],
    ids=range(5),
)
def test_files_of_the_wrong_kind_or_size(write, name, text, cause):
    with pytest.raises(aw.InputError, match=cause):
        aw.load_arm(write(name, text))


def test_a_pose_may_give_one_value_for_each_type_of_joint(write):
    text = """version: 1
convention: standard
joints: [{a: 1}, {type: prismatic}, {a: 1}]
poses: {home: {revolute: 500 mrad, prismatic: 250 mm}}"""
    assert aw.load_arm(write("arm.yaml", text)).poses["home"].tolist() == [0.5, 0.25, 0.5]
