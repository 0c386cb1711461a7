"""The ROS 2 node."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from armwright.parsing import InputError
from armwright.runtime.config import Config
from armwright.runtime.live.teleop import Teleop
from armwright.runtime.ros.bridge import Bridge, ros_imports

with ros_imports(2):
    import rclpy
    from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
    from geometry_msgs.msg import PoseStamped
    from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
    from rclpy.executors import ExternalShutdownException, MultiThreadedExecutor
    from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
    from rclpy.signals import SignalHandlerOptions
    from rclpy.subscription import Subscription, SubscriptionEventCallbacks
    from sensor_msgs.msg import JointState
    from std_msgs.msg import Bool, Float64MultiArray
    from std_srvs.srv import Trigger

_ANYONE = "ros"  # Where rclpy does not say who sent a message.
_LONGEST_WAIT = 5.0  # In seconds.
_BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
# No one profile hears every kind of publisher, loses nothing, and gets a stop that came earlier.
_FOR_STOPS = (
    QoSProfile(depth=100),
    QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL),
    _BEST_EFFORT,
)


class Node:
    def __init__(self, config: Config, arguments: list[str]) -> None:
        try:
            rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:
            raise InputError(
                f"ROS 2 can't start ({error})", "Check its arguments.", key="--ros"
            ) from None
        self._node = rclpy.create_node(config.ros.node)
        self._executor = MultiThreadedExecutor(2)
        self._spinner = threading.Thread(target=self._spin, daemon=True)
        self._names: dict[str, str] = {_ANYONE: _ANYONE}

    def serve(self, teleop: Teleop) -> None:
        node, bridge, settings = self._node, Bridge(teleop), teleop.config.ros
        topics = {key: node.resolve_topic_name(name) for key, name in settings.topics.items()}
        joint_kind = JointState if settings.joint_message == "JointState" else Float64MultiArray

        def by_node(hear: Callable[[str, Any], None]) -> Callable[[str, Any], None]:
            return lambda gid, message: (
                hear(self._names[gid], message) if gid in self._names else None
            )

        self._subscribe(
            settings.topics["cmd_ee"], PoseStamped, by_node(bridge.on_pose), _BEST_EFFORT
        )
        self._subscribe(
            settings.topics["cmd_joint"], joint_kind, by_node(bridge.on_joints), _BEST_EFFORT
        )
        for profile in _FOR_STOPS:
            self._subscribe(
                settings.topics["estop"], Bool, lambda gid, m: bridge.on_estop(gid, m.data), profile
            )

        def clear(_: Any, response: Any) -> Any:
            response.success, response.message = bridge.clear()
            return response

        node.create_service(
            Trigger, "~/clear_estop", clear, callback_group=MutuallyExclusiveCallbackGroup()
        )
        outlets = {
            kind: node.create_publisher(kind, settings.topics[topic], 100)
            for topic, kind in (("joint_states", JointState), ("diagnostics", DiagnosticArray))
        }

        def publish(message: Any) -> None:
            message.header.stamp = node.get_clock().now().to_msg()
            outlets[type(message)].publish(message)

        def publishers() -> tuple[set[str], set[str]]:
            commanding = self._publishers(topics["cmd_ee"]) | self._publishers(topics["cmd_joint"])
            self._names = {
                gid: name for gid, name in commanding.items() if "_UNKNOWN_" not in name
            } | {_ANYONE: _ANYONE}
            return set(commanding.values()), set(self._publishers(topics["estop"]))

        self._executor.add_node(node)
        self._spinner.start()
        types = SimpleNamespace(
            JointState=JointState,
            DiagnosticArray=DiagnosticArray,
            DiagnosticStatus=DiagnosticStatus,
            KeyValue=KeyValue,
            level=lambda level: bytes([level]),
        )
        bridge.serve(types, publish, publishers, lambda: rclpy.ok() and self._spinner.is_alive())

    def close(self) -> None:
        self._executor.shutdown(1.0)
        # A thread that is still inside rclpy when Python exits would abort the process.
        if self._spinner.is_alive():
            self._spinner.join(_LONGEST_WAIT)
        rclpy.try_shutdown()

    def _spin(self) -> None:
        with contextlib.suppress(ExternalShutdownException):
            self._executor.spin()

    def _publishers(self, topic: str) -> dict[str, str]:
        """Each one's id, and its node."""
        found = {
            bytes(info.endpoint_gid)[
                :16
            ].hex(): f"{info.node_namespace.rstrip('/')}/{info.node_name}"
            for info in self._node.get_publishers_info_by_topic(topic)
        }
        return found | ({_ANYONE: _ANYONE} if found else {})

    def _subscribe(
        self, topic: str, kind: Any, hear: Callable[[str, Any], None], profile: Any
    ) -> None:
        def with_info(message: Any, info: Any) -> None:
            gid = info.get("publisher_gid")
            hear(bytes(gid["data"])[:16].hex() if gid else _ANYONE, message)

        callback = (
            with_info if hasattr(Subscription, "CallbackType") else lambda m: hear(_ANYONE, m)
        )
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        self._node.create_subscription(kind, topic, callback, profile, event_callbacks=quiet)
