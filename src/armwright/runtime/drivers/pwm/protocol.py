"""The serial protocol between the `pwm` driver and its board.

A frame is a line: `$`, fields with commas between, `*`, and their CRC-16/CCITT-FALSE in hex.
`P,width,...` sets the pulses in microseconds, `L,...` says how fast they may change, `R` clears the
board's time-out, and the board sends `S,version,timeout_ms,flags,count,...` every 10 ms. The
example's sketch describes each field.
"""

from __future__ import annotations

import binascii
import re
from typing import NamedTuple

VERSION = 1
REPORT_RATE = 100
RAMPS_RATE = 4  # The board never answers an `L`, so it is sent this many times a second.
NEUTRAL = 1500  # The pulse width for zero speed, in microseconds.
SPAN = 500  # The change in pulse width at full speed, in microseconds.
LONGEST_RAMP = 9999  # In milliseconds.

# A report's flags.
ESTOP = 1
FAULT = 2
TIMED_OUT = 4
RAMPING = 8
STOPPED = ESTOP | FAULT | TIMED_OUT

_REPORT = re.compile(rb"\$(S(?:,-?\d{1,10}){3,70})\*([0-9A-F]{4})")


class Report(NamedTuple):
    """The fields of an `S` frame. `counts` has each joint's sensor reading."""

    version: int
    timeout_ms: int
    flags: int
    counts: list[int]


def framed(letter: str, *numbers: int) -> bytes:
    """Return the line for one frame, with its checksum."""
    text = ",".join([letter, *map(str, numbers)]).encode()
    return b"$%s*%04X\n" % (text, binascii.crc_hqx(text, 0xFFFF))


def last_report(lines: bytes) -> Report | None:
    """Return the last valid report, with the flags of all reports combined so none is missed."""
    report = None
    all_flags = 0
    for text, checksum in _REPORT.findall(lines):
        if binascii.crc_hqx(text, 0xFFFF) == int(checksum, 16):
            _, *fields = text.split(b",")
            version, timeout_ms, flags, *counts = map(int, fields)
            all_flags |= flags
            report = Report(version, timeout_ms, all_flags, counts)
    return report
