"""`Arm`: kinematics and dynamics."""

from armwright.mechanics.arm import Arm, load_arm
from armwright.mechanics.arm import description_of as description_of
from armwright.mechanics.arm import friction_slope as friction_slope
from armwright.mechanics.arm import require_dynamics as require_dynamics
from armwright.mechanics.arm import spring_stiffness as spring_stiffness
from armwright.mechanics.collision import Clearance
from armwright.mechanics.evaluation import joint_values as joint_values
from armwright.mechanics.inverse_kinematics import Solution
from armwright.mechanics.joint_path import JointPath, PathError
from armwright.mechanics.summary import summary as summary

__all__ = ["Arm", "Clearance", "JointPath", "PathError", "Solution", "load_arm"]
