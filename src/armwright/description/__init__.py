"""Arm files to one frozen description, and the bundled arms."""

from armwright.description.reader import bundled_arms

__all__ = ["bundled_arms"]
