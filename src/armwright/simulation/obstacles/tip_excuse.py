"""When the tool's shapes at its tip are excused from a surface.

A surface is convex, so it lies wholly behind its tangent plane nearest to the tip. The shapes are
excused while they reach no farther towards that plane than the tip does, but for the
`allowed_lead`. So they are then no nearer to the surface than the tip, and no deeper in it, but for
that lead. At all other times they count like any other solid.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from armwright.cache import Cache
from armwright.compiler.arrays import traced
from armwright.compiler.kernel import Kernel, native_lanes
from armwright.compiler.program import Program
from armwright.description.obstacles import Obstacle
from armwright.mechanics import kinematics
from armwright.mechanics.arm import model_of
from armwright.mechanics.obstacles.scene import ObstacleScene
from armwright.signature import signature
from armwright.simulation.forces.surface import nearest_on
from armwright.type_aliases import Array

_kernels: Cache[Kernel] = Cache(capacity=8)


def trace_excuses(
    program: Program, scene: ObstacleScene, surfaces: Sequence[Obstacle], q: Array
) -> Array:
    """Trace, for each surface, whether the shapes at the tip are excused from it at a pose."""
    tip = scene.tip
    origin = traced(kinematics.pose(scene.tree, q, scene.tree.frame(None))[:3, 3])
    leads = [tip.lead(program, q, -nearest_on(surface, origin).normal) for surface in surfaces]
    return traced([lead <= tip.allowed_lead for lead in leads])


def excuses_along(scene: ObstacleScene, q_rows: Array) -> Array:
    """Return the same for all obstacles, with a row for each pose and a column for each of them."""
    is_excused = np.zeros((len(q_rows), len(scene.obstacles)), dtype=bool)
    if not scene.at_the_tip.any():
        return is_excused
    surfaces = [scene.obstacles[number] for number in np.flatnonzero(scene.is_surface)]
    # The positions are inputs, so that the runs of a batch share one kernel.
    centred = [surface.moved_to(np.zeros(3)) for surface in surfaces]

    def compile_kernel() -> Kernel:
        with Program() as program:
            q = program.input(scene.tree.size)
            placed = [replace(each, varied_position=program.input(3)) for each in centred]
            program.output(np.where(trace_excuses(program, scene, placed, q), 1.0, 0.0))
            return Kernel(program, native_lanes())

    kernel = _kernels.get((model_of(scene.arm).collider, signature(centred)), compile_kernel)
    (found,) = kernel.run_batch([q_rows, *(each.position for each in surfaces)], len(q_rows))
    is_excused[:, scene.is_surface] = found > 0
    return is_excused
