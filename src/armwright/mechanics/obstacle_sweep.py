"""The distances from an arm's moving shapes to its obstacles, quickly enough for every tick.

Compiled code bounds each distance from below, and only the pairs that may be near go on to MuJoCo.
A mesh counts as its convex hull.
"""

from __future__ import annotations

import functools
from dataclasses import replace

import numpy as np

from armwright.compiler.flat import FlatKernel
from armwright.compiler.program import Program
from armwright.description.model import Link
from armwright.description.shapes import Shape
from armwright.errors import Place
from armwright.mechanics import kinematics
from armwright.mechanics.arm import Arm, model_of
from armwright.mechanics.collision_scene import CollisionScene
from armwright.mechanics.obstacles.solids import list_solids
from armwright.mechanics.separation import RoundedBox, separation
from armwright.mechanics.tree import WORLD, Tree, as_constants
from armwright.type_aliases import Array, Scalar

_POINT_RADIUS = 1e-6  # In m. MuJoCo has no points.
_PLANE_SIZE = (0.0, 0.0, 1.0)  # MuJoCo's, for a plane with no edges.
_HALF_SPACE = 1e3  # Half the size of the box that stands for a plane in the bounds, in m.
_LONGEST_SLIDE = 10.0  # The travel that is assumed of a sliding joint with no range, in m.
_SURROUNDINGS = "<surroundings>"  # The link, fixed in the world, that holds the obstacles.


class ObstacleSweep:
    """The distances from an arm to the obstacles of its description, which must have some.

    An array of distances has a row for each obstacle, and a column for each moving shape. It
    compiles nothing after it is made. One thread may use it at a time.

    Attributes:
        obstacle_names: The name of each row.
        link_names: The link of each column.
        levers: A bound on the speed of each shape's points per unit of each joint's speed, with
            shape (shapes, n).
    """

    def __init__(self, arm: Arm) -> None:
        import mujoco

        description = model_of(arm).tree.description
        obstacles = description.obstacles
        surroundings = Link(_SURROUNDINGS, None, Place())
        self._tree = Tree(replace(description, links=(*description.links, surroundings)))
        moving = _moving_shapes(self._tree)
        fixed = [(_SURROUNDINGS, _as_geom(obstacle.shape)) for obstacle in obstacles]
        self.obstacle_names = [obstacle.name for obstacle in obstacles]
        self.link_names = [link for link, _ in moving]
        self._count = len(moving)
        is_ignored = [[link in x.ignored_links for link in self.link_names] for x in obstacles]
        self._added = np.where(is_ignored, np.inf, 0.0)

        scene = CollisionScene(self._tree, [*moving, *fixed])
        solids = [
            _solid_around(shape, scene.model.geom_aabb[geom])
            for geom, (_, shape) in enumerate([*moving, *fixed])
        ]
        self._frames = scene.frames()[: self._count]
        self._solids = solids[: self._count]
        X_WO = scene.X_BG[self._count :]
        placed = map(_placed, solids[self._count :], X_WO)
        self._table = np.array([solid.as_row() for solid in placed])
        self._data = mujoco.MjData(scene.model)
        self._data.geom_xpos[self._count :] = X_WO[:, :3, 3]
        self._data.geom_xmat[self._count :] = X_WO[:, :3, :3].reshape(-1, 9)
        self._distance = functools.partial(mujoco.mj_geomDistance, scene.model, self._data)
        self._kernel = FlatKernel(self._trace, self._tree.size)
        self.levers = np.array([self._levers_of(shape) for shape in range(self._count)])

    def distances(self, q: Array, exact_within: float) -> Array:
        """Return a lower bound on each signed distance, which is exact under `exact_within`.

        A pair that an obstacle ignores gets infinity.
        """
        row = self._kernel(q)
        pairs = self._added.size
        gaps = row[:pairs].reshape(self._added.shape) + self._added
        if not gaps.min() < exact_within:
            return gaps
        poses = row[pairs:].reshape(self._count, 12)
        self._data.geom_xpos[: self._count] = poses[:, :3]
        self._data.geom_xmat[: self._count] = poses[:, 3:]
        rows, columns = (gaps < exact_within).nonzero()
        for obstacle, shape in zip(rows.tolist(), columns.tolist(), strict=True):
            exact = self._distance(shape, self._count + obstacle, exact_within, None)
            gaps[obstacle, shape] = max(gaps[obstacle, shape], exact)
        return gaps

    def least_of(self, values: Array) -> tuple[str, str]:
        """Return the link and the obstacle at which an array like `distances` is least."""
        obstacle, shape = divmod(int(values.argmin()), self._count)
        return self.link_names[shape], self.obstacle_names[obstacle]

    def _trace(self, program: Program, q: Array) -> list[Array]:
        """Output the bounds, and return each geom's position and rotation."""
        poses = [kinematics.pose(self._tree, q, frame) for frame in self._frames]
        solids = list(map(_placed, self._solids, poses))

        def measure(row: Scalar) -> Scalar:
            obstacle = RoundedBox.from_row(program.lookup(self._table, row))
            bounds = [separation(solid, obstacle) for solid in solids]
            program.output_row(row, bounds, len(self._table))
            return row + 1

        first_row: Scalar = 0.0
        program.repeat(len(self._table), measure, first_row)
        return [np.concatenate([pose[:3, 3], pose[:3, :3].ravel()]) for pose in poses]

    def _levers_of(self, shape: int) -> Array:
        """Bound a shape's distance from each joint by the lengths of the links between them."""
        frame = self._frames[shape]
        solid = _placed(self._solids[shape], frame.X_BF)
        radius = float(np.linalg.norm(solid.half_sizes) + solid.disc + solid.ball)
        reach = float(np.linalg.norm(solid.centre)) + radius
        levers = np.zeros(self._tree.size)
        for index in reversed(self._tree.chain(frame.body)):
            body = self._tree.bodies[index]
            levers[body.coordinate] += abs(body.ratio) * (1.0 if body.is_prismatic else reach)
            reach += float(np.linalg.norm(body.X_PB[:3, 3].astype(float)))
            if body.is_prismatic:
                ends = self._tree.description.free_joints[body.coordinate].range
                travel = max(abs(body.ratio * end + body.offset) for end in np.nan_to_num(ends))
                reach += min(travel, _LONGEST_SLIDE)
        return levers


def _moving_shapes(tree: Tree) -> list[tuple[str, Shape]]:
    """Return each solid that moves, as a link's name and a shape in that link's frame."""
    solids, _ = list_solids(tree, parts={})
    shapes = []
    for solid in solids:
        if solid.frame.body == WORLD or solid.link is None:
            continue
        X_BS = solid.frame.X_BF @ solid.shape.X_LS
        shape = replace(solid.shape, X_LS=np.linalg.solve(tree.frames[solid.link].X_BF, X_BS))
        if shape.type == "sphere" and shape.size[0] == 0:
            body = tree.bodies[solid.frame.body]
            is_on_first_axis = body.parent == WORLD and not X_BS[:2, 3].any()
            if is_on_first_axis and not body.is_prismatic and not solid.is_tool:
                continue  # This point is as fixed as the base.
            shape = replace(shape, size=(_POINT_RADIUS,))
        shapes.append((solid.link, shape))
    return shapes


def _as_geom(shape: Shape) -> Shape:
    return replace(shape, size=_PLANE_SIZE) if shape.type == "plane" else shape


def _solid_around(shape: Shape, bounding_box: Array) -> RoundedBox:
    """Return a solid that holds a shape, in its geom's frame. `bounding_box` is MuJoCo's."""
    centre, half_sizes = bounding_box.reshape(2, 3)
    box = RoundedBox(centre, np.eye(3), half_sizes, disc=0.0, ball=0.0)
    if shape.type == "plane":
        below = np.array([0.0, 0.0, -_HALF_SPACE])
        return box._replace(centre=below, half_sizes=np.full(3, _HALF_SPACE))
    if shape.type == "sphere":
        return box._replace(half_sizes=np.zeros(3), ball=shape.size[0])
    if shape.type in ("capsule", "cylinder"):
        radius, half_length = shape.size
        axis = box._replace(half_sizes=np.array([0.0, 0.0, half_length]))
        return axis._replace(ball=radius) if shape.type == "capsule" else axis._replace(disc=radius)
    return box


def _placed(solid: RoundedBox, X: Array) -> RoundedBox:
    """Return a solid that is given in a frame, once that frame has the pose X."""
    centre = as_constants(solid.centre) if X.dtype == object else solid.centre
    return solid._replace(centre=X[:3, 3] + X[:3, :3] @ centre, axes=X[:3, :3])
