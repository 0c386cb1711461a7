"""The Arm page."""
