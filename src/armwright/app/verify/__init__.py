"""The Verify page.

`study_runs` owns the runs for all tabs, and `page` lays out one tab. `routes` serves the reports,
and `replay` plays a case's run.
"""
