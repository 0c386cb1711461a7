"""Choosing a motor and a gear for each joint from a catalogue.

A `design` is a row of the `catalog` on each joint, and `arm_text` writes it as an arm file.
`search` changes one row at a time. It asks `screen`, which judges many designs at once with
`reference_needs` and `case_batch`, and then `full_check`, which runs the study itself. Each gives
a `trial`. `sizer` ties these together, and `listing` puts the trials into the `results`.
"""
