"""The part of CANSimple that the driver uses.

A frame's id is the node's, times 32, plus the command's. Values are little-endian.
"""

from __future__ import annotations

import enum
import struct
from typing import NamedTuple

COMMANDS_PER_NODE = 32
HIGHEST_NODE = 62  # Node 63 is the broadcast address.

# Two axis states, a control mode and an input mode.
IDLE = 1
CLOSED_LOOP = 8
POSITION_CONTROL = 3
TRAP_TRAJ = 5

# The endpoints, by their paths in odrivetool.
WATCHDOG = "axis0.config.enable_watchdog"
TIMEOUT = "axis0.config.watchdog_timeout"
ENCODER_INTERVAL = "axis0.config.can.encoder_msg_rate_ms"
ARMS_ITSELF = "axis0.config.startup_closed_loop_control"
CONTROL_MODE = "axis0.controller.config.control_mode"
INPUT_MODE = "axis0.controller.config.input_mode"
ABSOLUTE = "axis0.controller.config.absolute_setpoints"
VELOCITY_LIMIT = "axis0.trap_traj.config.vel_limit"
ACCELERATION_LIMIT = "axis0.trap_traj.config.accel_limit"
DECELERATION_LIMIT = "axis0.trap_traj.config.decel_limit"

FORMATS = {
    WATCHDOG: "?",
    TIMEOUT: "f",
    ENCODER_INTERVAL: "I",
    ARMS_ITSELF: "?",
    CONTROL_MODE: "B",
    INPUT_MODE: "B",
    ABSOLUTE: "?",
    VELOCITY_LIMIT: "f",
    ACCELERATION_LIMIT: "f",
    DECELERATION_LIMIT: "f",
}
"""Each endpoint's type, as `struct` spells it."""

# The operations on an endpoint.
_READ = 0
_WRITE = 1


class Command(enum.IntEnum):
    """The command ids, named as in ODrive's manual."""

    GET_VERSION = 0x00
    HEARTBEAT = 0x01
    RX_SDO = 0x04
    TX_SDO = 0x05
    SET_AXIS_STATE = 0x07
    ENCODER_ESTIMATES = 0x09
    SET_CONTROLLER_MODE = 0x0B
    SET_INPUT_POS = 0x0C
    SET_TRAJ_VEL_LIMIT = 0x11
    SET_TRAJ_ACCEL_LIMITS = 0x12
    CLEAR_ERRORS = 0x18


class DriveError(enum.IntFlag):
    """The bits of a heartbeat's error, named as in ODrive's manual."""

    INITIALIZING = 0x1
    MISSING_ESTIMATE = 0x8
    BAD_CONFIG = 0x10
    DRV_FAULT = 0x20
    MISSING_INPUT = 0x40
    DC_BUS_OVER_VOLTAGE = 0x100
    DC_BUS_UNDER_VOLTAGE = 0x200
    DC_BUS_OVER_CURRENT = 0x400
    CURRENT_LIMIT_VIOLATION = 0x1000
    MOTOR_OVER_TEMP = 0x2000
    INVERTER_OVER_TEMP = 0x4000
    VELOCITY_LIMIT_VIOLATION = 0x8000
    WATCHDOG_TIMER_EXPIRED = 0x1000000
    ESTOP_REQUESTED = 0x2000000


class Frame(NamedTuple):
    """A frame to a drive, without the node's id."""

    command: Command
    data: bytes = b""


def frame(command: Command, layout: str, *values: float) -> Frame:
    """Return a frame with values packed in a layout of `struct`."""
    return Frame(command, struct.pack(f"<{layout}", *values))


def read_endpoint(number: int) -> Frame:
    """Return a request for a value. Its fields are the operation, the number and a spare byte."""
    return frame(Command.RX_SDO, "BHB", _READ, number, 0)


def write_endpoint(number: int, layout: str, value: float) -> Frame:
    """Return a frame that sets a value, which follows the same three fields."""
    return frame(Command.RX_SDO, f"BHB{layout}", _WRITE, number, 0, value)


def set_state(state: int) -> Frame:
    return frame(Command.SET_AXIS_STATE, "I", state)
