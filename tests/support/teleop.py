import functools

import numpy as np

from armwright.runtime import Bench, Feedback, Jog, Supervisor, load_config
from armwright.runtime.drivers.simulated import SimulatedDriver, plant_of

FOUR_JOINTS = """\
version: 1
convention: standard
joints:
  - {name: waist, d: 0.1, alpha: 90 deg, mass: 1, armature: 0.05, range: [-3, 3]}
  - {name: shoulder, a: 0.3, mass: 1, com: [-0.15, 0, 0], armature: 0.05, range: [-1, 2]}
  - {name: elbow, a: 0.3, mass: 1, com: [-0.15, 0, 0], armature: 0.05, range: [-2.5, 2.5]}
  - {name: wrist, a: 0.1, mass: 0.3, com: [-0.05, 0, 0], armature: 0.01, range: [-2, 2]}
poses: {home: [0, 1, -1.5, -0.3]}
"""
BARE = """\
version: 1
arm: {}
limits: {{velocity: 1, acceleration: 4, clearance: unchecked}}
safety: {{unpowered: brake}}
"""


@functools.cache
def rover():
    config = load_config()
    return config, Supervisor(config), plant_of(config, "sim")


def bench(start=None, *, neutral=True):
    """The rover arm on the native engine, with the input "bench" in control."""
    config, supervisor, plant = rover()
    driver = SimulatedDriver(config, plant.at(plant.q if start is None else np.array(start, float)))
    made = Bench(config, driver, supervisor)
    made.tick(*[Jog()] * neutral)
    return made


def told(statuses, kind):
    return [event.text for status in statuses for event in status.events if event.kind == kind]


def path_of(made, seconds, *commands):
    """Of the simulated arm itself."""
    return np.array([(made.tick(*commands), made.driver.q)[1] for _ in range(round(100 * seconds))])


def travel(made, seconds, *commands):
    start = made.driver.q
    return abs(path_of(made, seconds, *commands) - start).max()


class PerfectDriver:
    """Is where it is told to be, but for an `offset`."""

    def __init__(self, q):
        self.q, self.setpoint, self.offset = q, None, 0 * q
        self.estop, self.faults, self.is_connected = False, (), True

    def connect(self):
        return 0.2

    def read(self, now):
        q, qd, _ = self.setpoint.at(now) if self.setpoint else (self.q, 0 * self.q, 0)
        if self.is_connected:
            return Feedback(now, q + self.offset, qd, self.estop, self.faults)
        return None

    def write(self, now, setpoint):
        self.setpoint = setpoint

    enable = write
