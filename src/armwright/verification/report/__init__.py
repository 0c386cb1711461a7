"""The HTML report.

`page` fills the template from `tables`, the time `plots`, `margin_plots`, the `campaign` section,
the `drives_section` with its `speed_torque` plots, and the `hardware_plan` with its
`trip_thresholds`. `plotly_json` has the parts of every plot.
"""
