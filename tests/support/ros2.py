"""A stand-in for `rclpy` on a simulated clock, under the real ROS 2 node and supervisor.

It tells a message's sender as each of these does:

- "fast-dds": Kilted's `rclpy` with Fast DDS gives the gid that the graph lists.
- "cyclone": Cyclone DDS gives a handle of 8 bytes instead, followed by zeros.
- "jazzy": the message's info has no gid.
- "humble": there is no info, no `matched` event, and no module `event_handler`.
"""

import collections
import concurrent.futures
import hashlib
import importlib
import inspect
import queue
import sys
import threading
from types import SimpleNamespace as Fields

import pytest

from armwright.runtime import ClearEStop, TeleopError, load_config
from support.teleop import bench, rover

KINDS = ("fast-dds", "cyclone", "jazzy", "humble")
ESTOP = "/system/estop"
# The numbers of axes and of buttons that the `joy` package's nodes send.
EXTREME = (6, 12)
GAME_CONTROLLER = (6, 21)
XBOX = (8, 11)
_TRANSIENT_LOCAL = 1


class Message:
    def __init__(self, **fields):
        self.header = Fields(stamp=None)
        vars(self).update(fields)


class Future(concurrent.futures.Future):
    def __init__(self, executor):
        super().__init__()

    def __await__(self):
        yield self
        return self.result(timeout=60)


def vector(x=0.0, y=0.0, z=0.0):
    return Fields(x=x, y=y, z=z)


class Publisher:
    def __init__(self, ros, node, topic):
        self.ros = ros
        self.node = node
        self.topic = topic
        ros.made += 1
        self.gid = hashlib.sha256(bytes([ros.made])).digest()[:16]
        self.is_listed = True
        ros.publishers.append(self)
        ros.tell_of_match(topic)

    def publish(self, only=None, **fields):
        """`only` gives the subscriptions that hear it, by their numbers."""
        for number, subscription in enumerate(self.ros.subscriptions[self.topic]):
            if only is not None and number not in only:
                continue
            if len(inspect.signature(subscription.callback).parameters) == 1:
                subscription.callback(Message(**fields))
            else:
                assert self.ros.kind != "humble"
                subscription.callback(Message(**fields), self._info(number))

    def destroy(self):
        self.ros.publishers.remove(self)
        self.ros.departures[self.topic] += 1
        self.ros.tell_of_match(self.topic)

    def _info(self, number):
        if self.ros.kind == "jazzy":
            return {}
        data = self.gid
        if self.ros.kind == "cyclone":
            salt = bytes([number]) if self.ros.do_handles_differ else b""
            data = hashlib.sha256(self.gid + salt).digest()[:8] + bytes(8)
        return {"publisher_gid": {"data": data}}


class SimulatedRos:
    """Plays the runtime's `Teleop`, `rclpy`'s node and the clock. `changes` are to `arm.yaml`."""

    def __init__(self, monkeypatch, kind, changes=None, is_executor_stalled=False):
        self.kind = kind
        self.do_handles_differ = False
        self.bench = bench(neutral=False)
        self.config = load_config(set=changes) if changes else rover()[0]
        self.events = []
        self.heartbeats = 0
        self.is_executor_stalled = is_executor_stalled
        self._while_waiting = []
        self._executor_error = None
        self.made = 0
        self.publishers = []
        self.departures = collections.Counter()
        self.subscriptions = collections.defaultdict(list)
        self._inbox = []
        self._connection = Fields(send=self.send, stop_count=0)
        self._statuses = queue.Queue()
        self._served = queue.Queue()
        self._ended = threading.Event()
        for name, module in self._modules().items():
            monkeypatch.setitem(sys.modules, name, module)
        clock = Fields(monotonic=self._time, perf_counter=self._time, sleep=self._sleep)
        monkeypatch.setattr("armwright.runtime.ros.bridge.time", clock)
        self._node = importlib.import_module("armwright.runtime.ros.ros2").Node(self.config, [])
        del sys.modules["armwright.runtime.ros.ros2"]  # These two are bound to the stand-ins.
        del sys.modules["armwright.runtime.ros.messages"]
        threading.Thread(target=self._serve, daemon=True).start()
        self._wait_for_the_node()

    # What a test uses.

    def publisher(self, node, topic):
        return Publisher(self, node, topic)

    def run(self, seconds, *streams):
        """Call each of `streams` at 50 Hz. Return how far the arm's joints moved, at most."""
        start = self.bench.driver.q
        for tick in range(round(seconds * 100)):
            if tick % 2 == 0:
                for stream in streams:
                    stream()
            messages, self._inbox = self._inbox, []
            status = self.bench.tick(*messages)
            self.events += status.events
            self._connection.stop_count += any(event.kind == "estop" for event in status.events)
            self._statuses.put(status)
            self._wait_for_the_node()
        return abs(self.bench.driver.q - start).max()

    def deliver_latched(self, *kept):
        """Deliver what publishers kept from before the node began, as (publisher, data) pairs."""
        for number, subscription in enumerate(self.subscriptions[ESTOP]):
            if subscription.profile.durability == _TRANSIENT_LOCAL:
                for publisher, data in kept[-subscription.profile.depth :]:
                    publisher.publish(only=[number], data=data)

    def clear(self, *while_waiting):
        """Call the service. One of `while_waiting` is called each time that it sleeps."""
        self._while_waiting = list(while_waiting)
        response = Fields()
        for _ in self._service(None, response).__await__():
            pass
        return response

    def break_the_executor(self, error):
        self._executor_error = error
        self._ended.set()
        self._node._spinner.join()

    def told(self, words):
        return any(words in event.text for event in self.events)

    def joint(self, name):
        return self.bench.driver.q[self.config.arm.joint_names.index(name)]

    def close(self):
        self._statuses.put(None)
        self._node.close()

    # What the node uses of the runtime.

    @property
    def status(self):
        return self.bench.status

    def statuses(self):
        while True:
            self._served.put(None)
            if (status := self._statuses.get()) is None:
                return
            yield status

    def client(self, name):
        def clear_estop():
            self.send((name, ClearEStop()))
            self.run(0.01)
            for event in self.status.events:
                if event.kind == "not_cleared":
                    raise TeleopError(event.text)

        return Fields(clear_estop=clear_estop)

    def send(self, item):
        if isinstance(item, str):
            self.heartbeats += 1
        else:
            self._inbox.append(item)

    # What the node uses of rclpy.

    def resolve_topic_name(self, name):
        return name

    def create_subscription(self, kind, topic, callback, profile, event_callbacks):
        subscription = Fields(callback=callback, events=event_callbacks, profile=profile)
        self.subscriptions[topic].append(subscription)

    def create_service(self, kind, name, callback, callback_group):
        self._service = callback

    def create_publisher(self, kind, topic, depth):
        return Fields(publish=lambda message: None)

    def get_clock(self):
        return Fields(now=lambda: Fields(to_msg=self._time))

    def get_publishers_info_by_topic(self, topic):
        return [
            Fields(endpoint_gid=list(each.gid), node_namespace="/", node_name=each.node)
            for each in self.publishers
            if each.topic == topic and each.is_listed
        ]

    def tell_of_match(self, topic):
        count = sum(each.topic == topic for each in self.publishers)
        event = Fields(current_count=count, total_count=count + self.departures[topic])
        for subscription in self.subscriptions[topic]:
            if getattr(subscription.events, "matched", None):
                subscription.events.matched(event)

    def _spin(self):
        self._ended.wait()
        if self._executor_error:
            raise self._executor_error

    def _sleep(self, seconds):
        if self._while_waiting:
            self._while_waiting.pop(0)()
        self.run(seconds)

    def _create_task(self, function):
        if not self.is_executor_stalled:
            function()

    def _time(self):
        return self.bench.time

    def _serve(self):
        try:
            self._node.serve(self)
        except Exception as error:
            self._served.put(error)

    def _wait_for_the_node(self):
        if error := self._served.get(timeout=60):
            raise error

    def _modules(self):
        def classes(*names):
            return Fields(**{name: type(name, (Message,), {}) for name in names})

        def ignore(*_, **__):
            return None

        is_humble = self.kind == "humble"
        events = Fields(
            SubscriptionEventCallbacks=lambda **_: Fields() if is_humble else Fields(matched=None),
            UnsupportedEventTypeError=type("UnsupportedEventTypeError", (Exception,), {}),
        )
        executor = Fields(
            add_node=ignore,
            create_task=self._create_task,
            wake=ignore,
            spin=self._spin,
            shutdown=lambda _: self._ended.set(),
        )
        return {
            "rclpy": Fields(
                init=ignore, create_node=lambda _: self, ok=lambda: True, try_shutdown=ignore
            ),
            "rclpy.callback_groups": Fields(MutuallyExclusiveCallbackGroup=ignore),
            "rclpy.executors": Fields(
                ExternalShutdownException=InterruptedError, SingleThreadedExecutor=lambda: executor
            ),
            "rclpy.qos": Fields(
                DurabilityPolicy=Fields(TRANSIENT_LOCAL=_TRANSIENT_LOCAL),
                ReliabilityPolicy=Fields(BEST_EFFORT=2),
                QoSProfile=lambda **given: Fields(**{"reliability": 1, "durability": 2} | given),
            ),
            "rclpy.signals": Fields(SignalHandlerOptions=Fields(NO=0)),
            "rclpy.subscription": Fields(
                Subscription=Fields() if is_humble else Fields(CallbackType=None), **vars(events)
            ),
            "rclpy.task": Fields(Future=Future),
            "rclpy.event_handler": None if is_humble else events,
            "rclpy.qos_event": events if is_humble else None,
            "diagnostic_msgs.msg": classes("DiagnosticArray", "DiagnosticStatus", "KeyValue"),
            "geometry_msgs.msg": classes("PoseStamped", "TwistStamped"),
            "sensor_msgs.msg": classes("JointState", "Joy"),
            "std_msgs.msg": classes("Bool", "Float64MultiArray", "String"),
            "std_srvs.srv": classes("Trigger"),
        }


@pytest.fixture
def start(monkeypatch):
    """Starts a `SimulatedRos`, and ends it after the test."""
    started = []

    def start_one(kind="fast-dds", changes=None, **options):
        started.append(SimulatedRos(monkeypatch, kind, changes, **options))
        return started[-1]

    yield start_one
    for ros in started:
        ros.close()


def jog(publisher, **speeds):
    return lambda: publisher.publish(name=list(speeds), position=[], velocity=list(speeds.values()))


def goal(publisher, **places):
    return lambda: publisher.publish(name=list(places), position=list(places.values()), velocity=[])


def joy(publisher, shape, *held, axes=None):
    values = [(axes or {}).get(index, 0.0) for index in range(shape[0])]
    buttons = [int(index in held) for index in range(shape[1])]
    return lambda: publisher.publish(axes=values, buttons=buttons)


def say(publisher, data):
    return lambda: publisher.publish(data=data)
