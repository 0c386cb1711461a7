"""The readiness gate.

`readiness_gate` runs the stages in `pose_checks`, `limit_checks`, `stop_checks`, `dropout_checks`
and `drive_checks`. Each stage drives a simulated arm through a `trial`, and compares what it
measures with `criteria`. `settings` reads the file's section. `checks` and `results` hold the
outcome, `advice` adds to its words, and `report` and `plots` present it.
"""
