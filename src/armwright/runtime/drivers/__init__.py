"""Drivers: the one way from the supervisor to an arm, simulated or real.

`interface` defines a driver, and `driver_types` makes the one that a teleoperation file names.
`simulated` drives one of the `plants`. `odrive` and `pwm` drive hardware, and share `drive_units`,
`line_rate` and `stops`.
"""
