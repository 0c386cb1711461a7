"""`armwright teleop`: the runtime with its ROS node, until it is told to end."""

from __future__ import annotations

import contextlib
import importlib
import threading
from collections.abc import Iterator
from pathlib import Path

from armwright.errors import InputError
from armwright.runtime.config import Config
from armwright.runtime.live.teleop import Teleop


@contextlib.contextmanager
def running(
    config: Config, record: Path | None, ros: int | None, arguments: list[str]
) -> Iterator[Teleop]:
    """If the node ends, so does the runtime, since its E-stop topic is no longer heard."""
    if ros and "joy" in config.ros.topics and config.joystick is None:
        raise InputError(
            "needs a joystick's mapping, and `joystick` is `none`",
            "Write `joystick: gamepad` or another mapping, or remove this topic.",
            key="ros.topics.joy",
        )
    with contextlib.ExitStack() as stack:
        if ros:
            node = importlib.import_module(f"armwright.runtime.ros.ros{ros}").Node(
                config, arguments
            )
            stack.callback(node.close)
        teleop = Teleop(config, record=record)
        failures: list[Exception] = []

        def serve() -> None:
            try:
                node.serve(teleop)
            except Exception as error:
                failures.append(error)
            finally:
                teleop._end()

        if ros:
            thread = threading.Thread(target=serve, daemon=True)
            thread.start()
            stack.callback(thread.join, 2)
        yield stack.enter_context(teleop)
        if failures:
            raise failures[0]
