"""The Paint page.

`paint_session` owns each program's `live_run` for all tabs, and `run_history` stores the runs that
have ended. `page` lays out one tab, in which `open_program` tracks the program and its set-up. Most
other modules are panels of that page.
"""
