"""A CAN bus and a serial line with their real capacities, and a bench that runs on them."""

import collections
import contextlib
import errno
import functools
import threading
import time
from unittest import mock

import can
import numpy as np
import serial

from armwright.examples.catalog import example_files
from armwright.runtime import Bench, ClearEStop, Supervisor, load_config
from armwright.runtime.drivers.driver_types import make_driver
from support.machine import STEP

FRAME_BITS = 125  # Eight bytes of data, with the usual number of stuffed bits.


class Line:
    """With `is_stalled`, what the host sends waits, as it does on a bus where no node answers.

    With `batch`, what comes for the host is handed over only once in that many seconds.
    """

    def __init__(self, machine):
        self.machine = machine
        self.time = 0.0
        self.is_stalled = False
        self.batch = STEP
        self.after_each_step = []

    @property
    def handed_over(self):
        """The time up to which the host has been given what came."""
        return (self.time + 1e-9) // self.batch * self.batch + 1e-9

    def run(self, seconds):
        for _ in range(max(round(seconds / STEP), 1)):
            self.time += STEP
            self.step()
            for function in self.after_each_step:
                function()


class SocketCan(Line):
    """Linux queues 10 frames, and then `send` fails at once with ENOBUFS, whatever its time-out.

    The drives' frames take their share of the bit rate first.
    """

    def __init__(self, drives, bitrate=250_000, queue_length=10):
        super().__init__(drives)
        self.bitrate = bitrate
        self.queue_length = queue_length
        self.queue = collections.deque()
        self.inbox = collections.deque()
        self.spare_bits = 0.0
        self.refused = 0

    def step(self):
        self.spare_bits = min(self.spare_bits, FRAME_BITS) + self.bitrate * STEP
        frames = []
        while self.queue and self.spare_bits >= FRAME_BITS and not self.is_stalled:
            frames.append(self.queue.popleft())
            self.spare_bits -= FRAME_BITS
        for identifier, data in self.machine.advance(self.time, frames):
            self.spare_bits -= FRAME_BITS
            frame = can.Message(arbitration_id=identifier, data=data, is_extended_id=False)
            self.inbox.append((self.time - min(self.spare_bits, 0) / self.bitrate, frame))

    def send(self, frame, timeout=None):
        if len(self.queue) >= self.queue_length:
            self.refused += 1
            text = "Failed to transmit: No buffer space available"
            raise can.CanOperationError(text, errno.ENOBUFS)
        self.queue.append((frame.arbitration_id, bytes(frame.data)))

    def recv(self, timeout):
        end = self.time + timeout
        while not (self.inbox and self.inbox[0][0] <= self.handed_over):
            if self.time >= end:
                return None
            time.sleep(STEP)
        return self.inbox.popleft()[1]

    def shutdown(self):
        pass


class SerialPort(Line):
    """Each direction carries a byte for every ten bits of the baud rate."""

    def __init__(self, board, baud=115200):
        super().__init__(board)
        self.baud = baud
        self.to_board = bytearray()
        self.to_host = bytearray()
        self.held = bytearray()
        self.arrived = bytearray()
        self.spare_bytes = 0.0

    def step(self):
        count, self.spare_bytes = divmod(self.spare_bytes + self.baud / 10 * STEP, 1)
        count = int(count)
        heard = b""
        if not self.is_stalled:
            heard = bytes(self.to_board[:count])
            del self.to_board[:count]
        self.to_host += self.machine.exchange(self.time, heard)
        self.held += self.to_host[:count]
        del self.to_host[:count]
        if self.handed_over >= self.time:
            self.arrived += self.held
            self.held.clear()

    def write(self, data):
        self.to_board += data

    def read(self, size):
        data = bytes(self.arrived[:size])
        del self.arrived[:size]
        return data

    def close(self):
        pass


@contextlib.contextmanager
def _on_the_clock_of(line):
    """For `connect` and `close`: the line runs while they sleep, and no thread starts."""
    with (
        mock.patch.object(can, "Bus", lambda **_: line),
        mock.patch.object(serial, "Serial", lambda *_, **__: line),
        mock.patch.object(time, "sleep", line.run),
        mock.patch.object(time, "monotonic", lambda: line.time),
        mock.patch.object(time, "perf_counter", lambda: line.time),
        mock.patch.object(threading, "Thread"),
    ):
        yield


class _Clocked:
    """A driver whose line runs up to the time of each tick."""

    def __init__(self, driver, line):
        self.driver = driver
        self.line = line
        self.enable = driver.enable
        self.write = driver.write
        self.connected = 0.0

    def connect(self):
        with _on_the_clock_of(self.line):
            timeout = self.driver.connect()
        self.connected = self.line.time
        # In place of the outbox's thread, which would be on the real clock.
        if outbox := getattr(getattr(self.driver, "_bus", None), "outbox", None):
            self.line.after_each_step.append(outbox.send_round)
        return timeout

    def read(self, now):
        self.line.run(self.connected + now - self.line.time)
        return self.driver.read(now)

    def close(self):
        self.line.after_each_step.clear()
        with _on_the_clock_of(self.line):
            self.driver.close()
        self.line.run(0.05)

    def __getattr__(self, name):
        return getattr(self.driver, name)


@functools.cache
def pwm_example():
    """The example's file, and a supervisor for it."""
    config = load_config(example_files("teleop-pwm")[0])
    return config, Supervisor(config)


@contextlib.contextmanager
def bench_on(line, config, supervisor=None):
    """The file's own driver on this line, all on a simulated clock."""
    with contextlib.closing(_Clocked(make_driver(config), line)) as driver:
        yield Bench(config, driver, supervisor)


class Motion:
    """The simulated arm's own motion from now on, as shares of its limits."""

    def __init__(self, line, limits):
        self.machine = line.machine
        self.limits = limits
        self.velocities = []
        self.powered = []
        line.after_each_step.append(self._sample)

    def _sample(self):
        self.velocities.append(self.machine.plant.qd)
        self.powered.append(self.machine.is_powered.copy())

    @property
    def speed(self):
        return (abs(np.array(self.velocities)) / self.limits.velocity).max()

    @property
    def acceleration(self):
        """Over any 10 ms for which the joint has power."""
        velocities = np.array(self.velocities)
        powered = np.array(self.powered)
        change = np.where(powered[10:] & powered[:-10], velocities[10:] - velocities[:-10], 0)
        return (abs(change) / (10 * STEP) / self.limits.acceleration).max()


def until_answered(bench):
    """Ask for a clear, and give the supervisor's answer."""
    status = bench.tick(ClearEStop())
    for _ in range(round(1.5 / bench.config.period)):
        for event in status.events:
            if event.kind in ("cleared", "not_cleared"):
                return event.text
        status = bench.tick()
    raise AssertionError("The clear got no answer.")
