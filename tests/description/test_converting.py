import json

import mujoco
import numpy as np
import pytest
import trimesh
from support.references import assert_agrees_with_mujoco, assert_agrees_with_pinocchio, close
from support.studies import edited, run
from support.trees import random_mjcf, random_urdf
from support.urdf import TWO_JOINTS, link, solid

import armwright as aw
from armwright.description import bundled_arms, transforms

MASSLESS = ("painter", "slider-painter")
TIES = {"gripper_mirror": ("gripper", 1, 0)}


@pytest.fixture(params=[*bundled_arms(), "tree.urdf", "tree.xml"])
def arm(request, write):
    name = request.param
    if "." not in name:
        return aw.load_arm(name)
    return aw.load_arm(write(name, random_urdf(3) if "urdf" in name else random_mjcf(3)))


def test_urdf_loads_in_pinocchio_with_the_same_kinematics_and_mass_matrix(pin, arm, tmp_path):
    lost = " ".join(arm.save(tmp_path / "out.urdf"))
    again, q = aw.load_arm(tmp_path / "out.urdf"), np.linspace(0.2, 1, len(arm.joint_names))
    assert ("armature" in lost) == arm.armature.any()
    np.testing.assert_array_equal(
        [again.range.T[0], again.max_torque], [arm.range.T[0], arm.max_torque]
    )
    for frame in arm.frame_names[::2]:
        close(again.pose(q, frame), arm.pose(q, frame))
    if arm.name not in MASSLESS:
        close(again.mass_matrix(q), arm.without_armature().mass_matrix(q))
        assert_agrees_with_pinocchio(pin, again, tmp_path / "out.urdf", TIES)
    model = pin.buildModelFromUrdf(str(tmp_path / "out.urdf"))
    assert pin.buildGeomFromUrdf(model, str(tmp_path / "out.urdf"), pin.VISUAL).ngeoms >= 2


def test_mjcf_loads_in_mujoco_with_the_same_mechanics(arm, tmp_path):
    lost = " ".join(arm.save(tmp_path / "out.xml"))
    model, again = (
        mujoco.MjModel.from_xml_path(str(tmp_path / "out.xml")),
        aw.load_arm(tmp_path / "out.xml"),
    )
    assert model.ngeom >= 2
    assert ("made-up" in lost) == (arm.name in MASSLESS)
    assert_agrees_with_mujoco(again if arm.name in MASSLESS else arm, model, TIES, [arm.tool])
    np.testing.assert_array_equal(
        [*again.range.T, again.max_torque], [*arm.range.T, arm.max_torque]
    )
    assert {k: list(v) for k, v in again.poses.items()} == {
        k: list(v) for k, v in arm.poses.items()
    }


@pytest.mark.parametrize("out", ["out.urdf", "out.xml"])
def test_shapes_survive(tmp_path, out):
    rover = aw.load_arm("rover")
    rover.save(tmp_path / out)
    (tmp_path / "arm.yaml").write_text(
        f"version: 1\nfrom: {out}\n"
        "ignore_collisions: [[left_finger, right_finger], [base, upper_arm], [wrist, hand]]"
    )
    q = rover.poses["stowed"]
    close(
        aw.load_arm(tmp_path / "arm.yaml").clearance(q).distance, rover.clearance(q).distance, 1e-6
    )


def test_meshes_go_along_through_both_formats(pin, write, tmp_path):
    write("box.dae", trimesh.creation.box((1, 2, 4)).export(file_type="dae"))
    shapes = solid('<mesh filename="box.dae" scale=".1 .1 .1"/>', "visual")
    source = write("arm.urdf", edited(TWO_JOINTS, link("b"), link("b", shapes)))
    aw.load_arm(source).save(tmp_path / "out.xml")
    aw.load_arm(tmp_path / "out.xml").save(tmp_path / "back.urdf")
    path = str(tmp_path / "back.urdf")
    (drawn,) = pin.buildGeomFromUrdf(pin.buildModelFromUrdf(path), path, pin.VISUAL).geometryObjects
    vertices = trimesh.load_mesh(drawn.meshPath).vertices @ drawn.placement.rotation.T
    close(np.ptp(vertices, axis=0), [0.1, 0.2, 0.4], 1e-6)


def test_impossible_moments_are_mended_for_mujoco_with_a_warning(write, tmp_path):
    arm = aw.load_arm(write("arm.urdf", edited(TWO_JOINTS, 'izz="0.04"', 'izz="0.35"')))
    assert "impossible moments of inertia" in arm.save(tmp_path / "out.xml")[0]
    assert mujoco.MjModel.from_xml_path(str(tmp_path / "out.xml")).nv == 2


@pytest.mark.parametrize("pitch", [0.3, np.pi / 2, -np.pi / 2, np.pi / 2 - 1e-9, np.pi])
def test_rotations_survive_being_written_down(pitch):
    X = transforms.from_xyz_rpy([0, 0, 0], [0.7, pitch, -2.1])
    close(transforms.from_xyz_rpy([0, 0, 0], transforms.rpy_of(X)), X, 1e-14)
    close(transforms.from_xyz_wxyz([0, 0, 0], transforms.wxyz_of(X)), X, 1e-14)


def test_the_commands(write, tmp_path):
    result = run("convert", "rover", tmp_path / "rover.urdf")
    assert (result.exit_code, "URDF can't hold armature" in result.stderr) == (0, True)
    assert "gripper_mirror = 1 * gripper + 0" in run("inspect", tmp_path / "rover.urdf").stdout
    data = json.loads(run("inspect", "two-link", "--json").stdout)
    assert [(j["name"], j["range"], j["max_torque"], j["mass"]) for j in data["joints"]] == [
        ("shoulder", [None, None], 40, 3),
        ("elbow", [None, None], 12, 2),
    ]
    source = write("arm.urdf", TWO_JOINTS)
    for out, cause in ((source, "is read from"), (tmp_path / "arm.sdf", ".urdf or .xml")):
        result = run("convert", source, out)
        assert (result.exit_code, cause in result.stderr) == (2, True)
    assert source.read_text() == TWO_JOINTS


def test_a_mesh_that_is_there_is_used_again_or_left_alone(write, tmp_path):
    text = """<mujoco><asset><mesh file="m.obj"/></asset><worldbody><body name="b">
    <joint name="j"/><geom type="mesh" mesh="m"/></body></worldbody></mujoco>"""
    source = write("a.xml", text)
    trimesh.creation.box((1, 2, 3)).export(tmp_path / "m.obj")
    aw.load_arm(source).save(tmp_path / "b.urdf")
    folder = tmp_path / "b_meshes"
    first = (folder / "mesh0.obj").read_bytes()
    aw.load_arm(source).save(tmp_path / "b.urdf")
    assert [file.name for file in folder.iterdir()] == ["mesh0.obj"]
    aw.load_arm(tmp_path / "b.urdf").save(tmp_path / "b.xml")
    assert mujoco.MjModel.from_xml_path(str(tmp_path / "b.xml")).nmesh == 1
    trimesh.creation.icosphere(1).export(tmp_path / "m.obj")
    aw.load_arm(write("c.xml", text)).save(tmp_path / "b.xml")
    assert "mesh0.obj" not in (tmp_path / "b.xml").read_text()
    assert (folder / "mesh0.obj").read_bytes() == first
