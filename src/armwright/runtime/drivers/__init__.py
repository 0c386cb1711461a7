"""Drivers: the one way from the supervisor to an arm, simulated or real.

`interface` defines a driver, and `driver_types` makes the one that a teleoperation file names.
`simulated` drives a `simulated_arm`. That is one of the `plants`, or of the `driven_plants` if the
arm has `drivetrains`, whose `drive_electronics` make the torque. `odrive` and `pwm` drive hardware,
and share `drive_units`, `line_rate` and `stops`.
"""
