"""What a client of either ROS checks. `ros` has publisher, subscribe, clear and the messages."""

import math
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor


class Checks:
    def __init__(self, ros):
        self.ros, self.states, self.reports = ros, [], []
        ros.subscribe("/arm/joint_states", ros.JointState, self.states.append)
        self.stop_times = []
        ros.subscribe("/diagnostics", ros.DiagnosticArray, self.hear_report)
        self.joints = ros.publisher("/arm/cmd_joint", ros.JointState)
        self.poses = ros.publisher("/arm/cmd_ee", ros.PoseStamped)
        self.until(lambda: self.states and self.reports)
        self.take_control()

    def hear_report(self, message):
        report = message.status[0]
        was_stopped = self.reports and self.value("state") == "estop"
        if report.message.startswith("estop") and not was_stopped:
            self.stop_times.append(time.monotonic())
        self.reports.append(report)

    def joint(self, name, field="position"):
        return getattr(self.states[-1], field)[self.states[-1].name.index(name)]

    def value(self, key):
        return next(item.value for item in self.reports[-1].values if item.key == key)

    def jog(self, **speeds):
        self.joints.publish(self.ros.JointState(name=list(speeds), velocity=list(speeds.values())))

    def goal(self, **places):
        self.joints.publish(self.ros.JointState(name=list(places), position=list(places.values())))

    def until(self, condition, each=lambda: None):
        end = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < end, self.reports[-1:]
            each()
            time.sleep(0.02)

    def during(self, seconds, each):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end, each)

    def told(self, words, each=lambda: None):
        first = len(self.reports)
        self.until(lambda: any(words in r.message for r in self.reports[first:]), each)

    def take_control(self):
        self.during(0.1, lambda: self.jog(elbow=0.0))
        self.until(lambda: self.value("holder"), lambda: self.jog(elbow=0.0))

    def hand_over(self, neutral):
        """Let the last input fall silent, and take control with this neutral command."""
        self.until(lambda: not self.value("holder"))
        self.until(lambda: self.value("holder"), neutral)

    def limits(self):
        first = len(self.states)
        self.until(lambda: self.joint("wrist_roll") > 2.96, lambda: self.jog(wrist_roll=99.0))
        self.during(0.3, lambda: self.jog(wrist_roll=99.0))
        j = self.states[0].name.index("wrist_roll")
        assert max(s.position[j] for s in self.states[first:]) < 3 - math.radians(2) + 1e-3
        assert 1.99 < max(s.velocity[j] for s in self.states[first:]) < 2.04
        self.told("outside its range", lambda: self.goal(wrist_roll=3.5))
        self.told("not finite", lambda: self.goal(wrist_roll=math.nan))
        self.told("no joint 'knee'", lambda: self.goal(knee=0.0))
        self.until(
            lambda: abs(self.joint("wrist_roll")) < 1e-3,
            lambda: self.goal(wrist_roll=0.0, gripper=0.02),
        )

    def pose(self):
        message = self.ros.PoseStamped()
        message.header.frame_id, message.pose.position.z = "tool", 0.03
        message.pose.orientation.w = 0.0
        self.told("quaternion", lambda: self.poses.publish(message))
        message.pose.orientation.w, shoulder = 1.0, self.joint("shoulder")
        self.until(
            lambda: self.joint("gripper") < 0.005 and self.joint("shoulder") < shoulder - 0.03,
            lambda: (self.poses.publish(message), self.goal(gripper=0.0)),
        )
        assert self.value("mode") == "end_effector"
        message.header.frame_id, message.pose.position.z = "base", 3.0
        self.told("out of reach by", lambda: self.poses.publish(message))

    def watchdog(self):
        self.until(
            lambda: self.joint("base_yaw", "velocity") < -0.29, lambda: self.jog(base_yaw=-0.3)
        )
        last = time.monotonic()
        self.jog(base_yaw=-0.3)
        self.told("no valid command")
        assert time.monotonic() - last >= 0.2
        self.until(lambda: abs(self.joint("base_yaw", "velocity")) < 1e-3)
        self.until(
            lambda: self.joint("base_yaw", "velocity") > 0.29, lambda: self.jog(base_yaw=0.3)
        )

    def estop(self):
        def old_goal():
            self.goal(base_yaw=2.5)

        button = self.ros.publisher("/system/estop", self.ros.Bool)
        self.until(lambda: self.joint("base_yaw", "velocity") > 0.79, old_goal)
        before = self.joint("base_yaw")
        button.publish(self.ros.Bool(data=True))
        self.during(0.8, old_goal)
        stopped = self.joint("base_yaw")
        assert self.value("state") == "estop"
        assert stopped - before < 0.8 * 0.5 / 2, stopped - before
        assert "still active" in self.ros.clear().message
        button.publish(self.ros.Bool(data=False))
        self.during(0.3, old_goal)
        assert self.value("state") == "estop" and self.ros.clear().success
        self.told("until it sends zero velocity", old_goal)
        self.during(0.3, old_goal)
        assert abs(self.joint("base_yaw") - stopped) < 1e-4
        self.take_control()
        self.until(lambda: self.joint("base_yaw") > stopped + 0.05, old_goal)
        # A publisher that goes away releases its E-stop, and does not clear it.
        button.publish(self.ros.Bool(data=True))
        self.during(1.5, old_goal)
        assert not self.ros.clear().success
        self.ros.destroy(button)
        self.during(0.5, old_goal)
        assert self.value("state") == "estop"
        self.until(lambda: self.ros.clear().success)
        self.take_control()

    def estop_beside_a_stream(self):
        """A stream of commands at 250 Hz does not keep an E-stop waiting."""
        button = self.ros.publisher("/system/estop", self.ros.Bool)
        is_done = threading.Event()

        def stream():
            while not is_done.wait(0.004):
                self.jog(elbow=0.0)

        streamer = threading.Thread(target=stream, daemon=True)
        streamer.start()
        delays = []
        for _ in range(5):
            time.sleep(0.3)
            pressed_at = time.monotonic()
            button.publish(self.ros.Bool(data=True))
            self.until(lambda: self.value("state") == "estop")
            delays.append(self.stop_times[-1] - pressed_at)
            self.until(
                lambda: self.ros.clear().success, lambda: button.publish(self.ros.Bool(data=False))
            )
            self.until(lambda: self.value("state") != "estop")
        is_done.set()
        streamer.join()
        self.ros.destroy(button)
        # A delay includes up to a tick, of 10 ms. The rest is room for a busy machine.
        assert statistics.median(delays) < 0.05 and max(delays) < 0.2, delays

    def estop_during_a_clear(self):
        """For unnamed senders, whose release keeps the service waiting for a second."""
        button = self.ros.publisher("/system/estop", self.ros.Bool)
        button.publish(self.ros.Bool(data=True))
        self.until(lambda: self.value("state") == "estop")
        time.sleep(1.2)  # A release is ignored for a second after an earlier publisher has left.
        button.publish(self.ros.Bool(data=False))
        time.sleep(0.1)
        with ThreadPoolExecutor() as pool:
            answer = pool.submit(self.ros.clear)
            time.sleep(0.1)
            assert not answer.done()
            button.publish(self.ros.Bool(data=True))
            button.publish(self.ros.Bool(data=False))
        assert "a stop was heard while" in answer.result().message
        self.ros.destroy(button)
        self.until(lambda: self.ros.clear().success)

    def twist(self):
        twists = self.ros.publisher("/arm/cmd_twist", self.ros.TwistStamped)
        message = self.ros.TwistStamped()
        message.header.frame_id = "base"
        self.hand_over(lambda: twists.publish(message))
        message.twist.linear.z = 0.05
        elbow = self.joint("elbow")
        self.until(
            lambda: self.joint("gripper") > 0.01 and abs(self.joint("elbow") - elbow) > 0.01,
            lambda: (twists.publish(message), self.goal(gripper=0.02)),
        )
        assert self.value("mode") == "end_effector"

    def stored_pose(self):
        names = self.ros.publisher("/arm/cmd_stored_pose", self.ros.String)
        self.hand_over(lambda: names.publish(self.ros.String(data="")))
        self.until(
            lambda: abs(self.joint("base_yaw")) + abs(self.joint("elbow") + 1.658) < 1e-3,
            lambda: names.publish(self.ros.String(data="home")),
        )

    def joy(self):
        """An Extreme 3D Pro, with its trigger held and its stick twisted to the left."""
        stick = self.ros.publisher("/arm/joy", self.ros.Joy)

        def hold(*buttons, twist=0.0):
            pressed = [int(index in buttons) for index in range(12)]
            stick.publish(self.ros.Joy(axes=[0.0, 0.0, twist, 1.0, 0.0, 0.0], buttons=pressed))

        self.hand_over(lambda: hold(0))
        self.until(lambda: self.joint("base_yaw", "velocity") > 0.7, lambda: hold(0, twist=1.0))
        self.until(lambda: self.value("state") == "estop", lambda: hold(0, 6, twist=1.0))
        self.until(lambda: self.value("state") != "estop", lambda: (hold(), hold(7)))

    def two_estops(self):
        """For ROS 2, where two publishers of one node are two senders."""
        first = self.ros.publisher("/system/estop", self.ros.Bool)
        second = self.ros.publisher("/system/estop", self.ros.Bool)
        first.publish(self.ros.Bool(data=True))
        self.until(lambda: self.value("state") == "estop")
        self.during(1.3, lambda: second.publish(self.ros.Bool(data=False)))
        assert "still active" in self.ros.clear().message
        self.ros.destroy(second)
        self.until(
            lambda: self.ros.clear().success, lambda: first.publish(self.ros.Bool(data=False))
        )
