"""`armwright teleop`: the runtime with its ROS node, until it is told to end."""

from __future__ import annotations

import contextlib
import gc
import importlib
import threading
from collections.abc import Iterator
from pathlib import Path

from armwright.errors import InputError
from armwright.runtime.config import Config
from armwright.runtime.live.connection import connection_of
from armwright.runtime.live.teleop import Teleop

_NODE_TIMEOUT = 2.0  # Seconds to wait for the node's thread, once the runtime has ended.


@contextlib.contextmanager
def teleop_session(
    config: Config, record: Path | None, ros: int | None, arguments: list[str]
) -> Iterator[Teleop]:
    """Run teleoperation for the length of a `with` block, with a ROS node if one is asked for.

    If the node ends, so does the runtime, since its E-stop topic is no longer heard.

    Args:
        config: The settings.
        record: The file to record in, if any.
        ros: The version of ROS, 1 or 2, or None for no node.
        arguments: The command line's arguments for ROS.
    """
    if not ros:
        with Teleop(config, record=record) as teleop:
            yield teleop
        return
    if "joy" in config.ros.topics and config.joystick is None:
        raise InputError(
            "needs a joystick's mapping, and `joystick` is `none`",
            "Write `joystick: gamepad` or another mapping, or remove this topic.",
            key="ros.topics.joy",
        )
    node = importlib.import_module(f"armwright.runtime.ros.ros{ros}").Node(config, arguments)
    with contextlib.ExitStack() as stack:
        stack.callback(node.close)
        # Later collections then skip the libraries' objects, which take them about 0.1 s.
        # An E-stop would have to wait for that.
        gc.collect()
        gc.freeze()
        teleop = Teleop(config, record=record)
        failures: list[Exception] = []

        def serve() -> None:
            try:
                node.serve(teleop)
            except Exception as error:
                failures.append(error)
            finally:
                connection_of(teleop).request_end()

        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        stack.callback(thread.join, _NODE_TIMEOUT)
        yield stack.enter_context(teleop)
        if failures:
            raise failures[0]
