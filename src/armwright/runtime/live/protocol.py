"""The messages between a `Teleop` and the process of its control loop.

The loop is sent its `Config`, then inputs' messages and heartbeats, and last None, which ends it.
It sends back each tick's `Status`, and last an `InputError` if that is what ended it.
"""

from __future__ import annotations

from typing import TypeAlias

from armwright.errors import InputError
from armwright.runtime.commands import Message
from armwright.runtime.config import Config
from armwright.runtime.signals import Status

Heartbeat: TypeAlias = str
"""The name of an input that forwards others' E-stops, as the ROS node does.

After its first heartbeat, the input must keep sending them. While it is silent, its E-stop counts
as pressed.
"""

ToLoop: TypeAlias = Config | Message | Heartbeat | None
FromLoop: TypeAlias = Status | InputError

MAX_BACKLOG = 1000
"""How many statuses may wait for a slow reader. Past that, the oldest are dropped."""
