"""The keys of an `odrive` driver, and the rate that its bus can carry."""

from __future__ import annotations

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path

from armwright.errors import Place
from armwright.files.reading import MEGABYTE, is_file, missing_file, read_bytes
from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry, whole_number
from armwright.runtime.drivers import drive_units
from armwright.runtime.drivers.line_rate import BITS_PER_BYTE, baud_for, overload_error
from armwright.runtime.drivers.odrive import protocol
from armwright.type_aliases import Array

_FRAME_BITS = 125  # Eight bytes of data, with the usual number of stuffed bits.
_SLCAN_BITS = 22 * BITS_PER_BYTE  # The same frame as a line of text.
_CYCLIC_RATE = 110  # Position and heartbeat frames per second from each drive, by default.
_BITRATES = (125_000, 250_000, 500_000, 1_000_000)
_GEARING = {"revolute": "gear_ratio: 50", "prismatic": "gear_ratio: 2, lead: 4 mm"}
_UART = re.compile(r"/dev/tty(USB|S|AMA|THS)\d+")


@dataclass(frozen=True, eq=False)
class Settings:
    """The keys of an `odrive` driver. A joint is at `zero + per_turn * turns`.

    Attributes:
        bus: The arguments for python-can.
        firmware: The versions that `endpoints` is for, such as "0.6.11 on 4.4.58".
        endpoints: Each endpoint's number, by its path.
        nodes: Each joint's node id.
        per_turn: Each joint's travel for one turn of its motor, with its sign.
        zero: Each joint's position where its drive reads zero.
        place: Where the section is in the file, for errors.

    Example:
        >>> import json, pathlib
        >>> from armwright.runtime import load_config
        >>> from armwright.runtime.drivers import odrive
        >>> ids = {"axis0.config.enable_watchdog": {"id": 1}}
        >>> ids["axis0.config.watchdog_timeout"] = {"id": 2}
        >>> table = {"fw_version": "0.6.11", "hw_version": "4.4.58", "endpoints": ids}
        >>> path = pathlib.Path("endpoints.json").resolve()
        >>> size = path.write_text(json.dumps(table))
        >>> names = load_config().arm.joint_names
        >>> joints = {name: {"node": names.index(name), "gear_ratio": 50} for name in names}
        >>> joints["gripper"]["lead"] = "8 mm"
        >>> driver = {"type": "odrive", "endpoints": str(path), "joints": joints}
        >>> config = load_config(set={"driver": driver})
        >>> isinstance(config.driver.settings, odrive.Settings)
        True
    """

    bus: dict[str, object]
    firmware: str
    endpoints: dict[str, int]
    nodes: list[int]
    per_turn: Array
    zero: Array
    place: Place


def read_settings(section: Entry, arm: Arm, folder: Path) -> Settings:
    """Read the driver's own keys. `load_config` calls this.

    Args:
        section: The `driver` section of a teleoperation file, less `type` and `delay`.
        arm: The arm whose joints the keys describe.
        folder: The folder that paths are relative to.

    Returns:
        The settings, in SI unless they say otherwise.

    Raises:
        InputError: A key is missing or wrong.

    Example:
        >>> import json, pathlib
        >>> from armwright.runtime import load_config
        >>> ids = {"axis0.config.enable_watchdog": {"id": 1}}
        >>> ids["axis0.config.watchdog_timeout"] = {"id": 2}
        >>> table = {"fw_version": "0.6.11", "hw_version": "4.4.58", "endpoints": ids}
        >>> path = pathlib.Path("endpoints.json").resolve()
        >>> size = path.write_text(json.dumps(table))
        >>> names = load_config().arm.joint_names
        >>> joints = {name: {"node": names.index(name), "gear_ratio": 50} for name in names}
        >>> joints["gripper"]["lead"] = "8 mm"
        >>> driver = {"type": "odrive", "endpoints": str(path), "joints": joints}
        >>> load_config(set={"driver": driver}).driver.settings.nodes
        [0, 1, 2, 3, 4, 5, 6]
    """
    keys = section.fields(("interface", "channel", "bitrate", "options", "endpoints", "joints"))
    columns = ("node", "gear_ratio", "lead", "sign", "zero")
    examples = [f"{{node: {node}, {_GEARING[kind]}}}" for node, kind in enumerate(arm.joint_types)]
    table = drive_units.read_table(keys["joints"], arm, columns, examples)
    nodes: list[int] = []
    per_turn = drive_units.read_signs(table, "sign")
    for joint, (row, kind) in enumerate(zip(table, arm.joint_types, strict=True)):
        node = whole_number(row["node"].required(str(joint)))
        if node > protocol.HIGHEST_NODE or node in nodes:
            raise row["node"].error(f"is {node}", "Give each drive its own, from 0 to 62.")
        nodes.append(node)
        per_turn[joint] *= _travel_of_a_turn(row, kind)
    bus = _read_bus(keys)
    firmware, endpoints = _read_endpoints(keys["endpoints"].required("flat_endpoints.json"), folder)
    return Settings(
        bus=bus,
        firmware=firmware,
        endpoints=endpoints,
        nodes=nodes,
        per_turn=per_turn,
        zero=drive_units.read_zeros(table, arm),
        place=section.place,
    )


def check_rate(settings: Settings, rate: float, entry: Entry) -> None:
    """Refuse a rate that the bus or its serial adapter can't carry.

    `load_config` calls this.

    Args:
        settings: The driver's settings.
        rate: The supervisor's rate, in Hz.
        entry: The file's `safety.rate`, for the error's place.

    Raises:
        InputError: The line is too slow. The fix names a rate or a line that would do.

    Example:
        >>> import json, pathlib
        >>> from armwright.runtime import load_config
        >>> ids = {"axis0.config.enable_watchdog": {"id": 1}}
        >>> ids["axis0.config.watchdog_timeout"] = {"id": 2}
        >>> table = {"fw_version": "0.6.11", "hw_version": "4.4.58", "endpoints": ids}
        >>> path = pathlib.Path("endpoints.json").resolve()
        >>> size = path.write_text(json.dumps(table))
        >>> names = load_config().arm.joint_names
        >>> joints = {name: {"node": names.index(name), "gear_ratio": 50} for name in names}
        >>> joints["gripper"]["lead"] = "8 mm"
        >>> driver = {"type": "odrive", "endpoints": str(path), "joints": joints}
        >>> load_config(set={"driver": driver, "driver.bitrate": 125000})
        Traceback (most recent call last):
        armwright.errors.InputError: ... of a CAN bus at 125000 bit/s, ...
    """
    where = entry if entry else settings.place
    _check_bus_load(settings, rate, where)
    _check_adapter_load(settings, rate, where)


def _check_bus_load(settings: Settings, rate: float, where: Entry | Place) -> None:
    """Refuse a rate that overloads the bus.

    With no bit rate given, CAN's highest is assumed, so that no valid file is refused.
    """
    count = len(settings.nodes)
    bitrate = _positive_number(settings.bus.get("bitrate")) or max(_BITRATES)
    needed = count * (rate + _CYCLIC_RATE) * _FRAME_BITS
    if needed <= bitrate:
        return
    enough = [choice for choice in _BITRATES if choice >= needed]
    faster_line = None
    if enough:
        faster_line = f"set `driver.bitrate` to {enough[0]}, and the bus and the drives too"
    raise overload_error(
        where,
        rate,
        fraction=needed / bitrate,
        line=f"a CAN bus at {bitrate:.0f} bit/s, for {count} drives",
        highest_rate=bitrate / (count * _FRAME_BITS) - _CYCLIC_RATE,
        faster_line=faster_line,
    )


def _check_adapter_load(settings: Settings, rate: float, where: Entry | Place) -> None:
    """Refuse a rate that is too high for the serial line to an slcan adapter."""
    count = len(settings.nodes)
    baud = _adapters_baud(settings.bus)
    needed = count * max(rate, _CYCLIC_RATE) * _SLCAN_BITS  # The busier of its two directions.
    if not baud or needed <= baud:
        return
    port, _, _ = str(settings.bus["channel"]).partition("@")
    can_report = count * _CYCLIC_RATE * _SLCAN_BITS <= baud
    raise overload_error(
        where,
        rate,
        fraction=needed / baud,
        line=f"the adapter's serial line at {baud:.0f} baud, for {count} drives",
        highest_rate=baud / (count * _SLCAN_BITS) if can_report else 0,
        faster_line=f"set `driver.channel` to {port}@{baud_for(needed)}, and the adapter to "
        "that baud rate",
    )


def _adapters_baud(bus: dict[str, object]) -> float | None:
    """Return the baud rate that limits the bus, if any. Most slcan adapters are USB, with none."""
    if bus["interface"] != "slcan":
        return None
    port, _, suffix = str(bus["channel"]).partition("@")
    given = _positive_number(suffix or bus.get("tty_baudrate") or bus.get("ttyBaudrate"))
    if given is None and _UART.fullmatch(port):
        return 115200  # The default of python-can.
    return given


def _positive_number(value: object) -> float | None:
    """Return a positive number, or None otherwise. python-can validates its own arguments."""
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if number > 0 else None


def _travel_of_a_turn(row: dict[str, Entry], kind: str) -> float:
    """Return how far a joint moves for one turn of its motor, in rad or m."""
    if kind != "revolute":
        travel = row["lead"].required("4 mm").positive(units.LENGTH)
    elif row["lead"]:
        raise row["lead"].error("is for a prismatic joint", "Remove it.")
    else:
        travel = math.tau
    return travel / row["gear_ratio"].required("50").positive(units.NUMBER)


def _read_bus(keys: dict[str, Entry]) -> dict[str, object]:
    options = keys["options"].mapping()
    bus: dict[str, object] = {
        "interface": keys["interface"].text("socketcan"),
        "channel": keys["channel"].text("can0"),
    }
    if keys["bitrate"]:
        bus["bitrate"] = whole_number(keys["bitrate"])
    return bus | {name: entry.plain() for name, entry in options.items()}


def _read_endpoints(entry: Entry, folder: Path) -> tuple[str, dict[str, int]]:
    """Return the firmware's versions and the endpoints' numbers, from ODrive's table.

    A table that was cut down to the watchdog's endpoints is enough for all but `connect`.
    """
    path = folder / entry.text()
    if not is_file(path):
        raise missing_file(path, entry.place)
    try:
        table = json.loads(read_bytes(path, 4 * MEGABYTE))
        listed = table["endpoints"]
        optional = [name for name in protocol.FORMATS if name in listed]
        names = (protocol.WATCHDOG, protocol.TIMEOUT, *optional)
        numbers = {name: int(listed[name]["id"]) for name in names}
        if not all(0 <= number <= 0xFFFF for number in numbers.values()):
            raise ValueError("an id is not from 0 to 65535")
        # A drive reports no suffix, such as that of 0.6.11-1.
        version = str(table["fw_version"]).partition("-")[0]
        return f"{version} on {table['hw_version']}", numbers
    except (ValueError, LookupError, TypeError, RecursionError, OverflowError) as error:
        raise entry.error(
            f"is not an ODrive's table of endpoints ({type(error).__name__}: {error})",
            "Give the flat_endpoints.json that comes with the drives' firmware.",
        ) from None
