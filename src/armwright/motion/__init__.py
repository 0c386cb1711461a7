"""Trajectories."""

from armwright.motion.move import Move, Reference

__all__ = ["Move", "Reference"]
