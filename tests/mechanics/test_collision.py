import itertools

import numpy as np
import pytest
import trimesh
from support.references import close
from support.studies import edited
from support.urdf import joint, link, robot, solid

import armwright as aw
from armwright.mechanics.summary import summary

ROD = "collision: [{type: capsule, from: [-1, 0, 0], radius: 0.05}]"
PLANAR = "version: 1\nconvention: standard\njoints:\n" + f"- {{a: 1, {ROD}}}\n" * 3


def test_a_folding_planar_arm_in_closed_form(write):
    arm = aw.load_arm(write("arm.yaml", PLANAR))
    angles = np.array([0.0, 1.6, 1.9, 2.3])
    result = arm.clearance(np.column_stack([angles * 0 + 0.7, angles, angles]))
    # An open trapezium: its ends are 1 + 2 cos(angle) apart, until they cross.
    close(result.distance, [0.9, 0.9 + 2 * np.cos(1.6), 0.9 + 2 * np.cos(1.9), -0.1])
    assert result.is_clear.tolist() == [True, True, True, False]
    assert result.links == [("link1", "link3")] * 4
    assert not arm.clearance([0, np.nan, 0]).is_clear


def test_ignored_pairs_and_links_that_have_no_solid(write):
    ignoring = aw.load_arm(write("a.yaml", PLANAR + "ignore_collisions: [[joint3, link1]]"))
    hollow = aw.load_arm(
        write(
            "b.yaml",
            edited(PLANAR, f"{ROD}}}\n- {{a: 1, {ROD}}}\n- ", f"{ROD}}}\n- {{collision: []}}\n- "),
        )
    )
    for arm in (ignoring, hollow):
        result = arm.clearance([0, 2.3, 2.3])
        assert (result.distance, result.links, result.is_clear) == (np.inf, None, True)


def test_a_pair_whose_distance_never_changes_is_skipped(write):
    ball = "collision: [{type: sphere, radius: 0.1}]"
    rows = [f"alpha: 90 deg, {ball}"] * 3 + [f"a: 1, {ROD}"]
    text = "version: 1\nconvention: standard\njoints:\n" + "".join(f"- {{{row}}}\n" for row in rows)
    assert ["link1", "link3"] not in summary(aw.load_arm(write("arm.yaml", text)))[
        "collision_pairs"
    ]


def sliding(shape):
    """A ball on the base and, two joints on, a shape that slides away from it along x."""
    ball, limit = (
        solid('<sphere radius="0.1"/>'),
        '<limit lower="0" upper="2" effort="1" velocity="1"/>',
    )
    text = robot(
        *(link("base", ball), link("a", ball), link("b", solid(shape))),
        joint("j1", "base", "a", xyz="0 0 0"),
        joint("j2", "a", "b", limit, "prismatic", "1 0 0", "0 0 0"),
    )
    return text.replace('rpy="0.2 0 0"', "")


def test_a_mesh_that_is_off_its_own_origin_and_a_flat_one(write):
    box = trimesh.creation.box((200, 400, 600)).apply_translation((500, 50, 0))
    write("box.stl", box.export(file_type="stl"))
    write("flat.obj", "v 400 -900 -900\nv 400 900 -900\nv 400 0 900\nf 1 2 3\n")
    for name, tolerance in (("box.stl", 1e-6), ("flat.obj", 2e-4)):
        arm = aw.load_arm(
            write("arm.urdf", sliding(f'<mesh filename="{name}" scale=".001 .001 .001"/>'))
        )
        close(arm.clearance([0.4, 0.25]).distance, 0.55, tolerance)


@pytest.mark.parametrize("mesh", ["gone.stl", "damaged.stl"])
def test_a_missing_shape_is_not_checked_and_never_clear_until_the_arm_file_gives_one(write, mesh):
    write("damaged.stl", "not a mesh")
    result = aw.load_arm(write("arm.urdf", sliding(f'<mesh filename="{mesh}"/>'))).clearance([0, 1])
    assert (result.is_clear, np.isnan(result.distance)) == (False, True)
    assert result.not_checked.startswith("not checked: ")
    shapes = "[{type: box, size: [0.2, 0.4, 0.4], xyz: [0.1, 0, 0]}]"
    text = f"version: 1\nfrom: arm.urdf\njoints: [{{name: j2, collision: {shapes}}}]"
    result = aw.load_arm(write("arm.yaml", text)).clearance([0, 1])
    assert (result.not_checked, result.distance) == (None, pytest.approx(0.9))


def test_many_shapes_against_every_pair_in_pinocchio(pin, tmp_path):
    arm, path = aw.load_arm("rover"), str(tmp_path / "rover.urdf")
    arm.save(path)
    model = pin.buildModelFromUrdf(path)
    shapes = pin.buildGeomFromUrdf(model, path, pin.COLLISION)
    names = [model.frames[shape.parentFrame].name for shape in shapes.geometryObjects]
    checked = list(map(set, summary(arm)["collision_pairs"]))
    for a, b in itertools.combinations(range(len(names)), 2):
        if {names[a], names[b]} in checked:
            shapes.addCollisionPair(pin.CollisionPair(a, b))
    data, placed = model.createData(), shapes.createData()
    q = np.random.default_rng(0).uniform(*arm.range.T, (300, 7))
    result, theirs = arm.clearance(q), []
    for row in q:
        nearest = pin.computeDistances(model, data, shapes, placed, np.append(row, row[-1]))
        theirs.append(placed.distanceResults[nearest].min_distance)
    assert 0.7 < result.is_clear.mean() < 1
    close(result.distance.clip(0), np.clip(theirs, 0, None), 1e-5)


@pytest.mark.parametrize("name", ["rover", "seven-axis"])
def test_the_bundled_poses_are_clear(name):
    arm = aw.load_arm(name)
    assert arm.clearance(list(arm.poses.values())).distance.min() > 0.01


def test_ignoring_a_link_does_not_ignore_its_carrier_and_what_is_omitted_is_named(write):
    ball = solid('<sphere radius="0.1"/>')
    camera = link("camera", ball) + joint("mount", "b", "camera", "", "fixed")
    stand = link("stand", solid('<mesh filename="gone.stl"/>')) + joint(
        "f", "base", "stand", "", "fixed"
    )
    write(
        "arm.urdf",
        sliding('<sphere radius="0.1"/>').replace("</robot>", f"{camera}{stand}</robot>"),
    )
    arm = aw.load_arm(
        write("arm.yaml", "version: 1\nfrom: arm.urdf\nignore_collisions: [[base, camera]]")
    )
    result = arm.clearance([0, 0.05])
    assert (result.distance, result.links) == (pytest.approx(-0.15), ("base", "b"))
    assert result.omitted == ("link 'stand', which has no collision shape to hand",)
