"""Trajectories."""

from armwright.motion.move import PROFILES as PROFILES
from armwright.motion.move import RECORDED as RECORDED
from armwright.motion.move import Move, Reference
from armwright.motion.peaks import covering_times as covering_times
from armwright.motion.peaks import piece_times as piece_times
from armwright.motion.peaks import position_extremes as position_extremes
from armwright.motion.peaks import rate_peaks as rate_peaks
from armwright.motion.planning import least_duration as least_duration
from armwright.motion.range_check import check_path_in_range as check_path_in_range
from armwright.motion.signals_file import read_path as read_path
from armwright.motion.signals_file import read_signals as read_signals
from armwright.motion.signals_file import unwrapped as unwrapped

__all__ = ["Move", "Reference"]
