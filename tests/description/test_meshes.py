import numpy as np
import pytest
import trimesh
from support.references import close
from support.studies import edited
from support.urdf import TWO_JOINTS, link, solid

import armwright as aw
from armwright.mechanics.arm import description_of
from armwright.mechanics.summary import summary

BOX = trimesh.creation.box((100, 200, 400))
FILES = {
    "binary.STL": BOX.export(file_type="stl"),
    "text.stl": BOX.export(file_type="stl_ascii"),
    "box.obj": BOX.export(file_type="obj"),
    "box.dae": BOX.export(file_type="dae"),
}


def with_mesh(reference, scale="1 1 1"):
    return edited(
        TWO_JOINTS, link("b"), link("b", solid(f'<mesh filename="{reference}" scale="{scale}"/>'))
    )


def mesh_of(arm):
    return description_of(arm).link("b").collision[0].mesh


@pytest.mark.parametrize("name", FILES)
def test_each_format_is_read_with_its_scale(write, name):
    write(name, FILES[name])
    arm = aw.load_arm(write("arm.urdf", with_mesh(name, "0.001 -0.002 0.001")))
    read = trimesh.Trimesh(*mesh_of(arm).triangles)
    close([*read.extents, read.volume], [0.1, 0.4, 0.4, 0.016])


def test_a_dae_in_millimetres(write):
    text = edited(
        FILES["box.dae"].decode(), "<up_axis>", '<unit name="mm" meter="0.001"/><up_axis>'
    )
    write("box.dae", text)
    vertices, _ = mesh_of(aw.load_arm(write("arm.urdf", with_mesh("box.dae")))).triangles
    close(np.ptp(vertices, axis=0), [0.1, 0.2, 0.4])


@pytest.mark.parametrize(
    ("reference", "location"),
    [
        ("package://mine/shapes/box.obj", "ws/checkout/shapes/box.obj"),
        ("package://other/shapes/box.obj", "ws/renamed/shapes/box.obj"),
        ("package://other/shapes/box.obj", "ros1/stack/other/shapes/box.obj"),
        ("package://other/shapes/box.obj", "ros2/share/other/shapes/box.obj"),
        ("package://unknown/shapes/box.obj", "ws/checkout/urdf/box.obj"),
        ("file:///elsewhere/ada/mine/shapes/box.obj", "ws/checkout/shapes/box.obj"),
        ("file:///C:\\Robots\\my%20box.obj", "ws/checkout/urdf/meshes/my box.obj"),
        ("../shapes/box.obj", "ws/checkout/shapes/box.obj"),
    ],
)
def test_a_mesh_is_found_beside_the_file_in_its_package_or_on_the_ros_paths(
    write, tmp_path, monkeypatch, reference, location
):
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "ros1"))
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "ros2"))
    write("ws/checkout/package.xml", "<package><name>mine</name></package>")
    path = write("ws/checkout/urdf/arm.urdf", with_mesh(reference))
    assert "not found" in aw.load_arm(path).warnings[0]
    mesh = write(location, FILES["box.obj"])
    if "other" in reference:
        write(mesh.parents[1] / "package.xml", "<package><name>other</name></package>")
    arm = aw.load_arm(path)
    assert mesh_of(arm).path.resolve() == mesh.resolve()
    assert ["stands in for" in warning for warning in arm.warnings] == [True] * (
        "unknown" in reference
    )


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_mesh_is_a_warning_that_names_it(write, name):
    write(name, "version 1 of a pointer to a large file\n")
    assert name in summary(aw.load_arm(write("arm.urdf", with_mesh(name))))["warnings"][0]


MJCF = """<mujoco><compiler meshdir="assets"/>
<asset><mesh name="m" file="{name}" scale=".001 .001 .001"/>
  <texture name="t" type="2d" file="gone.png"/><material name="paint" texture="t"/></asset>
<worldbody><geom type="mesh" mesh="m"/><body name="b"><joint/>{inertial}
  <geom type="mesh" mesh="m" material="paint"/></body></worldbody></mujoco>"""


@pytest.mark.parametrize("name", FILES)
def test_mjcf_takes_its_mass_from_a_mesh_in_any_format(write, name):
    write(f"assets/{name}", FILES[name])
    arm = aw.load_arm(write("arm.xml", MJCF.format(name=name, inertial="")))
    close(arm.mass_matrix([0]), [[8 * (0.1**2 + 0.2**2) / 12]], 1e-8)


def test_mjcf_is_refused_only_if_a_mass_depends_on_the_missing_mesh(write):
    inertial = '<inertial pos="0 0 0" mass="1" diaginertia="2 2 2"/>'
    arm = aw.load_arm(write("arm.xml", MJCF.format(name="gone.stl", inertial=inertial)))
    close(arm.mass_matrix([0]), [[2]])
    assert "'assets/gone.stl' was not found" in arm.warnings[-1]
    with pytest.raises(
        aw.InputError, match=r"mass of body 'b' comes from the mesh 'assets/gone\.stl'"
    ):
        aw.load_arm(write("arm.xml", MJCF.format(name="gone.stl", inertial="")))
