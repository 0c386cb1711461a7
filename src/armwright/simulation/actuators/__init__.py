"""Actuators: from a command to the torque of the motors. They combine in a chain."""
