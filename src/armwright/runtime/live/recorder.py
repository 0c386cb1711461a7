"""A recording as MCAP, with ROS 2 messages, as `ros2 bag` and Foxglove read them."""

from __future__ import annotations

import contextlib
import logging
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from armwright.errors import Place
from armwright.files.access import check_output
from armwright.runtime.config import Config
from armwright.runtime.diagnostics import Diagnostics
from armwright.runtime.drivers.driver_types import robot_extra
from armwright.runtime.signals import Status
from armwright.type_aliases import Array

VERSION = 1
SETPOINTS = "/arm/setpoints"
_JOINTS, _DIAGNOSTICS = "sensor_msgs/msg/JointState", "diagnostic_msgs/msg/DiagnosticArray"
_HEADER = {
    "std_msgs/Header": "builtin_interfaces/Time stamp;string frame_id",
    "builtin_interfaces/Time": "int32 sec;uint32 nanosec",
}
_FIELDS = {
    _JOINTS: {
        "": "std_msgs/Header header;string[] name;"
        "float64[] position;float64[] velocity;float64[] effort"
    },
    _DIAGNOSTICS: {
        "": "std_msgs/Header header;diagnostic_msgs/DiagnosticStatus[] status",
        "diagnostic_msgs/DiagnosticStatus": "byte level;string name;string message;"
        "string hardware_id;diagnostic_msgs/KeyValue[] values",
        "diagnostic_msgs/KeyValue": "string key;string value",
    },
}
_CHUNK = 128 * 1024  # About two seconds, which is all that a crash can lose.
_log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, path: Path, config: Config) -> None:
        with robot_extra("recording"):
            from mcap_ros2.writer import Writer
        check_output(path, (".mcap",))
        try:
            self._file = path.open("xb")
        except OSError as error:
            raise Place(str(path)).error(
                f"can't be made: {error.strerror}", "Give a new name."
            ) from None
        self._path, self._config, self._is_empty = path, config, True
        self._writer: Any = Writer(self._file, chunk_size=_CHUNK)
        self._writer._writer.add_metadata(
            "armwright", {"version": str(VERSION), "arm.yaml": config._text}
        )
        self._schemas = {
            name: self._writer.register_msgdef(name, _definition(name)) for name in _FIELDS
        }

    def start(self, statuses: Iterable[Status]) -> None:
        self._thread = threading.Thread(target=self._record, args=(statuses,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._thread.join()
        with contextlib.suppress(OSError):  # It has been told of already.
            self._file.close()
        if self._is_empty:
            self._path.unlink(missing_ok=True)

    def _record(self, statuses: Iterable[Status]) -> None:
        diagnostics, topics = Diagnostics(self._config), self._config.ros.topics
        offset, ticks, lost = time.time() - time.perf_counter(), 0, 0
        try:
            for status in statuses:
                stamp, self._is_empty = round((status.time + offset) * 1e9), False
                ticks, lost = status.timing.ticks, lost + status.timing.ticks - ticks - 1
                self._joints(topics["joint_states"], stamp, status.q, status.qd)
                self._joints(SETPOINTS, stamp, status.setpoint.q, status.setpoint.qd)
                if due := diagnostics.due(status):
                    items = [
                        SimpleNamespace(
                            **d._asdict()
                            | {"values": [{"key": k, "value": v} for k, v in d.values.items()]}
                        )
                        for d in due
                    ]
                    self._write(topics["diagnostics"], _DIAGNOSTICS, stamp, {"status": items})
                    self._file.flush()
            self._writer.finish()
        except OSError as error:
            _log.error("error: the recording has stopped: %s.", error.strerror)
        if lost:
            _log.warning("warning: the recording fell behind, and lacks %d ticks.", lost)

    def _joints(self, topic: str, stamp: int, q: Array, qd: Array) -> None:
        names = list(self._config.arm.joint_names)
        self._write(
            topic,
            _JOINTS,
            stamp,
            {"name": names, "position": q.tolist(), "velocity": qd.tolist(), "effort": []},
        )

    def _write(self, topic: str, kind: str, stamp: int, fields: dict[str, Any]) -> None:
        header = {"stamp": {"sec": stamp // 10**9, "nanosec": stamp % 10**9}, "frame_id": ""}
        self._writer.write_message(
            topic, self._schemas[kind], {"header": header} | fields, stamp, stamp
        )


def _definition(name: str) -> str:
    return "\n".join(
        (f"{'=' * 80}\nMSG: {part}\n" if part else "") + fields.replace(";", "\n")
        for part, fields in (_FIELDS[name] | _HEADER).items()
    )
