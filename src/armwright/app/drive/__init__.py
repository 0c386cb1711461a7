"""The Drive page.

`drive_session` owns the running arm for all tabs, and `page` lays out one tab. `controls` and
`held_controls` send commands. `status_panel`, `gauges` and `limit_warnings` show the status.
`file_dialog` edits the teleoperation file, and `gate_dialog` shows the `gate_runs`.
"""
