"""Drivers: the one way from the supervisor to an arm, simulated or real.

`interface` defines a driver, and `driver_types` makes the one that a teleoperation file names.
`simulated` drives a `simulated_arm`. That is one of the `plants`, unless the arm has `drivetrains`.
Then it is in `driven_plants` or `driven_mujoco`, and `drive_electronics` commands its drives.
`odrive` and `pwm` drive hardware, and share `drive_units`, `line_rate` and `stops`.
"""
