"""Trajectories."""

from armwright.motion.move import PROFILES as PROFILES
from armwright.motion.move import Move, Reference
from armwright.motion.planning import least_duration as least_duration
from armwright.motion.signals_file import read_path as read_path
from armwright.motion.signals_file import read_signals as read_signals

__all__ = ["Move", "Reference"]
