"""Which solids are checked against which obstacles, and how far they can move."""

import numpy as np
import pytest
import trimesh
from support.obstacle_scenes import mesh_obstacle, obstacle, placed

import armwright as aw
from armwright.description import obstacles
from armwright.description.shapes import Shape
from armwright.mechanics.obstacles.scene import ObstacleScene

BOX = '<collision><geometry><box size="0.04 0.06 0.1"/></geometry></collision>'
LIMIT = '<limit lower="-3" upper="3" effort="1" velocity="1"/>'
PARTS = {"blank": (Shape("sphere", (0.02,), placed([0, 0, 0.1])),), "pin": np.array([0, 0, 0.2])}
LOST = '<collision><geometry><mesh filename="lost.stl"/></geometry></collision>'


def link(name, parent, kind="fixed", shape=BOX, extra=""):
    return (
        f'<link name="{name}">{shape}</link><joint name="{name}_joint" type="{kind}">'
        f'<parent link="{parent}"/><child link="{name}"/>'
        f'<origin xyz="0.05 0 0.2" rpy="0.5 0 0"/><axis xyz="0 0 1"/>{LIMIT}{extra}</joint>'
    )


def arm_with(write, *end, upper=BOX):
    links = [
        link("upper", "base", "revolute", upper),
        link("fore", "upper", "prismatic"),
        link("wrist", "fore", "revolute"),
        *end,
    ]
    text = f'<robot name="arm"><link name="base">{BOX}</link>{"".join(links)}</robot>'
    return aw.load_arm(write("arm.urdf", text))


def gripper(mount):
    follows = '<mimic joint="left_finger_joint" multiplier="-2" offset="0.1"/>'
    return [
        link("hand", mount),
        link("left_finger", "hand", "revolute"),
        link("right_finger", "left_finger", "prismatic", extra=follows),
    ]


def watching(scene, watched, name):
    column = [item.name for item in scene.obstacles].index(name)
    return {
        scene.solids[i].part or scene.solids[i].link for i in np.flatnonzero(watched[:, column])
    }


@pytest.mark.parametrize(
    "end",
    [
        [*gripper("wrist"), link("tcp", "hand", shape="")],
        [*gripper("wrist"), link("tcp", "wrist", shape="")],
        [link("tcp", "wrist", shape=""), *gripper("tcp")],
        [link("flange", "wrist", shape=""), link("tcp", "flange", shape=""), *gripper("wrist")],
    ],
)
def test_touch_excuses_the_whole_gripper_and_no_link(write, end):
    scene = ObstacleScene(arm_with(write, *end), [obstacle("sphere", (0.1,), [2, 0, 0])], PARTS)
    links = {"base", "upper", "fore", "wrist"}
    tool = {"hand", "left_finger", "right_finger", "tcp"}
    assert watching(scene, scene.watched(["blank"]), "sphere") == links | tool | {"blank"}
    assert watching(scene, scene.watched(PARTS, touch=["sphere"]), "sphere") == links
    assert [gap for gap in scene.gaps if "'pin'" not in gap] == []


def test_standing_and_ignoring(write):
    around = [
        obstacle("plane", (), [0, 0, -0.0509], "floor"),
        obstacle("plane", (), [0, 0, -0.0511], "cellar", ignored_links=("fore",)),
    ]
    scene = ObstacleScene(arm_with(write, link("tcp", "wrist", shape="")), around, PARTS)
    watched = scene.watched(PARTS)
    assert watching(scene, watched, "floor") == {"upper", "fore", "wrist", "tcp", "blank", "pin"}
    assert watching(scene, watched, "cellar") == {"base", "upper", "wrist", "tcp", "blank", "pin"}
    assert scene.nearest([0, 0, 0], watched) == (pytest.approx(0.0011), "the link 'base'", "cellar")


@pytest.mark.parametrize("upper", ["", LOST])
def test_the_gaps_name_all_that_is_not_covered(write, upper):
    arm = arm_with(write, link("tcp", "wrist", shape=""), upper=upper)
    scene = ObstacleScene(arm, [mesh_obstacle(np.eye(3), [[0, 1, 2]], name="guard")], PARTS)
    expected = ["origins: 'upper'", "the tool has no", "part 'pin'", "'guard' is not closed"]
    if upper:
        expected.insert(0, "not found are left out, on 'upper'")
    assert len(scene.gaps) == len(expected)
    assert all(words in gap for words, gap in zip(expected, scene.gaps, strict=True))


def test_no_corner_travels_or_strays_beyond_its_bound(write):
    arm = arm_with(write, *gripper("wrist"))
    scene = ObstacleScene(arm, [], {})
    levers = scene.levers
    corners = np.array(np.meshgrid([-0.02, 0.02], [-0.03, 0.03], [-0.05, 0.05], 1)).reshape(4, -1)
    t = np.linspace(0, 1, 21)[:, None]
    rng = np.random.default_rng(0)
    closest = np.zeros(2)
    for _ in range(150):
        start = rng.uniform(-2, 2, 4)
        change = rng.normal(size=4) * rng.choice([0.01, 1]) * (rng.random(4) < 0.6)
        deviation = 0.1 * abs(change) * rng.integers(2)
        q = start + t * change + np.sin(np.pi * t) * deviation
        extension = levers.extension(start, abs(change) + deviation)
        bounds = levers.excursion(levers.lengths + extension * levers.grows, change, deviation)
        for solid, travel, stray in zip(scene.solids, *bounds, strict=True):
            points = arm.pose(q, solid.link) @ corners
            line = points[0] + t[..., None] * (points[-1] - points[0])
            true = [np.linalg.norm(points - other, axis=1).max() for other in (points[0], line)]
            closest = np.maximum(closest, true / (np.array([travel, stray]) + 1e-12))
    assert (closest > 0.8).all()
    assert (closest <= 1).all()


def test_a_mesh_with_too_many_triangles_or_a_wild_vertex_is_refused(write, monkeypatch):
    write("cube.stl", trimesh.exchange.stl.export_stl_ascii(trimesh.creation.box()))
    arm_with(write)
    header = "version: 1\nfrom: arm.urdf\nobstacles:\n"
    cube = "  - {{name: {}, type: mesh, file: cube.stl, scale: {}}}\n".format
    monkeypatch.setattr(obstacles, "MAX_TRIANGLES", 23)
    with pytest.raises(aw.InputError, match=r"cell.yaml:5.*24 triangles"):
        aw.load_arm(write("cell.yaml", header + cube("a", 1) + cube("b", 1)))
    with pytest.raises(aw.InputError, match=r"cell.yaml:4.*1,000,000 m out"):
        aw.load_arm(write("cell.yaml", header + cube("a", 1e7)))
