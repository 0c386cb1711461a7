"""Trajectories."""

from armwright.motion.move import Move
from armwright.motion.reference import Reference

__all__ = ["Move", "Reference"]
