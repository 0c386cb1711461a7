"""Clearances that are known in closed form, for the exact search and for the tracker."""

import pickle

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from support.obstacle_scenes import mesh_obstacle, obstacle, placed, track

import armwright as aw
from armwright.description.shapes import Shape
from armwright.mechanics.obstacles.scene import Approach, ObstacleScene

BLANK = (Shape("cylinder", (0.04, 0.04), placed([0, 0, -0.04])),)
SHEET = ([[0, -1, -1], [0, 1, -1], [0, 1, 1], [0, -1, 1]], [[0, 1, 2], [0, 2, 3]])


@pytest.fixture(scope="module")
def gantry(tmp_path_factory):
    """The tool is a point at q, and no link has a shape."""
    path = tmp_path_factory.mktemp("gantry") / "gantry.xml"
    inertial = '<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>'
    bodies = "".join(
        f'<body name="{name}"><joint name="j{name}" type="slide" axis="{axis}"/>{inertial}'
        for name, axis in zip("xyz", ("1 0 0", "0 1 0", "0 0 1"), strict=True)
    )
    path.write_text(f"<mujoco><worldbody>{bodies}{'</body>' * 3}</worldbody></mujoco>")
    return aw.load_arm(path)


def only(scene, words):
    is_wanted = np.array([[solid.words == words] for solid in scene.solids])
    return scene.watched(scene.parts) & is_wanted


def line(start, end, rows):
    return np.linspace(np.array(start, dtype=float), np.array(end, dtype=float), rows)


@pytest.mark.parametrize(
    ("kind", "size", "q", "expected"),
    [
        ("box", (0.1, 0.2, 0.3), [0.4, 0.6, 0.0], 0.5),
        ("box", (0.1, 0.2, 0.3), [0.07, 0.0, 0.0], -0.03),
        ("sphere", (0.1,), [0.3, 0.0, 0.4], 0.4),
        ("sphere", (0.1,), [0.0, 0.0, 0.0], -0.1),
        ("capsule", (0.1, 0.2), [0.3, 0.0, 0.6], 0.4),
        ("cylinder", (0.1, 0.2), [0.24, 0.32, 0.6], 0.5),
        ("cylinder", (0.1, 0.2), [0.0, 0.0, 0.0], -0.1),
        ("plane", (), [5.0, -7.0, -0.1], -0.1),
    ],
)
def test_a_point_and_each_kind_of_obstacle(gantry, kind, size, q, expected):
    scene = ObstacleScene(gantry, [obstacle(kind, size, [0, 0, 0])], {})
    found = scene.nearest(q, only(scene, "the tool"))
    assert found == (pytest.approx(expected, abs=3e-6), "the tool", kind)


@pytest.mark.parametrize(
    ("kind", "size", "q", "expected"),
    [
        ("cylinder", (0.1, 0.5), [0.0, 0.0, 0.04], -0.14),
        ("cylinder", (0.1, 0.5), [0.3, 0.0, 0.0], 0.16),
        ("cylinder", (0.04, 0.5), [0.0, 0.0, 0.6], 0.02),
        ("capsule", (0.1, 0.5), [0.0, 0.0, 0.0], -0.14),
        ("box", (0.5, 0.5, 0.1), [0.0, 0.0, 0.18], 0.0),
        ("box", (0.5, 0.5, 0.1), [0.0, 0.0, 0.04], -0.14),
    ],
)
def test_a_cylinder_that_is_in_line_with_an_obstacle(gantry, kind, size, q, expected):
    scene = ObstacleScene(gantry, [obstacle(kind, size, [0, 0, 0])], {"blank": BLANK})
    of_the_part = scene.watched(["blank"]) & ~scene.watched([])
    assert scene.profile([q], of_the_part) == pytest.approx([expected], abs=3e-6)


def test_a_turning_link_comes_nearest_between_two_rows():
    arm = aw.load_arm("seven-axis")
    q = np.array([0, np.pi / 2, 0, 0, 0, 0, 0])
    reach = arm.pose(q)[0, 3]
    scene = ObstacleScene(arm, [obstacle("box", (0.1, 2, 2), [reach + 0.13, 0, 0])], {})
    path = [q - 0.3 * np.eye(7)[0], q + 0.7 * np.eye(7)[0]]
    least, row, contact = scene.sweep(path, scene.watched([]))
    assert least == (pytest.approx(0.03, abs=2e-5), "the tool", "box")
    assert (row, contact) == (pytest.approx(0.3, abs=0.01), None)


@pytest.mark.parametrize("is_sheet", [False, True])
def test_a_thin_plate_is_not_jumped(gantry, is_sheet):
    plate = obstacle("box", (0.001, 1, 1), [0.513, 0, 0])
    scene = ObstacleScene(gantry, [mesh_obstacle(*SHEET, [0.513, 0, 0]) if is_sheet else plate], {})
    watched = only(scene, "the tool")
    path = line([0, 0, 0], [1, 0, 0], 26)  # This is 2 m/s, with rows 20 ms apart.
    assert scene.profile(path, watched).min() > 0.005
    least, _, (approach, row) = scene.sweep(path, watched)
    assert least.distance == pytest.approx(-2e-5 if is_sheet else -0.001, abs=2e-5)
    assert max(least.distance, approach.distance) < -1e-5
    assert row * 0.04 == pytest.approx(0.513 if is_sheet else 0.512, abs=2e-5)
    # One run ends just beyond the plate, in case its last steps have not been measured.
    for rows in (path, path[:14]):
        (lower,), _ = track(scene, [watched], [rows], is_last=False)
        assert lower <= least.distance + 1e-6


@pytest.mark.parametrize("height", [0.02, 0.0, -0.5e-5, -2e-5, -0.01])
def test_a_cylinder_slides_along_a_table(gantry, height):
    table = obstacle("box", (0.5, 0.5, 0.025), [0, 0, -0.025], "table")
    scene = ObstacleScene(gantry, [table], {"blank": BLANK})
    watched = only(scene, "the part 'blank'")
    path = line([-0.4, -0.3, 0.08 + height], [0.4, 0.1, 0.08 + height], 1001)
    least, _, contact = scene.sweep(path, watched)
    assert least == (pytest.approx(height, abs=2e-6), "the part 'blank'", "table")
    assert (contact is not None) == (height < -1e-5)
    (lower,), (upper,) = track(scene, [watched], [path])
    assert height - 3e-4 < lower <= height + 1e-12
    assert height - 1e-12 <= upper < height + 3e-4


def cabinet():
    """Return a closed mesh: walls from 0.5 m to 0.6 m around the origin, in 1,536 triangles."""
    outer, inner = (trimesh.creation.box([size] * 3) for size in (1.2, 1.0))
    inner.invert()
    mesh = trimesh.util.concatenate([outer, inner]).subdivide().subdivide().subdivide()
    return mesh.vertices, mesh.faces


@pytest.mark.parametrize("is_oriented", [True, False])
def test_a_mesh_is_hollow_where_it_is_drawn_so_and_solid_in_its_walls(gantry, is_oriented):
    vertices, faces = cabinet()
    if not is_oriented:
        faces = np.where(np.arange(len(faces))[:, None] % 3, faces, faces[:, ::-1])
    ball = (Shape("sphere", (0.01,)),)
    scene = ObstacleScene(gantry, [mesh_obstacle(vertices, faces)], {"ball": ball})
    watched = only(scene, "the part 'ball'")
    x = np.array([0.0, 0.45, 0.495, 0.53, 0.55, 0.7])
    expected = np.array([0.49, 0.04, -0.005, -0.04, -0.06, 0.09])
    q = np.outer(x, [1, 0, 0])
    assert scene.profile(q, watched) == pytest.approx(expected, abs=3e-6)
    lower, upper = track(scene, [watched], np.stack([q, q], axis=1))
    assert (lower <= expected + 1e-9).all()
    assert (upper >= expected - 1e-9).all()
    assert (upper - lower < 3e-3)[expected > 0].all()
    assert (upper < -1e-5)[expected < 0].all()

    in_the_wall = scene.sweep(line([0.55, 0, 0], [0.55, 0.2, 0], 5), watched)
    assert in_the_wall.least.distance == pytest.approx(-0.06, abs=3e-6)
    assert in_the_wall.first_contact[1] == 0
    _, _, (_, row) = scene.sweep(line([0, 0, 0], [1, 0, 0], 2), watched)
    assert row == pytest.approx(0.49, abs=2e-5)


def test_a_turned_mesh_of_a_box_is_as_far_as_the_box():
    arm = aw.load_arm("seven-axis")
    rotation = Rotation.from_rotvec([0.3, -0.5, 0.9])
    mesh = trimesh.creation.box([0.2, 0.4, 0.6]).subdivide().subdivide()
    box = obstacle("box", (0.1, 0.2, 0.3), [0.9, 0.2, 0.5], rotation=rotation)
    twin = mesh_obstacle(mesh.vertices, mesh.faces, [0.9, 0.2, 0.5], rotation=rotation)
    path = line([-1, 0.3, 0, 1.6, 0, 1, 0], [1.5, 0.1, 0.4, 1.9, 1, 0.5, 2], 1001)
    of_box, of_mesh = (ObstacleScene(arm, [item], {"blank": BLANK}) for item in (box, twin))
    watched = of_box.watched(["blank"])
    expected = of_box.sweep(path, watched).least.distance
    assert expected > 0.01
    assert of_mesh.sweep(path, watched).least.distance == pytest.approx(expected, abs=4e-5)
    (lower,), (upper,) = track(of_mesh, [watched], [path])
    assert 0.95 * expected - 1e-3 < lower <= expected <= upper + 2e-5 < 1.05 * expected + 1e-3


def test_the_tracker_follows_the_rows_and_restarts(gantry):
    floor = obstacle("plane", (), [0, 0, 0], "floor")
    scene = ObstacleScene(gantry, [floor], {"blank": BLANK})
    table = [only(scene, "the tool"), only(scene, "the part 'blank'"), only(scene, "nothing")]
    rising = line([0, 0, 0.1], [0, 0, 0.2], 101)
    steps = np.arange(101)
    paths = [rising, rising, rising[::-1], rising]
    rows = [0 * steps, steps > 50, np.where(steps > 45, 2, 1), 2 + 0 * steps]
    lower, upper = track(scene, table, paths, rows)
    assert lower == pytest.approx([0.1, 0.07, 0.075, np.inf], abs=1e-6)
    assert upper == pytest.approx([0.1, 0.07, 0.075, np.inf], abs=1.1e-3)
    lower, upper = track(scene, table, paths, rows, restart_at=71)
    assert lower == pytest.approx([0.17, 0.09, np.inf, np.inf], abs=1e-6)
    assert upper == pytest.approx([0.17, 0.09, np.inf, np.inf], abs=1.1e-3)


def test_a_run_has_the_same_bounds_at_any_width_and_beside_runs_that_diverge():
    arm = aw.load_arm("seven-axis")
    obstacles = [mesh_obstacle(*cabinet(), [1.5, 0, 0]), obstacle("sphere", (0.1,), [0, 0.9, 0.5])]
    scene = ObstacleScene(arm, obstacles, {"blank": BLANK})
    rng = np.random.default_rng(0)
    t = np.linspace(0, 1, 200)[:, None]
    paths = np.array([np.sin(rng.uniform(1, 5, 7) * t) * rng.uniform(-1, 1, 7) for _ in range(8)])
    paths[1, 100:] = np.nan
    paths[2, 100:] = np.inf
    paths[3, 100:] *= 1e30
    table = [scene.watched(["blank"])]
    alone = track(scene, table, paths, lanes=1)
    together = track(scene, table, paths, lanes=8)
    assert np.array_equal(alone, together, equal_nan=True)
    assert not (alone[0][1:4] > 0).any()
    assert np.isfinite(alone[0][4:]).all()


def test_nothing_to_watch_and_rows_that_are_not_numbers(gantry):
    empty = ObstacleScene(gantry, [], {})
    nothing = Approach(np.inf, None, None)
    path = line([0, 0, 1], [0, 0, 0.5], 6)
    assert empty.nearest(path[0], empty.watched([])) == nothing
    assert empty.sweep(path, empty.watched([])) == (nothing, 0.0, None)
    assert np.array_equal(track(empty, [empty.watched([])], [path]), [[np.inf], [np.inf]])

    scene = pickle.loads(
        pickle.dumps(ObstacleScene(gantry, [obstacle("plane", (), [0, 0, 0])], {}))
    )
    watched = only(scene, "the tool")
    path[3:] = np.nan
    assert scene.sweep(path, watched).least.distance == pytest.approx(0.8)
    assert scene.sweep(path[:1], watched).least.distance == pytest.approx(1.0)
    assert np.isnan(scene.sweep(path[3:], watched).least.distance)
    assert scene.profile(path, watched)[2:4] == pytest.approx([0.8, np.nan], nan_ok=True)


@pytest.mark.parametrize("kind", ["box", "cylinder", "plane", "sphere", "mesh"])
def test_the_normal_points_from_a_turned_obstacle_to_the_tool(gantry, kind):
    turn = Rotation.from_rotvec([0.3, -0.7, 0.2])
    cube = trimesh.creation.box([0.2, 0.2, 0.2])
    sizes = {"box": (0.1, 0.1, 0.1), "cylinder": (0.1, 0.1), "plane": (), "sphere": (0.1,)}
    if kind == "mesh":
        turned = mesh_obstacle(cube.vertices, cube.faces, [1, 2, 3], rotation=turn)
    else:
        turned = obstacle(kind, sizes[kind], [1, 2, 3], rotation=turn)
    scene = ObstacleScene(gantry, [turned], {})
    up = turn.apply([0, 0, 1])
    normal = scene.normal(np.array([1, 2, 3]) + 0.101 * up, only(scene, "the tool"))
    assert normal == pytest.approx(up, abs=1e-3)
