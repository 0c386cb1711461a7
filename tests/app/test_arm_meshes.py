"""Packages, missing meshes and long joint names, in a browser."""

import shutil

import pytest
import trimesh
from support.driving import motors_off
from support.widths import check_widths

pytestmark = pytest.mark.usefixtures("small_views")

BOX = trimesh.creation.box([1, 0.1, 0.1]).export(file_type="stl")
BALL = trimesh.creation.icosphere(0).export(file_type="stl")
MASS = """<inertial><mass value="1"/>
  <inertia ixx="0.1" iyy="0.1" izz="0.1" ixy="0" ixz="0" iyz="0"/></inertial>"""
# Like the UR5, it has one small box, which is all that is left to draw without its meshes.
URDF = f"""<robot name="pointer">
  <link name="base"/>
  <link name="boom"><visual><geometry><mesh filename="package://kit/meshes/visual/boom.stl"/>
  </geometry></visual>{MASS}</link>
  <link name="jib"><visual><geometry><mesh filename="../meshes/jib.stl"/></geometry></visual>
  {MASS}</link>
  <link name="tip"><collision><geometry><box size="0.01 0.01 0.01"/></geometry></collision></link>
  <joint name="shoulder_pan_joint" type="revolute"><parent link="base"/><child link="boom"/>
    <axis xyz="0 0 1"/><limit lower="-2" upper="2" effort="5" velocity="1"/></joint>
  <joint name="left_manipulator_forearm_roll_joint" type="revolute"><parent link="boom"/>
    <child link="jib"/><origin xyz="0.5 0 0"/><axis xyz="0 0 1"/>
    <limit lower="-2" upper="2" effort="5" velocity="1"/></joint>
  <joint name="end" type="fixed"><parent link="jib"/><child link="tip"/><origin xyz="0.3 0 0"/>
  </joint>
</robot>"""
TELEOP = """version: 1
arm: pointer/pointer.urdf
limits: {acceleration: 10, clearance: unchecked}
safety: {unpowered: brake}
modes: {enabled: [joint]}
"""
STICKS = "v.sticks.filter(s => s.visible && s.scale.y > 1e-6).map(s => +s.scale.y.toFixed(3))"


def is_drawn(user, faces, sticks):
    meshes = "v.shapes.filter(s => s.material.flatShading).map(s => s.geometry.index.count / 3)"
    user.until(lambda: user.view(f"v.pending ? null : [{meshes}, {STICKS}]") == [faces, sticks])


@pytest.fixture
def kit(write):
    write("elsewhere/kit/meshes/visual/boom.stl", BOX)
    write("elsewhere/kit/meshes/jib.stl", BALL)
    write("elsewhere/kit/package.xml", "<package><name>kit</name></package>")
    return write("elsewhere/kit/urdf/pointer.urdf", URDF).parents[1]


@pytest.mark.firefox
def test_a_package_opens_as_a_zip_or_as_a_folder(visit, kit, folder):
    user = visit()
    user.upload(shutil.make_archive(kit.parent / "download", "zip", kit.parent, "kit"))
    user.sees(".joint-list", "shoulder_pan_joint")
    is_drawn(user, [12, 20], [])
    (kit / "meshes/jib.stl").write_bytes(BOX)
    user.choose_folder(lambda: user.press("Open folder…"), kit)
    is_drawn(user, [12, 12], [])
    assert (folder / "kit/meshes/jib.stl").read_bytes() == BALL


def test_meshes_are_added_by_a_second_open(visit, kit):
    user = visit()
    user.upload(kit / "urdf/pointer.urdf")
    user.sees(".joint-list", "shoulder_pan_joint")
    user.upload(kit / "meshes/visual/boom.stl")
    is_drawn(user, [12], [0.3])
    user.sees(".mesh-notice", "../meshes/jib.stl")
    user.choose_folder(lambda: user.press("Add their folder…"), kit)
    is_drawn(user, [12, 20], [])
    assert not user.page.locator(".mesh-notice").is_visible()


def test_links_without_their_meshes_are_sticks_on_the_drive_page_too(visit, kit, folder):
    user = visit()
    user.upload(kit / "urdf/pointer.urdf")
    user.sees(".joint-list", "shoulder_pan_joint")
    is_drawn(user, [], [0.5, 0.3])
    (folder / "drive.yaml").write_text(TELEOP)
    user.go("Drive")
    user.sees(".gauges", "°")
    motors_off(user)
    user.choose("Arm", "drive.yaml")
    user.press("Start")
    user.sees(".gauges", "shoulder_pan_joint")
    is_drawn(user, [], [0.5, 0.3])
    check_widths(user, ".gauges .name, .gauges .range")


def test_no_joint_name_is_cut_off(visit, kit):
    user = visit()
    user.type("name 1", "left_manipulator_forearm_roll_joint")
    user.sees(".slider", "left_manipulator_forearm_roll_joint")
    user.type("joint 2", "left_manipulator_forearm_roll_joint")
    user.until(lambda: user.page.locator(".slider").count() == 1)
    check_widths(user, ".slider > :first-child, [aria-label^='name '], [aria-label^='joint ']")
    user.upload(kit / "urdf/pointer.urdf")
    user.sees(".slider", "shoulder_pan_joint")
    check_widths(user, ".slider > :first-child, .joint-list > *")
    user.go("Paint")
    user.tab("Jog")
    user.choose("Arm", "pointer/pointer.urdf")
    user.sees(".slider", "shoulder_pan_joint")
    check_widths(user, ".slider > :first-child")
