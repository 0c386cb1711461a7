"""The ROS 1 node."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from armwright.parsing import InputError
from armwright.runtime.config import Config
from armwright.runtime.live.teleop import Teleop
from armwright.runtime.ros.bridge import Bridge, ros_imports

with ros_imports(1):
    import rosgraph
    import rospy
    from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
    from geometry_msgs.msg import PoseStamped
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Bool, Float64MultiArray
    from std_srvs.srv import Trigger


class Node:
    def __init__(self, config: Config, arguments: list[str]) -> None:
        if not rosgraph.is_master_online(rosgraph.get_master_uri(argv=arguments)):
            raise InputError(
                "no ROS master answers", "Start roscore, or check ROS_MASTER_URI.", key="--ros"
            )
        rospy.init_node(config.ros.node, argv=["armwright", *arguments], disable_signals=True)

    def serve(self, teleop: Teleop) -> None:
        bridge, settings = Bridge(teleop), teleop.config.ros
        topics = settings.topics

        def subscribe(topic: str, kind: Any, hear: Any, depth: int | None = 10) -> Any:
            def callback(message: Any) -> None:
                hear(message._connection_header["callerid"], message)

            return rospy.Subscriber(
                topics[topic], kind, callback, queue_size=depth, tcp_nodelay=True
            )

        def callers(*subscribers: Any) -> set[str]:
            return {c.callerid_pub for s in subscribers for c in s.impl.connections if not c.done}

        joint_kind = JointState if settings.joint_message == "JointState" else Float64MultiArray
        commands = (
            subscribe("cmd_ee", PoseStamped, bridge.on_pose),
            subscribe("cmd_joint", joint_kind, bridge.on_joints),
        )
        stops = subscribe(
            "estop", Bool, lambda name, message: bridge.on_estop(name, message.data), None
        )
        rospy.Service("~clear_estop", Trigger, lambda _: bridge.clear())
        outlets = {
            kind: rospy.Publisher(topics[topic], kind, queue_size=100, tcp_nodelay=True)
            for topic, kind in (("joint_states", JointState), ("diagnostics", DiagnosticArray))
        }

        def publish(message: Any) -> None:
            message.header.stamp = rospy.Time.now()
            outlets[type(message)].publish(message)

        types = SimpleNamespace(
            JointState=JointState,
            DiagnosticArray=DiagnosticArray,
            DiagnosticStatus=DiagnosticStatus,
            KeyValue=KeyValue,
            level=int,
        )
        try:
            bridge.serve(
                types,
                publish,
                lambda: (callers(*commands), callers(stops)),
                lambda: not rospy.is_shutdown(),
            )
        except (rospy.ROSException, AttributeError):
            if not rospy.is_shutdown():
                raise

    def close(self) -> None:
        rospy.signal_shutdown("the runtime has ended")
