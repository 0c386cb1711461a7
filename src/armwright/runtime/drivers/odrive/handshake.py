"""Checking and configuring each motor drive before teleoperation. No motor is powered."""

from __future__ import annotations

import math
from collections.abc import Sequence

from armwright.errors import InputError
from armwright.runtime.drivers.odrive import protocol
from armwright.runtime.drivers.odrive.bus import Bus
from armwright.runtime.drivers.odrive.drive import NO_POSITION, Drive
from armwright.runtime.drivers.odrive.protocol import Command, Frame
from armwright.runtime.drivers.odrive.settings import Settings

_PATIENCE = 2.0  # Seconds that the drives get for each stage.
_JITTER = 0.015  # In seconds, from a USB adapter and the operating system.
# The user sets these in odrivetool, and the driver only reads them.
_USERS_OWN = (protocol.ABSOLUTE, protocol.ARMS_ITSELF, protocol.ENCODER_INTERVAL)
_GIVE_A_REFERENCE = (
    "With an absolute encoder, set `offset`, `offset_valid`, `approx_init_pos` and "
    "`approx_init_pos_valid` under axis0.pos_vel_mapper.config in odrivetool, and call "
    "save_configuration(). With any other, home the drive before you start."
)


def check_endpoints(settings: Settings) -> None:
    """Refuse a table of endpoints that lacks any that the driver reads or writes."""
    if missing := [path for path in protocol.FORMATS if path not in settings.endpoints]:
        raise settings.place.error(
            f"the table of `endpoints` lacks {', '.join(missing)}",
            "Give the whole flat_endpoints.json that comes with the drives' firmware.",
        )


class Handshake:
    """Checks each drive's firmware, settings and position, and then sets it up."""

    def __init__(self, bus: Bus, drives: Sequence[Drive], settings: Settings) -> None:
        self._bus = bus
        self._drives = drives
        self._settings = settings

    def run(self) -> float | None:
        """Return the longest watchdog time-out that is read back, or None if any is disabled."""
        self._check_firmware()
        self._check_users_settings()
        self._check_positions()
        return self._set_up()

    def _check_firmware(self) -> None:
        """Refuse a drive whose firmware is not the one that the table of endpoints is for."""
        silent = self._bus.request_until(
            lambda _: [Frame(Command.GET_VERSION)], lambda drive: bool(drive.firmware), _PATIENCE
        )
        if silent:
            raise self._no_answer(silent[0])
        for drive in self._drives:
            if drive.firmware != self._settings.firmware:
                raise self._error(
                    drive,
                    f"has firmware {drive.firmware}, and `endpoints` is for "
                    f"{self._settings.firmware}",
                    "Give that firmware's table: with another, wrong settings would be written.",
                )

    def _check_users_settings(self) -> None:
        """Check the settings that only the user can make, and learn how often positions come."""
        silent = self._bus.request_until(
            lambda drive: [drive.read_frame(path) for path in _USERS_OWN],
            lambda drive: all(path in drive.answers for path in _USERS_OWN),
            _PATIENCE,
        )
        if silent:
            raise self._no_answer(silent[0])
        for drive in self._drives:
            if not drive.answers[protocol.ABSOLUTE]:
                raise self._error(
                    drive,
                    "counts from wherever it was switched on, and positions must be absolute",
                    f"Set {protocol.ABSOLUTE} to True. {_GIVE_A_REFERENCE}",
                )
            if drive.answers[protocol.ARMS_ITSELF]:
                raise self._error(
                    drive,
                    "powers its motor whenever it restarts, before its settings can be checked",
                    _set_and_save(protocol.ARMS_ITSELF, False),
                )
            if not drive.answers[protocol.ENCODER_INTERVAL]:
                raise self._error(
                    drive, "sends no positions", _set_and_save(protocol.ENCODER_INTERVAL, 10)
                )
            # One position may be missed.
            drive.interval = 2 * drive.answers[protocol.ENCODER_INTERVAL] / 1000 + _JITTER

    def _check_positions(self) -> None:
        silent = self._bus.request_until(
            lambda _: [], lambda drive: drive.measured_at > -math.inf, _PATIENCE
        )
        for drive in self._drives:
            if drive.reports_nan:
                raise self._error(drive, NO_POSITION, f"Check the encoder. {_GIVE_A_REFERENCE}")
        if silent:
            raise self._error(
                silent[0], "sends no positions", _set_and_save(protocol.ENCODER_INTERVAL, 10)
            )

    def _set_up(self) -> float | None:
        """Write each drive's settings and read them back. Return what `run` returns."""
        failed = self._bus.request_until(
            Drive.setting_frames, lambda drive: not drive.unconfirmed(), _PATIENCE
        )
        for drive in failed:
            if any(path not in drive.answers for path in drive.wanted):
                raise self._no_answer(drive)
            if not drive.answers[protocol.WATCHDOG] or not drive.answers[protocol.TIMEOUT]:
                return None
        if failed:
            drive = failed[0]
            path = drive.unconfirmed()[0]
            raise self._error(
                drive,
                f"keeps {path} at {drive.answers[path]:g} when it is set to {drive.wanted[path]:g}",
                "Stop any other program that writes to it, and check `endpoints`.",
            )
        return max(drive.answers[protocol.TIMEOUT] for drive in self._drives)

    def _no_answer(self, drive: Drive) -> InputError:
        problem = f"node {drive.node}, of '{drive.name}', does not answer"
        if refusal := self._bus.outbox.refusal:
            problem += f", and the CAN bus takes no frames ({refusal})"
        return self._settings.place.error(
            problem,
            "Check its power, its node id, the bit rate, the bus's terminators and that it is up.",
        )

    def _error(self, drive: Drive, problem: str, fix: str) -> InputError:
        return self._settings.place.error(f"the drive of '{drive.name}' {problem}", fix)


def _set_and_save(path: str, value: object) -> str:
    return f"In odrivetool, set {path} to {value}, and call save_configuration()."
