"""`Arm`: kinematics and dynamics."""

from armwright.mechanics.arm import Arm, load_arm
from armwright.mechanics.collision import Clearance
from armwright.mechanics.inverse_kinematics import Solution
from armwright.mechanics.joint_path import JointPath, PathError

__all__ = ["Arm", "Clearance", "JointPath", "PathError", "Solution", "load_arm"]
