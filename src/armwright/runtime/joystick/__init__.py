"""A joystick as an input.

`device` polls SDL for a `reading`, and `input` turns that into commands. `mapping` reads the file's
section, which assigns each function a `control`, by number or by one of the `names`. `device_fit`
adapts the mapping to the `layout` of the device that is plugged in.
"""
