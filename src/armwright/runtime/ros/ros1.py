"""The ROS 1 node."""

from __future__ import annotations

import functools
from types import SimpleNamespace
from typing import Any

from armwright.errors import InputError
from armwright.runtime.config import Config
from armwright.runtime.live.teleop import Teleop
from armwright.runtime.ros.bridge import Bridge, ros_imports
from armwright.runtime.ros.publishers import Listing, Sender

with ros_imports(1):
    import rosgraph
    import rospy
    from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
    from sensor_msgs.msg import JointState
    from std_srvs.srv import Trigger

    from armwright.runtime.ros.messages import heard_messages


class Node:
    def __init__(self, config: Config, arguments: list[str]) -> None:
        if not rosgraph.is_master_online(rosgraph.get_master_uri(argv=arguments)):
            raise InputError(
                "no ROS master answers", "Start roscore, or check ROS_MASTER_URI.", key="--ros"
            )
        rospy.init_node(config.ros.node, argv=["armwright", *arguments], disable_signals=True)

    def serve(self, teleop: Teleop) -> None:
        settings = teleop.config.ros
        topics = settings.topics
        kinds = heard_messages(settings)
        subscribers: dict[str, Any] = {}

        def list_publishers(topic: str) -> Listing:
            if topic not in subscribers:  # A latched message may come while it is being made.
                return {}
            connections = subscribers[topic].impl.connections
            return {each.callerid_pub: each.callerid_pub for each in connections if not each.done}

        bridge = Bridge(teleop, list_publishers)

        def hear(topic: str, message: Any) -> None:
            bridge.hear(topic, Sender(message._connection_header["callerid"]), message)

        for topic in bridge.topics:
            subscribers[topic] = rospy.Subscriber(
                topics[topic],
                kinds[topic],
                functools.partial(hear, topic),
                queue_size=None if topic == "estop" else 10,
                tcp_nodelay=True,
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
            bridge.serve(types, publish, lambda: not rospy.is_shutdown())
        except (rospy.ROSException, AttributeError):
            if not rospy.is_shutdown():
                raise

    def close(self) -> None:
        rospy.signal_shutdown("the runtime has ended")
