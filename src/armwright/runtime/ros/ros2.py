"""The ROS 2 node.

One thread takes all messages, one from each subscription in turn, so no topic's queue holds up the
E-stop's. No callback may block that thread, and the service does its waiting in another.

`rclpy`'s `MultiThreadedExecutor` is no substitute: beside a stream of commands at only 50 Hz, it
can leave an E-stop unread for over a second.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any  # noqa: TID251  (ROS has no types.)

from armwright.errors import InputError
from armwright.runtime.config import Config
from armwright.runtime.live.teleop import Teleop
from armwright.runtime.ros.bridge import COMMAND_QUEUE_SIZE, JOY_QUEUE_SIZE, Bridge, ros_imports
from armwright.runtime.ros.publishers import ANYONE, Listing, Sender

with ros_imports(2):
    import rclpy
    from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
    from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
    from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
    from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
    from rclpy.signals import SignalHandlerOptions
    from rclpy.subscription import Subscription
    from rclpy.task import Future
    from sensor_msgs.msg import JointState
    from std_srvs.srv import Trigger

    from armwright.runtime.ros.messages import subscribed_messages

    try:
        from rclpy.event_handler import SubscriptionEventCallbacks, UnsupportedEventTypeError
    except ImportError:  # Humble has them here.
        from rclpy.qos_event import SubscriptionEventCallbacks, UnsupportedEventTypeError

_LONGEST_WAIT = 5.0  # In seconds.
_GID_SIZE = 16  # The bytes of a publisher's id that every release of ROS 2 fills.
_FOR_COMMANDS = (QoSProfile(depth=COMMAND_QUEUE_SIZE, reliability=ReliabilityPolicy.BEST_EFFORT),)
_FOR_JOY = (QoSProfile(depth=JOY_QUEUE_SIZE, reliability=ReliabilityPolicy.BEST_EFFORT),)
# No single QoS profile matches every publisher, is lossless, and receives an earlier stop. All
# publishers share a queue, so in a short one a `false` would push out another's `true`.
_FOR_STOPS = (
    QoSProfile(depth=100),
    QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL),
    QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT),
)


class Node:
    """Joins a running `Teleop` to ROS 2's topics, and offers the service `~/clear_estop`."""

    def __init__(self, config: Config, arguments: list[str]) -> None:
        try:
            rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:
            raise InputError(
                f"ROS 2 can't start ({error})", "Check its arguments.", key="--ros"
            ) from None
        self._node = rclpy.create_node(config.ros.node)
        self._executor = SingleThreadedExecutor()
        self._spinner = threading.Thread(target=self._spin, daemon=True)
        self._failure: Exception | None = None

    def serve(self, teleop: Teleop) -> None:
        """Pass messages both ways, until the runtime or ROS ends."""
        node = self._node
        settings = teleop.config.ros
        resolved = {topic: node.resolve_topic_name(name) for topic, name in settings.topics.items()}
        bridge = Bridge(teleop, lambda topic: self._list_publishers(resolved[topic]))
        kinds = subscribed_messages(settings)
        for topic in bridge.topics:
            self._subscribe(bridge, topic, settings.topics[topic], kinds[topic])

        async def clear(_: Any, response: Any) -> Any:
            response.success, response.message = await self._start_in_a_thread(bridge.clear)
            return response

        # A group is held until its callback ends, so the service must not share the topics' group.
        node.create_service(
            Trigger, "~/clear_estop", clear, callback_group=MutuallyExclusiveCallbackGroup()
        )
        publishers = {
            kind: node.create_publisher(kind, settings.topics[topic], 100)
            for topic, kind in (("joint_states", JointState), ("diagnostics", DiagnosticArray))
        }

        def publish(message: Any) -> None:
            message.header.stamp = node.get_clock().now().to_msg()
            publishers[type(message)].publish(message)

        self._executor.add_node(node)
        self._spinner.start()
        types = SimpleNamespace(
            JointState=JointState,
            DiagnosticArray=DiagnosticArray,
            DiagnosticStatus=DiagnosticStatus,
            KeyValue=KeyValue,
            level=lambda level: bytes([level]),
        )
        bridge.serve(
            types,
            publish,
            is_up=lambda: rclpy.ok() and self._spinner.is_alive(),
            call_in_receiver=self._executor.create_task,
        )
        if self._failure:
            raise self._failure

    def close(self) -> None:
        self._executor.shutdown(1.0)
        # A thread that is still inside rclpy when Python exits would abort the process.
        if self._spinner.is_alive():
            self._spinner.join(_LONGEST_WAIT)
        rclpy.try_shutdown()

    def _subscribe(self, bridge: Bridge, topic: str, name: str, kind: type) -> None:
        """Subscribe to a topic, given by its key and its name, once for each QoS profile needed."""
        profiles = {"estop": _FOR_STOPS, "joy": _FOR_JOY}.get(topic, _FOR_COMMANDS)
        for number, profile in enumerate(profiles):
            callback = _make_callback(bridge, topic, number)
            events = _make_event_callbacks(bridge, topic, profile)
            try:
                self._node.create_subscription(
                    kind, name, callback, profile, event_callbacks=events
                )
            except UnsupportedEventTypeError:
                events.matched = None
                self._node.create_subscription(
                    kind, name, callback, profile, event_callbacks=events
                )

    def _start_in_a_thread(self, function: Callable[[], object]) -> Any:
        """Start a function that blocks, and return a future that a callback can await."""
        future = Future(executor=self._executor)

        def work() -> None:
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)
            self._executor.wake()

        threading.Thread(target=work, daemon=True).start()
        return future

    def _spin(self) -> None:
        try:
            self._executor.spin()
        except ExternalShutdownException:
            pass
        except Exception as error:
            self._failure = error

    def _list_publishers(self, name: str) -> Listing:
        listing: Listing = {}
        for info in self._node.get_publishers_info_by_topic(name):
            node = f"{info.node_namespace.rstrip('/')}/{info.node_name}"
            publisher = bytes(info.endpoint_gid)[:_GID_SIZE].hex()
            listing[publisher] = None if "_UNKNOWN_" in node else node
        return listing


def _make_callback(bridge: Bridge, topic: str, subscription: int) -> Callable[..., None]:
    """Return a subscription's callback, which learns the sender if this `rclpy` can tell it."""

    def with_info(message: Any, info: Any) -> None:
        bridge.receive(topic, _sender_of(info), message, subscription)

    def without_info(message: Any) -> None:
        bridge.receive(topic, ANYONE, message, subscription)

    return with_info if hasattr(Subscription, "CallbackType") else without_info


def _sender_of(info: Any) -> Sender:
    gid = info.get("publisher_gid")
    data = bytes(gid["data"])[:_GID_SIZE] if gid else b""
    if not any(data):
        return ANYONE
    if not any(data[8:]):  # Cyclone DDS gives a handle of 8 bytes, and fills the rest with zeros.
        return Sender(data[:8].hex(), is_handle=True)
    return Sender(data.hex())


def _make_event_callbacks(bridge: Bridge, topic: str, profile: Any) -> Any:
    """Silence incompatible-QoS warnings, and detect when an E-stop publisher leaves."""
    callbacks = SubscriptionEventCallbacks(use_default_callbacks=False)
    departures = 0

    def count_departures(event: Any) -> None:
        nonlocal departures
        if event.total_count - event.current_count > departures:
            departures = event.total_count - event.current_count
            bridge.note_departure(topic)

    # Only a best-effort subscription is matched with every publisher. Humble has no such event.
    is_best_effort = profile.reliability == ReliabilityPolicy.BEST_EFFORT
    if topic in ("estop", "joy") and is_best_effort and hasattr(callbacks, "matched"):
        callbacks.matched = count_departures
    return callbacks
