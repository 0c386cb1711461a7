"""Other people's files, each against Pinocchio or MuJoCo."""

import re

import mujoco
import pytest
import xacro
from support.references import assert_agrees_with_mujoco, assert_agrees_with_pinocchio, close

import armwright as aw


@pytest.mark.parametrize(
    ("name", "joints", "tool", "ties"),
    [
        ("ur5.urdf", 6, "tool0", {}),
        ("panda.urdf", 8, "panda_hand_tcp", {"panda_finger_joint2": ("panda_finger_joint1", 1, 0)}),
        ("double_pendulum.urdf", 2, "link3", {}),
        ("koch_low_cost.urdf", 5, "gripper-static-motor_v2_1", {}),
    ],
)
def test_urdf(pin, real, name, joints, tool, ties):
    arm = aw.load_arm(real / "arms" / name)
    assert (len(arm.joint_names), arm.tool) == (joints, tool)
    assert_agrees_with_pinocchio(pin, arm, real / "arms" / name, ties)


def test_xacro(pin, real, write, monkeypatch):
    package = (real / "arms/annin_ar4_description").resolve()
    source = package / "urdf/ar.urdf.xacro"
    with pytest.raises(aw.InputError, match="needs the argument 'ar_model'"):
        aw.load_arm(source)
    arm = aw.load_arm(source, {"ar_model": "mk3"})
    assert (len(arm.joint_names), arm.tool) == (7, "ee_link")
    assert "no max_torque is given for 'joint_1'" in arm.warnings[0]
    monkeypatch.setattr("xacro.substitution_args._eval_find", lambda _: str(package))
    text = xacro.process_file(str(source), mappings={"ar_model": "mk3"}).toxml()
    expanded = write("ar.urdf", text.replace('effort="-1"', 'effort="1"'))  # Pinocchio refuses -1.
    assert_agrees_with_pinocchio(
        pin, arm, expanded, {"gripper_jaw2_joint": ("gripper_jaw1_joint", 1, 0)}
    )


def without(text, *patterns):
    for pattern in patterns:
        text = re.sub(pattern, "", text, flags=re.DOTALL)
    return mujoco.MjModel.from_xml_string(text)


MESHES = (r"<mesh [^>]*>", r"<geom [^>]*mesh=[^>]*>")


def test_iiwa14(real):
    arm = aw.load_arm(real / "arms/iiwa14.xml")
    assert arm.max_torque.tolist() == [float("inf")] * 7
    assert_agrees_with_mujoco(arm, without((real / "arms/iiwa14.xml").read_text(), *MESHES))


def test_xarm7_loads_with_the_joints_locked_that_its_refusal_names(real, write):
    source = (real / "arms/xarm7.xml").resolve()
    with pytest.raises(aw.InputError, match=r"tendon 'split'.*closed loop") as caught:
        aw.load_arm(source)
    lock = re.search(r"`(lock: .*)`", caught.value.fix)[1]
    arm = aw.load_arm(write("arm.yaml", f"version: 1\nfrom: {source}\n{lock}"))
    assert (arm.tool, arm.max_torque.tolist()) == ("link_tcp", [50, 50, 30, 30, 30, 20, 20])
    gripper = r'<joint name="(left|right)[^>]*>', r"<(tendon|equality|actuator|keyframe)>.*?</\1>"
    assert_agrees_with_mujoco(arm, without(source.read_text(), *MESHES, *gripper))


def test_a_mass_that_needs_a_missing_mesh_is_refused(real):
    with pytest.raises(aw.InputError, match=r"koch_low_cost.xml:\d+: .*mass of body 'joint1'"):
        aw.load_arm(real / "arms/koch_low_cost.xml")


def test_the_bundled_seven_axis_has_the_figures_of_its_source(real):
    ours, theirs = aw.load_arm("seven-axis"), aw.load_arm(real / "arms/arm7.xml")
    q, qd, qdd = [0.3, 1.7, -0.5, 2.8, 0.9, 2.0, -1.0], [1, -2, 3, 1, 2, -1, 2], [3] * 7
    close(ours.pose(q), theirs.pose(q))
    close(ours.mass_matrix(q), theirs.mass_matrix(q))
    close(ours.inverse_dynamics(q, qd, qdd), theirs.inverse_dynamics(q, qd, qdd))
    for key in ("range", "max_torque"):
        close(getattr(ours, key), getattr(theirs, key))
    assert {k: v.tolist() for k, v in ours.poses.items()} == {
        k: v.tolist() for k, v in theirs.poses.items()
    }
