"""The message class of each subscribed topic. Both versions of ROS import them alike."""

from __future__ import annotations

from geometry_msgs.msg import PoseStamped, TwistStamped
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Bool, Float64MultiArray, String

from armwright.runtime.ros.settings import RosSettings


def subscribed_messages(settings: RosSettings) -> dict[str, type]:
    """Return each class by its topic's key in `ros.topics`."""
    return {
        "cmd_ee": PoseStamped,
        "cmd_twist": TwistStamped,
        "cmd_joint": JointState if settings.joint_message == "JointState" else Float64MultiArray,
        "cmd_stored_pose": String,
        "joy": Joy,
        "estop": Bool,
    }
