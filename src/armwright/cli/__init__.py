"""The command line. Commands import what they need when they run, so that --help is quick.

`entry_point` runs the program that `options` defines. `commands`, `lab_commands`,
`runtime_commands` and `app_command` add its commands. `output` prints text, JSON and errors, and
the `*_output` modules and `live_status` format each command's result.
"""

from armwright.cli.entry_point import main

__all__ = ["main"]
