import inspect
import os
import subprocess
import sys
import threading
import time

import rclpy
from checks import Checks
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from mcap.reader import make_reader
from rclpy import subscription
from rclpy.event_handler import PublisherEventCallbacks
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Bool, String
from std_srvs.srv import Trigger

NAMES_SENDERS = "publisher_gid" in inspect.getsource(subscription)


class Ros:
    JointState, DiagnosticArray, PoseStamped, Bool = JointState, DiagnosticArray, PoseStamped, Bool
    TwistStamped, Joy, String = TwistStamped, Joy, String

    def __init__(self):
        self.node = rclpy.create_node("client")
        self.service = self.node.create_client(Trigger, "/rover/clear_estop")
        threading.Thread(target=rclpy.spin, args=(self.node,), daemon=True).start()
        assert self.service.wait_for_service(60)

    def subscribe(self, topic, kind, hear):
        self.node.create_subscription(kind, topic, lambda message: hear(message), 100)

    def publisher(self, topic, kind):
        # Destroying a publisher that has event handlers can end the spinning thread.
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        made = self.node.create_publisher(kind, topic, 10, event_callbacks=quiet)
        while not made.get_subscription_count():
            time.sleep(0.05)
        time.sleep(0.3)
        return made

    def destroy(self, publisher):
        self.node.destroy_publisher(publisher)

    def clear(self):
        return self.service.call(Trigger.Request())


options = ["--ros", "2", "--record", "run.mcap", "--ros-args", "-r", "__node:=rover"]
with subprocess.Popen(
    [sys.executable, "-m", "armwright", "teleop", "teleop-ros.yaml", *options]
) as node:
    try:
        rclpy.init()
        checks = Checks(Ros())
        checks.limits(), checks.pose(), checks.watchdog(), checks.estop()
        assert checks.value("holder") == ("/client" if NAMES_SENDERS else "ros")
        checks.twist()
        checks.stored_pose()
        checks.joy()
        checks.estop_beside_a_stream()
        if not NAMES_SENDERS:
            checks.estop_during_a_clear()
        checks.two_estops()
    finally:
        node.terminate()
assert node.returncode == 0

with open("run.mcap", "rb") as file:  # noqa: PTH123
    kinds = {
        "sensor_msgs/msg/JointState": JointState,
        "diagnostic_msgs/msg/DiagnosticArray": DiagnosticArray,
    }
    read = [
        deserialize_message(m.data, kinds[s.name]) for s, _, m in make_reader(file).iter_messages()
    ]
assert max(m.position[5] for m in read if isinstance(m, JointState)) > 2.96
assert any(m.status[0].level == b"\x02" for m in read if isinstance(m, DiagnosticArray))
print("all checks pass", flush=True)
os._exit(0)  # Its spinning thread would abort an orderly exit.
