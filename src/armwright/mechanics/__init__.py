"""`Arm`: kinematics and dynamics."""

from armwright.mechanics.arm import Arm, load_arm
from armwright.mechanics.arm import require_dynamics as require_dynamics
from armwright.mechanics.arm import with_armature as with_armature
from armwright.mechanics.collision import Clearance
from armwright.mechanics.collision import hull_corners as hull_corners
from armwright.mechanics.evaluation import joint_values as joint_values
from armwright.mechanics.inverse_kinematics import Solution
from armwright.mechanics.inverse_kinematics import floats as floats
from armwright.mechanics.joint_path import JointPath, PathError
from armwright.mechanics.parts import body_moments as body_moments
from armwright.mechanics.parts import carried_moments as carried_moments
from armwright.mechanics.parts import checked_links as checked_links
from armwright.mechanics.parts import compiled_dynamics as compiled_dynamics
from armwright.mechanics.parts import coulomb_levels as coulomb_levels
from armwright.mechanics.parts import description_of as description_of
from armwright.mechanics.parts import friction_slope as friction_slope
from armwright.mechanics.parts import idealised as idealised
from armwright.mechanics.parts import inertia_regressor as inertia_regressor
from armwright.mechanics.parts import joint_regressor as joint_regressor
from armwright.mechanics.parts import passive_torque as passive_torque
from armwright.mechanics.parts import payload_torque as payload_torque
from armwright.mechanics.parts import set_last_payload as set_last_payload
from armwright.mechanics.parts import spring_stiffness as spring_stiffness
from armwright.mechanics.parts import with_heavier_links as with_heavier_links
from armwright.mechanics.summary import summary as summary
from armwright.mechanics.sweep import Sweep as Sweep

__all__ = ["Arm", "Clearance", "JointPath", "PathError", "Solution", "load_arm"]
