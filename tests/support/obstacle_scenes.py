"""Seeded arms among obstacles, each built once for Armwright and once for MuJoCo."""

from dataclasses import replace
from typing import NamedTuple

import mujoco
import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

import armwright as aw
from armwright.compiler.kernel import Kernel, native_lanes
from armwright.compiler.program import Program
from armwright.description.obstacles import Obstacle
from armwright.description.shapes import Mesh, Shape
from armwright.mechanics.obstacles.scene import ObstacleScene
from armwright.mechanics.obstacles.tracker import ClearanceTracker

SIZES = {"sphere": 1, "capsule": 2, "cylinder": 2, "box": 3, "ellipsoid": 3, "mesh": 0, "plane": 0}
OF_LINKS = ("capsule", "cylinder", "box", "mesh", "ellipsoid", "sphere")
OF_OBSTACLES = ("box", "cylinder", "capsule", "sphere", "plane")


def placed(xyz, rotation=None):
    X = np.eye(4)
    X[:3, 3] = xyz
    if rotation is not None:
        X[:3, :3] = rotation.as_matrix()
    return X


def obstacle(kind, size, xyz, name=None, rotation=None, **options):
    return Obstacle(name or kind, Shape(kind, tuple(size), placed(xyz, rotation)), **options)


def mesh_obstacle(vertices, faces, xyz=(0, 0, 0), name="mesh", rotation=None):
    mesh = Mesh(name, given=(np.array(vertices, dtype=float), np.array(faces)))
    return Obstacle(name, Shape("mesh", X_LS=placed(xyz, rotation), mesh=mesh))


def tracker_kernel(scene, table, steps, lanes=None):
    """Return a kernel from a path and each step's row of the table to the tracker's bounds."""
    with Program() as program:
        tracker = ClearanceTracker(program, scene, np.array(table))
        path = program.input(steps + 1, scene.tree.size)
        rows = program.input(steps)

        def advance(now):
            state, path, rows = now
            state = tracker.step(state, path[1], rows[0])
            return state, np.roll(path, -1, axis=0), np.roll(rows, -1)

        state, _, _ = program.repeat(steps, advance, (tracker.initial_state(path[0]), path, rows))
        for bound in tracker.bounds(state):
            program.output(bound)
        return Kernel(program, lanes or native_lanes())


def track(scene, table, paths, rows=0, lanes=None, restart_at=-1, is_last=True):
    """Return the tracker's bounds for each of some long paths, which it reads from a table."""
    paths = np.array(paths, dtype=float)
    count, length, _ = paths.shape
    rows = np.broadcast_to(rows, (count, length))
    steps = np.concatenate([paths, rows[..., None]], axis=-1).reshape(count * length, -1)
    with Program() as program:
        tracker = ClearanceTracker(program, scene, np.array(table))
        first = program.input() * length

        def restart(state):
            return tracker.initial_state(state.window.end)

        def advance(now):
            number, state = now
            state = program.when(number == restart_at, restart, state)
            step = program.lookup(steps, first + number)
            return number + 1, tracker.step(
                state, step[:-1], step[-1], is_last & (number == length - 1)
            )

        start = tracker.initial_state(program.lookup(steps, first)[:-1])
        _, state = program.repeat(length - 1, advance, (1.0, start))
        for bound in tracker.bounds(state):
            program.output(bound)
        kernel = Kernel(program, lanes or native_lanes())
    return kernel.run_batch([np.arange(count)], count)


class Twins(NamedTuple):
    """One scene twice. `geoms` has MuJoCo's geom for each solid, and then for each obstacle."""

    scene: ObstacleScene
    model: mujoco.MjModel
    data: mujoco.MjData
    geoms: list

    def distance(self, q, watched):
        """Return MuJoCo's least distance."""
        self.data.qpos[:] = q
        mujoco.mj_kinematics(self.model, self.data)
        first_obstacle = len(self.scene.solids)
        return min(
            mujoco.mj_geomDistance(
                self.model, self.data, self.geoms[a], self.geoms[first_obstacle + b], 10.0, None
            )
            for a, b in np.argwhere(watched)
        )


def random_twins(seed, folder, kinds=OF_OBSTACLES * 4):
    """Return a random arm of six joints, two of which slide, with parts and obstacles."""
    rng = np.random.default_rng(seed)

    def shape(kind, scale, spread):
        size = tuple(rng.uniform(0.1, 1, SIZES[kind]) * scale)
        return Shape(kind, size, placed(rng.normal(size=3) * spread, Rotation.random(rng=rng)))

    bodies = ""
    for number, kind in enumerate(rng.permutation(OF_LINKS)):
        joint = "slide" if number in (seed % 6, 3) else "hinge"
        bodies += (
            f'<body name="link{number}" {_pose(shape("sphere", 1, 0.12).X_LS)}>'
            f'<joint name="joint{number}" type="{joint}" axis="{_text(rng.normal(size=3))}"'
            f' pos="{_text(rng.normal(size=3) * 0.03)}" range="-3 3"/>'
            + _geom(f"link{number}", shape(kind, 0.15, 0.03))
        )
    bodies += '<body name="tool" pos="0.02 0.03 0.1">' + _geom("tool", shape("box", 0.05, 0.01))
    corners = rng.normal(size=(60, 3))
    corners *= [0.04, 0.07, 0.15] / np.linalg.norm(corners, axis=1, keepdims=True)
    parts = {kind: (shape(kind, 0.08, 0.04),) for kind in ("cylinder", "box")}
    obstacles = []
    for number, kind in enumerate(kinds):
        solid = shape(kind, 0.3, 0.25)
        if kind == "mesh":
            solid = replace(
                solid, mesh=Mesh("hull", given=(corners, ConvexHull(corners).simplices))
            )
        obstacles.append(Obstacle(f"obstacle{number}", solid))

    def document(in_tool="", in_world=""):
        return (
            '<mujoco><compiler angle="radian"/>'
            '<option ccd_tolerance="1e-9" ccd_iterations="1000"/>'
            f'<asset><mesh name="hull" vertex="{_text(corners.ravel())}"/></asset>'
            f"<worldbody>{in_world}{bodies}{in_tool}{'</body>' * 7}</worldbody></mujoco>"
        )

    path = folder / f"arm{seed}.xml"
    path.write_text(document())
    scene = ObstacleScene(aw.load_arm(path), obstacles, parts)
    model = mujoco.MjModel.from_xml_string(
        document(
            in_tool="".join(_geom(name, shapes[0]) for name, shapes in parts.items()),
            in_world="".join(_geom(item.name, item.shape) for item in obstacles),
        )
    )
    names = [solid.part or solid.link for solid in scene.solids] + [item.name for item in obstacles]
    return Twins(scene, model, mujoco.MjData(model), [model.geom(name).id for name in names])


def random_poses(rng, scene, count):
    is_sliding = np.array(scene.arm.joint_types) == "prismatic"
    return rng.uniform(-1, 1, (count, len(is_sliding))) * np.where(is_sliding, 0.2, 3.0)


def _geom(name, shape):
    size = (1, 1, 1) if shape.type == "plane" else shape.size
    extent = 'mesh="hull"' if shape.type == "mesh" else f'size="{_text(size)}"'
    return f'<geom name="{name}" type="{shape.type}" {extent} {_pose(shape.X_LS)}/>'


def _pose(X):
    quaternion = Rotation.from_matrix(X[:3, :3]).as_quat(scalar_first=True)
    return f'pos="{_text(X[:3, 3])}" quat="{_text(quaternion)}"'


def _text(numbers):
    return " ".join(repr(float(number)) for number in numbers)
