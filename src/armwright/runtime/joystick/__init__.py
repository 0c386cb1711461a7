"""A joystick as an input."""
