"""The ROS 1 node."""

from __future__ import annotations

import functools
from types import SimpleNamespace
from typing import Any  # noqa: TID251  (ROS has no types.)

from armwright.errors import InputError
from armwright.runtime.config import Config
from armwright.runtime.live.teleop import Teleop
from armwright.runtime.ros.bridge import COMMAND_QUEUE_SIZE, JOY_QUEUE_SIZE, Bridge, ros_imports
from armwright.runtime.ros.publishers import Listing, Sender

with ros_imports(1):
    import rosgraph
    import rospy
    from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
    from sensor_msgs.msg import JointState
    from std_srvs.srv import Trigger

    from armwright.runtime.ros.messages import subscribed_messages

_QUEUE_SIZES = {"estop": None, "joy": JOY_QUEUE_SIZE}  # No E-stop is dropped.


class Node:
    """Joins a running `Teleop` to ROS 1's topics, and offers the service `~clear_estop`."""

    def __init__(self, config: Config, arguments: list[str]) -> None:
        if not rosgraph.is_master_online(rosgraph.get_master_uri(argv=arguments)):
            raise InputError(
                "no ROS master answers", "Start roscore, or check ROS_MASTER_URI.", key="--ros"
            )
        rospy.init_node(config.ros.node, argv=["armwright", *arguments], disable_signals=True)

    def serve(self, teleop: Teleop) -> None:
        """Pass messages both ways, until the runtime or ROS ends."""
        settings = teleop.config.ros
        topics = settings.topics
        kinds = subscribed_messages(settings)
        subscribers: dict[str, Any] = {}

        def list_publishers(topic: str) -> Listing:
            # A latched message may arrive while the subscriber is being made.
            if topic not in subscribers:
                return {}
            connections = subscribers[topic].impl.connections
            nodes = [connection.callerid_pub for connection in connections if not connection.done]
            return {node: node for node in nodes}  # In ROS 1, a publisher's id is its node's name.

        bridge = Bridge(teleop, list_publishers)

        def receive(topic: str, message: Any) -> None:
            header = message._connection_header  # noqa: SLF001  (This is how rospy gives it.)
            bridge.receive(topic, Sender(header["callerid"]), message)

        for topic in bridge.topics:
            subscribers[topic] = rospy.Subscriber(
                topics[topic],
                kinds[topic],
                functools.partial(receive, topic),
                queue_size=_QUEUE_SIZES.get(topic, COMMAND_QUEUE_SIZE),
                tcp_nodelay=True,
            )
        rospy.Service("~clear_estop", Trigger, lambda _: bridge.clear())
        publishers = {
            kind: rospy.Publisher(topics[topic], kind, queue_size=100, tcp_nodelay=True)
            for topic, kind in (("joint_states", JointState), ("diagnostics", DiagnosticArray))
        }

        def publish(message: Any) -> None:
            message.header.stamp = rospy.Time.now()
            publishers[type(message)].publish(message)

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
