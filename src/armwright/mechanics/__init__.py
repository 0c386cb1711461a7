"""`Arm`: kinematics and dynamics.

`arm` is the public interface, and `model` holds its internals. A description becomes a `tree` of
bodies. The equations in `kinematics`, `dynamics` and `multibody` take plain or traced numbers, and
`evaluation` compiles them on first use.

- Inverse kinematics: `inverse_kinematics` runs the `ik_kernels` on the `chain` of joints that move
  a frame, and `joint_path` follows a path of targets.
- Self-collision: `collision` checks a pose, `sweep` a straight move, and `overlaps` a whole run.
"""

from armwright.mechanics.arm import Arm, load_arm
from armwright.mechanics.collision import Clearance
from armwright.mechanics.inverse_kinematics import Solution
from armwright.mechanics.joint_path import JointPath, PathError

__all__ = ["Arm", "Clearance", "JointPath", "PathError", "Solution", "load_arm"]
