"""The error for a supervisor rate that exceeds the capacity of a driver's link."""

from __future__ import annotations

import math

from armwright.errors import InputError, Place
from armwright.parsing.entry import Entry

BITS_PER_BYTE = 10  # On a serial line, with the start and stop bits.
_BAUD_RATES = (57600, 115200, 230400, 500_000, 1_000_000, 2_000_000, 3_000_000)
_ADVISED_LOAD = 0.8
_LOWEST_RATE = 20


def baud_for(bits_per_second: float) -> int:
    """Return a standard baud rate that carries this traffic with a margin."""
    least = math.ceil(bits_per_second / _ADVISED_LOAD)
    return next((baud for baud in _BAUD_RATES if baud >= least), least)


def overload_error(
    where: Entry | Place,
    rate: float,
    *,
    fraction: float,
    line: str,
    highest_rate: float,
    faster_line: str | None,
) -> InputError:
    """Return the error for a rate, in Hz, that needs the given fraction of a link's capacity.

    `highest_rate` would just saturate the link. `faster_line` says how to get a link that is fast
    enough.
    """
    fixes = []
    if highest_rate >= _LOWEST_RATE:
        advised = max(math.floor(_ADVISED_LOAD * highest_rate), _LOWEST_RATE)
        fixes.append(f"lower `safety.rate` to {advised} Hz")
    if faster_line:
        fixes.append(faster_line)
    fix = ", or ".join(fixes)
    return where.error(
        f"a rate of {rate:g} Hz needs {math.ceil(100 * fraction)} % of {line}",
        f"{fix[0].upper()}{fix[1:]}.",
    )
