"""The control loop's own process, where no script, page, log or subscriber can delay a tick.

The arm is stopped when the channel to the parent closes, so the loop does not outlive its parent.
`protocol` describes the messages.
"""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import sys
import time
from dataclasses import replace
from typing import cast

from armwright.crashes import CRASH_STATUS, explain_crash
from armwright.errors import InputError, Place
from armwright.processes.channel import Channel
from armwright.processes.parent import connect_to_parent
from armwright.runtime.config import Config
from armwright.runtime.control_loop import ControlLoop
from armwright.runtime.drivers.driver_types import opened_driver
from armwright.runtime.joystick.input import Joystick
from armwright.runtime.live.mailbox import Mailbox
from armwright.runtime.live.pace import Pace
from armwright.runtime.live.protocol import FromLoop, ToLoop
from armwright.runtime.signals import Timing
from armwright.runtime.supervisor.supervisor import Supervisor
from armwright.user_code.exceptions import origin

_SWITCH_INTERVAL = 0.0005
"""The longest that a mailbox thread may hold the GIL while a tick waits, in seconds."""


def main() -> None:
    """Run the control loop until it is told to end or it fails, and then exit."""
    parent: Channel[FromLoop, ToLoop] = connect_to_parent()
    config = cast(Config, parent.receive())
    mailbox = Mailbox(parent)
    _end_on_signals(mailbox)
    sys.setswitchinterval(_SWITCH_INTERVAL)
    exit_status = 0
    try:
        _run_loop(config, mailbox)
    except InputError as error:
        mailbox.post(error)
    except (Exception, SystemExit) as error:
        place = origin(error) or Place()  # The line of a user's driver, if it was one.
        print(f"error: {place.error(*explain_crash(error))}", file=sys.stderr)
        exit_status = CRASH_STATUS
    mailbox.close()
    sys.stdout.flush()
    os._exit(exit_status)  # The reader thread may be holding the lock of its pipe.


def _end_on_signals(mailbox: Mailbox) -> None:
    """Make the signals that would kill this process end the loop instead, which brakes the arm."""

    def end_loop(*_: object) -> None:
        mailbox.is_ending = True

    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), end_loop)


def _run_loop(config: Config, mailbox: Mailbox) -> None:
    """Enable the drives and run the loop. On any exit, brake the arm and close the driver."""
    supervisor = Supervisor(config)
    pace = Pace(config.period)
    timing = Timing()
    with (
        contextlib.closing(Joystick(config)) as joystick,
        opened_driver(config) as driver,
    ):
        loop = ControlLoop(config, supervisor, driver, pace.wait)
        gc.collect()
        gc.freeze()  # Later collections then skip the libraries' objects.
        loop.connect_and_enable()
        try:
            while not mailbox.is_ending:
                now = pace.wait()
                joystick_messages, joystick_events = joystick.poll(now)
                status = loop.tick(now, mailbox.take() + joystick_messages)
                busy = time.perf_counter() - now
                is_late = pace.lateness > config.period / 2
                timing = Timing(
                    busy=busy,
                    worst_busy=max(busy, timing.worst_busy),
                    worst_lateness=max(pace.lateness, timing.worst_lateness),
                    ticks=timing.ticks + 1,
                    late_ticks=timing.late_ticks + 1 if is_late else timing.late_ticks,
                )
                events = joystick_events + status.events
                mailbox.post(replace(status, timing=timing, events=events, _stick=joystick.reading))
        finally:
            loop.brake()
