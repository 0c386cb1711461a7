"""A recording as MCAP, with ROS 2 messages, as `ros2 bag` and Foxglove read them."""

from __future__ import annotations

import contextlib
import logging
import threading
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import SimpleNamespace

from armwright.errors import Place
from armwright.files.writing import check_output
from armwright.runtime.config import Config, source_of
from armwright.runtime.diagnostics import Diagnostic, Diagnostics
from armwright.runtime.drivers.driver_types import explain_missing_extra
from armwright.runtime.signals import Status
from armwright.type_aliases import Array

VERSION = 1
SETPOINTS = "/arm/setpoints"
_JOINT_STATE = "sensor_msgs/msg/JointState"
_DIAGNOSTIC_ARRAY = "diagnostic_msgs/msg/DiagnosticArray"
_FIELDS = {
    _JOINT_STATE: (
        "std_msgs/Header header",
        "string[] name",
        "float64[] position",
        "float64[] velocity",
        "float64[] effort",
    ),
    _DIAGNOSTIC_ARRAY: ("std_msgs/Header header", "diagnostic_msgs/DiagnosticStatus[] status"),
    "diagnostic_msgs/DiagnosticStatus": (
        "byte level",
        "string name",
        "string message",
        "string hardware_id",
        "diagnostic_msgs/KeyValue[] values",
    ),
    "diagnostic_msgs/KeyValue": ("string key", "string value"),
    "std_msgs/Header": ("builtin_interfaces/Time stamp", "string frame_id"),
    "builtin_interfaces/Time": ("int32 sec", "uint32 nanosec"),
}
"""The fields of each ROS type that a recording holds."""
_HEADER_TYPES = ("std_msgs/Header", "builtin_interfaces/Time")
_NESTED_TYPES = {
    _JOINT_STATE: _HEADER_TYPES,
    _DIAGNOSTIC_ARRAY: (
        "diagnostic_msgs/DiagnosticStatus",
        "diagnostic_msgs/KeyValue",
        *_HEADER_TYPES,
    ),
}
"""For each type of message, the types inside it."""
_CHUNK_BYTES = 128 * 1024  # About two seconds, which is all that a crash can lose.
_NANOSECONDS = 10**9  # In a second.
_log = logging.getLogger(__name__)


class Recorder:
    """Writes each tick's joint states, setpoints and diagnostics to a new file, from a thread."""

    def __init__(self, path: Path, config: Config) -> None:
        with explain_missing_extra("recording"):
            from mcap_ros2.writer import Writer
        check_output(path, (".mcap",))
        try:
            self._file = path.open("xb")
        except OSError as error:
            raise Place(str(path)).error(
                f"can't be made: {error.strerror}", "Give a new name."
            ) from None
        self._path = path
        self._config = config
        self._is_empty = True
        self._writer = Writer(self._file, chunk_size=_CHUNK_BYTES)
        metadata = {"version": str(VERSION), "arm.yaml": source_of(config).text}
        # The ROS 2 writer has no call for metadata, and the plain writer inside it has.
        self._writer._writer.add_metadata("armwright", metadata)  # noqa: SLF001
        self._schemas = {
            name: self._writer.register_msgdef(name, _definition(name)) for name in _NESTED_TYPES
        }

    def start(self, statuses: Iterable[Status]) -> None:
        """Record these statuses in the background, until they end."""
        self._thread = threading.Thread(target=self._record, args=(statuses,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Wait for the statuses to end, and close the file. Remove it if it holds no tick."""
        self._thread.join()
        with contextlib.suppress(OSError):  # `_record` has reported it already.
            self._file.close()
        if self._is_empty:
            self._path.unlink(missing_ok=True)

    def _record(self, statuses: Iterable[Status]) -> None:
        diagnostics = Diagnostics(self._config)
        topics = self._config.ros.topics
        wall_clock_offset = time.time() - time.perf_counter()
        last_tick = 0
        lost_ticks = 0
        try:
            for status in statuses:
                self._is_empty = False
                stamp = round((status.time + wall_clock_offset) * _NANOSECONDS)
                lost_ticks += status.timing.ticks - last_tick - 1
                last_tick = status.timing.ticks
                self._write_joints(topics["joint_states"], stamp, status.q, status.qd)
                self._write_joints(SETPOINTS, stamp, status.setpoint.q, status.setpoint.qd)
                if due := diagnostics.due(status):
                    fields = {"status": [_diagnostic_status(diagnostic) for diagnostic in due]}
                    self._write(topics["diagnostics"], _DIAGNOSTIC_ARRAY, stamp, fields)
                    self._file.flush()
            self._writer.finish()
        except OSError as error:
            _log.error("error: the recording has stopped: %s.", error.strerror)
        if lost_ticks:
            _log.warning("warning: the recording fell behind, and lacks %d ticks.", lost_ticks)

    def _write_joints(self, topic: str, stamp: int, q: Array, qd: Array) -> None:
        names = list(self._config.arm.joint_names)
        fields = {"name": names, "position": q.tolist(), "velocity": qd.tolist(), "effort": []}
        self._write(topic, _JOINT_STATE, stamp, fields)

    def _write(self, topic: str, ros_type: str, stamp: int, fields: Mapping[str, object]) -> None:
        """Write one message. `stamp` is in nanoseconds since 1970."""
        seconds, nanoseconds = divmod(stamp, _NANOSECONDS)
        header = {"stamp": {"sec": seconds, "nanosec": nanoseconds}, "frame_id": ""}
        message = {"header": header, **fields}
        self._writer.write_message(
            topic, self._schemas[ros_type], message, log_time=stamp, publish_time=stamp
        )


def _diagnostic_status(diagnostic: Diagnostic) -> SimpleNamespace:
    """Return a diagnostic with the fields of ROS's DiagnosticStatus."""
    fields = diagnostic._asdict()
    fields["values"] = [{"key": key, "value": value} for key, value in diagnostic.values.items()]
    return SimpleNamespace(**fields)


def _definition(ros_type: str) -> str:
    """Return the definition of a message and the types inside it, in ROS's `.msg` format."""
    lines = list(_FIELDS[ros_type])
    for nested in _NESTED_TYPES[ros_type]:
        lines += ["=" * 80, f"MSG: {nested}", *_FIELDS[nested]]
    return "\n".join(lines)
