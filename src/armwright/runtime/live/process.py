"""The loop's own process, in which no script, page, log or subscriber can hold it up.

It reads a configuration and then messages from standard input, and writes statuses to standard
output, all pickled. The end of its input stops the arm, so it does not outlive its parent.
A bare name is the heartbeat of a carrier of E-stops: if that falls silent, it counts as pressed.
"""

from __future__ import annotations

import collections
import contextlib
import gc
import math
import os
import pickle
import signal
import sys
import threading
import time
from dataclasses import replace
from typing import IO, Any

from armwright.crashes import CRASH_STATUS, explain_crash
from armwright.errors import InputError, Place
from armwright.processes.child import take_standard_input
from armwright.runtime.commands import EStop, Message, Motion
from armwright.runtime.config import Config
from armwright.runtime.cycle import Cycle
from armwright.runtime.drivers.driver_types import opened_driver
from armwright.runtime.joystick.pilot import Joystick
from armwright.runtime.signals import Timing
from armwright.runtime.supervisor.supervisor import Supervisor
from armwright.user_code.exceptions import origin

_BACKLOG = 1000
_GUARD = 1.0
_A_TICK = 4  # Of one input's motions in one tick: the first ones, and the last.


class Pace:
    """Ticks on a fixed grid. After a late one the grid starts anew, so that none is made up for.

    The clock is `perf_counter`, since `monotonic` steps by 15.6 ms on Windows before Python 3.13.
    """

    def __init__(self, period: float) -> None:
        self._period, self._due, self.lateness = period, time.perf_counter(), 0.0

    def wait(self) -> float:
        self._due += self._period
        time.sleep(max(self._due - time.perf_counter(), 0))
        now = time.perf_counter()
        self.lateness = now - self._due
        if self.lateness > self._period / 2:
            self._due = now
        return now


class _Link:
    """Threads do the waiting on both pipes."""

    def __init__(self, source: IO[bytes], sink: IO[bytes]) -> None:
        self._source, self._sink, self._lock = source, sink, threading.Lock()
        self._inbox: list[Message] = []
        self._guards: dict[str, float] = {}
        self._parent = os.getppid()
        self._outbox: collections.deque[Any] = collections.deque(maxlen=_BACKLOG)
        self._ready, self.is_ending = threading.Event(), False
        self._writer = threading.Thread(target=self._write, daemon=True)
        threading.Thread(target=self._read, daemon=True).start()
        self._writer.start()

    def take(self) -> list[Message]:
        with self._lock:
            messages, self._inbox = self._inbox, []
            for source, heard in list(self._guards.items()):
                if time.perf_counter() - heard > _GUARD:
                    messages.append((source, EStop()))
                    self._guards[source] = math.inf
        self.is_ending |= os.getppid() != self._parent
        return messages

    def give(self, item: Any) -> None:
        self._outbox.append(item)
        self._ready.set()

    def close(self) -> None:
        self.give(None)
        self._writer.join(2)

    def _read(self) -> None:
        try:
            while item := pickle.load(self._source):
                with self._lock:
                    self._hear(item)
        except (EOFError, pickle.UnpicklingError):
            pass
        finally:
            self.is_ending = True

    def _hear(self, item: Message | str) -> None:
        if isinstance(item, str):
            if self._guards.get(item) == math.inf:
                self._inbox.append((item, EStop(False)))
            self._guards[item] = time.perf_counter()
            return
        own = [i for i, (source, _) in enumerate(self._inbox) if source == item[0]][-_A_TICK:]
        commands = (item[1], *(self._inbox[i][1] for i in own))
        if len(own) == _A_TICK and all(isinstance(command, Motion) for command in commands):
            del self._inbox[own[-1]]
        self._inbox.append(item)

    def _write(self) -> None:
        with contextlib.suppress(OSError):
            while self._ready.wait():
                self._ready.clear()
                while self._outbox:
                    if (item := self._outbox.popleft()) is None:
                        return
                    pickle.dump(item, self._sink)
                    self._sink.flush()


def _serve(config: Config, link: _Link) -> None:
    supervisor, pace, timing = Supervisor(config), Pace(config.period), Timing()
    with (
        contextlib.closing(Joystick(config)) as joystick,
        opened_driver(config) as driver,
    ):
        cycle = Cycle(config, supervisor, driver, pace.wait)
        gc.collect()
        gc.freeze()  # So that no later collection has the libraries to go through.
        cycle.arm()
        try:
            while not link.is_ending:
                now = pace.wait()
                messages, events = joystick.poll(now)
                status = cycle.tick(now, link.take() + messages)
                busy = time.perf_counter() - now
                timing = Timing(
                    busy,
                    max(busy, timing.worst_busy),
                    max(pace.lateness, timing.worst_lateness),
                    timing.ticks + 1,
                    timing.late_ticks + (pace.lateness > config.period / 2),
                )
                link.give(
                    replace(
                        status,
                        timing=timing,
                        events=events + status.events,
                        _stick=joystick.reading,
                    )
                )
        finally:
            cycle.brake()


def main() -> None:
    sink = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a user's driver prints.
    source = take_standard_input()
    config, code = pickle.load(source), 0
    link = _Link(source, sink)
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: setattr(link, "is_ending", True))
    sys.setswitchinterval(0.0005)
    try:
        _serve(config, link)
    except InputError as error:
        link.give(error)
    except (Exception, SystemExit) as error:
        place = origin(error) or Place()  # The line of a user's driver, if it was one.
        print(f"error: {place.error(*explain_crash(error))}", file=sys.stderr)
        code = CRASH_STATUS
    link.close()
    sys.stdout.flush()
    os._exit(code)  # The reader may be holding standard input's lock.
