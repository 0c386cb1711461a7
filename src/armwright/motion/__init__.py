"""Trajectories.

A `move` is a path with a timing, and gives a `reference` for any time. `planner` computes the parts
that depend on the arm, and stores them in a `plan`.

- The path is straight in joint space, or is a curve from `paths` or `recorded_path`.
- The timing is one of the `profiles`, or comes from `time_optimal`, which uses `reachability`.
- Curves are `piecewise` polynomials, from which `peaks` finds a move's exact extremes.
- A `job` is a series of moves. Each `step` may grasp or release a `part`, and `job_reference` keeps
  them all in tables.
- `signals_file` and `path_file` read CSV files.
"""

from armwright.motion.job import Job
from armwright.motion.move import Move
from armwright.motion.part import Part
from armwright.motion.reference import Reference
from armwright.motion.step import Step

__all__ = ["Job", "Move", "Part", "Reference", "Step"]
