import math

import numpy as np
import pytest
from support.references import assert_agrees_with_pinocchio, close
from support.studies import STUDY, edited
from support.urdf import INERTIA, LIMIT, TWO_JOINTS, joint, link, robot

import armwright as aw
from armwright.mechanics.summary import summary


@pytest.fixture
def load(write):
    return lambda *changes: aw.load_arm(write("arm.urdf", edited(TWO_JOINTS, *changes)))


@pytest.mark.parametrize("none", ["0", "-1"])
def test_limits_of_0_or_minus_1_are_not_given_and_are_asked_for_where_needed(load, write, none):
    arm = load(LIMIT, f'<limit lower="{none}" upper="{none}" effort="{none}" velocity="{none}"/>')
    assert np.isinf([*arm.range.flat, *arm.max_torque, *arm.max_velocity]).all()
    assert (
        "arm.urdf:5: no range or max_torque or max_velocity is given for 'j1', 'j2'"
        in arm.warnings[0]
    )
    study = write("study.yaml", edited(STUDY, "two-link", "arm.urdf"))
    with pytest.raises(aw.InputError, match="needs the torque limit of 'j1'"):
        aw.verify(study, {"requirements.torque_reserve": 0.2})


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        (link("b", mass=None), "arm.urdf:4: .*link 'b'.* has no mass"),
        (link("b", mass=0).replace(INERTIA, INERTIA.replace("0.0", "0e")), "singular: link 'b'"),
    ],
)
def test_without_inertia_kinematics_work_and_dynamics_name_the_link(load, new, cause):
    arm = load(link("b"), new)
    close(arm.pose([1, 1]), load().pose([1, 1]))
    with pytest.raises(aw.InputError, match=cause):
        arm.gravity_torque([0, 0])


def test_impossible_moments_only_warn(pin, load, tmp_path):
    arm = load('izz="0.04"', 'izz="0.35"')
    assert "triangle inequality" in arm.warnings[0]
    assert_agrees_with_pinocchio(pin, arm, tmp_path / "arm.urdf")


@pytest.mark.parametrize(("written", "meant"), [("0 2 0", "0 1 0"), ("0.707 0.707 0", "1 1 0")])
def test_an_axis_is_normalised(load, written, meant):
    pose = load('"0 1 0"', f'"{written}"').pose([1, 2])
    close(pose, load('"0 1 0"', f'"{meant}"').pose([1, 2]))
    close(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), 1e-14)


def test_a_continuous_joint_is_one_unbounded_coordinate(pin, load, tmp_path):
    arm = load('"revolute"', '"continuous"')
    assert (arm.range.tolist(), arm.warnings) == ([[-math.inf, math.inf]] * 2, ())
    assert_agrees_with_pinocchio(pin, arm, tmp_path / "arm.urdf")


def test_mimic_joints_chained_and_declared_before_their_leader(pin, write):
    def mimic(leader, ratio, offset):
        return f'{LIMIT}<mimic joint="{leader}" multiplier="{ratio}" offset="{offset}"/>'

    path = write(
        "arm.urdf",
        robot(
            *map(link, ["base", "a", "b", "c", "d"]),
            joint("first", "base", "a", mimic("second", -2, 0.1)),
            joint("second", "a", "b", mimic("leader", 0.7, 0.3), "prismatic"),
            joint("free", "b", "c", axis="1 0 0"),
            joint("leader", "a", "d", axis="0 0 1"),
        ),
    )
    arm = aw.load_arm(path)
    assert arm.joint_names == ("free", "leader")
    close(arm.range[1], [-2.5 / 1.4, 1.5 / 1.4])
    ties = {"second": ("leader", 0.7, 0.3), "first": ("leader", -1.4, -0.5)}
    assert_agrees_with_pinocchio(pin, arm, path, ties, frames=["c", "d"])


def test_mass_behind_a_rotated_fixed_joint_is_merged_and_its_frame_stays(pin, load, tmp_path):
    arm = load(
        "</robot>", link("camera", mass=3) + joint("f", "a", "camera", "", "fixed") + "</robot>"
    )
    assert_agrees_with_pinocchio(pin, arm, tmp_path / "arm.urdf", frames=["camera"])


def test_damping_and_friction_add(load):
    arm = load(LIMIT, LIMIT + '<dynamics damping="0.5" friction="1"/>')
    close(arm.friction_torque([1, -1]), [1.5, -1.5])


def test_what_the_model_leaves_out_is_listed(load):
    arm = load("</robot>", "<gazebo/><gazebo/></robot>", LIMIT, LIMIT + '<dynamics K="7"/>')
    assert summary(arm)["left_out"] == ["K of <dynamics> (2)", "<gazebo> (2)"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('xyz="0.3 0 0.1"', 'xyz="0,3 0 0"', ":5: <origin>: xyz='0,3 0 0' is not 3 numbers"),
        ('effort="10"', 'effort="${e}"', "xacro"),
        ("</robot>", "", ":7: not valid XML"),
        ("</robot>", joint("j3", "base", "b") + "</robot>", ":7: .*closes a loop"),
        ('parent link="base"', 'parent link="b"', "hangs on a loop"),
        ('parent link="base"', 'parent link="bas"', ":5: .*Did you mean 'base'"),
        ("</robot>", link("stray") + "</robot>", ":7: .*no joint connects"),
        ("<parent", "<parnet", ":5: .*Did you mean 'parent'"),
        (
            '"j1" type="revolute"',
            '"j1" type="floating"',
            r":5: .*floating joint 'j1'.*lock: \[j1\]",
        ),
        (link("b"), "<xacro:hand/>", ":4: .*name in .xacro"),
    ],
)
def test_mistakes_are_refused_at_their_place(load, old, new, cause):
    with pytest.raises(aw.InputError, match=cause):
        load(old, new)


def test_a_joint_may_hang_on_a_world_that_is_not_declared(load):
    bolt = joint("bolt", "world", "base", "", "fixed")
    declared = load("</robot>", f'<link name="world"/>{bolt}</robot>')
    arm = load("</robot>", f"{bolt}</robot>")
    assert (arm.frame_names, arm.warnings) == (("world", "base", "a", "b"), ())
    close(arm.pose([1, 2]), declared.pose([1, 2]))
    moving = load(link("base"), "", 'parent link="base"', 'parent link="world"')
    close(moving.gravity_torque([1, 2]), load().gravity_torque([1, 2]))


def test_unnamed_fingers_are_not_the_tool(write):
    names = ["base", "a", "b", "palm", "left", "right"]
    parents = ["base", "a", "b", "palm", "palm"]
    joints = [
        joint(f"to_{child}", parent, child)
        for parent, child in zip(parents, names[1:], strict=True)
    ]
    assert aw.load_arm(write("arm.urdf", robot(*map(link, names), *joints))).tool == "palm"
