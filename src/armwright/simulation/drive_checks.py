"""Refusing drives, motors and gears that can't work in a loop."""

from __future__ import annotations

from armwright.simulation.setup import Setup


def check_drives(setup: Setup) -> None:
    """Refuse a command that a drive can't take, and parts that can't be simulated together."""
